package profile_test

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
)

// Per-attempt ids are derived on every read, so a change would alter the ids shown for stored attempts.
func TestGetRequestID_PerAttempt_MatchesReleasedValue(t *testing.T) {
	foreshock, _ := profile.GetBuiltin("foreshock")
	actual := foreshock.GetRequestID("01940000-0000-7000-8000-000000000001", time.UnixMicro(1798859045000006))
	if expected := "c68f8af3-a75c-559d-ab09-583e1f258968"; actual != expected {
		t.Errorf("request id=%s, expected %s", actual, expected)
	}
}
