package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestRecordGrant_EachNodeAndTime_CoversOnlyGrantedNodeAfterGrant(t *testing.T) {
	var claim ownership
	testutil.AssertEqual(t, "isOwnedBy before the grant", claim.isOwnedBy(1), false)
	claim.recordGrant(1, baseTime)
	for name, test := range map[string]struct {
		node     domain.NodeID
		offset   time.Duration
		expected bool
	}{
		"after the grant":  {1, time.Nanosecond, true},
		"at the grant":     {1, 0, false},
		"before the grant": {1, -time.Nanosecond, false},
		"new node ID":      {2, time.Nanosecond, false},
	} {
		testutil.AssertEqual(t, name, claim.isOwnedBy(test.node) && claim.wasClaimedBefore(baseTime.Add(test.offset)), test.expected)
	}
}
