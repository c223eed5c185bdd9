package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestDrainPayloads_LongestTenantNames_FitPostgreSQLLimit(t *testing.T) {
	const tenantCount = 100
	outgoing := newOutgoingNotifications()
	for i := range tenantCount {
		outgoing.tokens[fmt.Sprintf("%s%0*d", feedPrefix, domain.MaxTenantNameLength, i)] = struct{}{}
	}
	tokenCount := 0
	for _, payload := range outgoing.drainPayloads() {
		if len(payload) >= 8000 {
			t.Errorf("payload length=%d, expected less than 8000", len(payload))
		}
		tokenCount += len(strings.Fields(payload))
	}
	testutil.AssertEqual(t, "token count", tokenCount, tenantCount)
}
