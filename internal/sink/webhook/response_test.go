package webhook

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

var receivedAt = time.Date(2026, time.March, 21, 12, 0, 0, 0, time.UTC)

func classifyStatus(profileName string, status int, retryAfter string) sink.Result {
	p, _ := profile.GetBuiltin(profileName)
	return classifyResponse(egress.Response{Status: status, Header: http.Header{"Retry-After": {retryAfter}}}, p.Responses, receivedAt)
}

func TestClassifyResponse_BuiltinProfiles_MapStatusToOutcome(t *testing.T) {
	assertOutcome := func(profileName string, expectedOutcome domain.Outcome, expectedReason tidings.Reason, statuses ...int) {
		t.Helper()
		for _, status := range statuses {
			actual := classifyStatus(profileName, status, "")
			testutil.AssertEqual(t, fmt.Sprintf("%s, status %d: Outcome", profileName, status), actual.Outcome, expectedOutcome)
			testutil.AssertEqual(t, fmt.Sprintf("%s, status %d: Reason", profileName, status), actual.Reason, expectedReason)
		}
	}
	for _, profileName := range []string{"standard", "mosaic", "foreshock", "mosaicdeck"} {
		assertOutcome(profileName, domain.OutcomeSucceeded, "", 200, 204)
		assertOutcome(profileName, domain.OutcomeRetryable, "", 404, 429, 500)
		assertOutcome(profileName, domain.OutcomeUnreachable, "", 0)
	}
	assertOutcome("standard", domain.OutcomeRetryable, "", 302)
	assertOutcome("standard", domain.OutcomeDestinationGone, "", 410)
	assertOutcome("mosaic", domain.OutcomeRejected, tidings.Redirect, 301, 302, 303, 307, 308)
	assertOutcome("mosaic", domain.OutcomeRetryable, "", 410)
	assertOutcome("foreshock", domain.OutcomeRetryable, "", 302, 410)
	assertOutcome("mosaicdeck", domain.OutcomeRetryable, "", 302, 410)
}

func TestClassifyResponse_RetryAfterHeader_IsLimitedByProfileAndStatus(t *testing.T) {
	for _, test := range []struct {
		profileName string
		status      int
		retryAfter  string
		expected    time.Duration
	}{
		{"standard", 429, "3", 3 * time.Second},
		{"standard", 503, "60", time.Minute},
		{"standard", 429, "3600000", time.Hour},
		{"standard", 404, "60", 0},
		{"mosaic", 429, "3600", 0},
		{"foreshock", 429, "3600", 0},
		{"mosaicdeck", 429, "3600", 0},
	} {
		actual := classifyStatus(test.profileName, test.status, test.retryAfter)
		testutil.AssertEqual(t, fmt.Sprintf("%+v: RetryAfter", test), actual.RetryAfter, test.expected)
		testutil.AssertEqual(t, fmt.Sprintf("%+v: IsRateLimited", test), actual.IsRateLimited, false)
	}
}
