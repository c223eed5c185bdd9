package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestStaleConnection_Attempt_ChangesNeitherLimitNorHealth(t *testing.T) {
	attempt := &domain.Attempt{Outcome: domain.OutcomeStaleConnection, StartedAt: baseTime}
	limiter := concurrencyLimiter{limit: 8, responsiveness: responding}
	limiter.adjustLimit(newAttemptFeedback(attempt, 16))
	testutil.AssertEqual(t, "limiter", limiter, concurrencyLimiter{limit: 8, responsiveness: responding})

	var health healthTracker
	health.recordResult(&domain.Result{Event: &domain.Event{}, Attempt: attempt}, time.Time{}, &profile.Profile{}, baseTime)
	testutil.AssertEqual(t, "health", health, healthTracker{})
}
