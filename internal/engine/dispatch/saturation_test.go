package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestAdjustFeedback_CPUSaturated_LowersLimitOfLowLatencyDestination(t *testing.T) {
	for name, test := range map[string]struct {
		duration, schedulerDelay time.Duration
		nodeInFlightCount        int
		expectedLimit            int
	}{
		"fast receiver":          {20 * time.Millisecond, 10 * time.Millisecond, saturatedInFlightCount, saturatedConcurrency},
		"slow receiver":          {60 * time.Millisecond, 10 * time.Millisecond, saturatedInFlightCount, domain.DefaultMaxInFlight},
		"short scheduler delay":  {20 * time.Millisecond, time.Millisecond, saturatedInFlightCount, domain.DefaultMaxInFlight},
		"few attempts in flight": {20 * time.Millisecond, 10 * time.Millisecond, saturatedInFlightCount - 1, domain.DefaultMaxInFlight},
	} {
		var detector saturationDetector
		limiter := concurrencyLimiter{limit: 16}
		attempt := &domain.Attempt{Outcome: domain.OutcomeSucceeded, StartedAt: baseTime.Add(test.schedulerDelay), Duration: test.duration}
		for range 20 {
			feedback := newAttemptFeedback(attempt, domain.DefaultMaxInFlight)
			detector.adjustFeedback(&feedback, finishedAttempt{result: &domain.Result{Attempt: attempt}, dispatchedAt: baseTime}, limiter.limit, test.nodeInFlightCount)
			limiter.adjustLimit(feedback)
		}
		testutil.AssertEqual(t, name, limiter.limit, test.expectedLimit)
	}
}
