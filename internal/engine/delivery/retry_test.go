package delivery

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

// A retryDecision is all that applyRetryPolicy determines, with times relative to the end of the attempt.
type retryDecision struct {
	state          tidings.DeliveryState
	reason         tidings.Reason
	disabledReason tidings.DisabledReason
	retryDelay     time.Duration
	pauseDuration  time.Duration
	isUncounted    bool // the attempt does not count against the retry limit
}

// decideRetry applies the standard profile, whose first delay is 5 s and which allows 10 attempts.
func decideRetry(sinkResult sink.Result, attemptNumber int, destinationRetry *tidings.Retry) retryDecision {
	endedAt := time.Date(2026, time.March, 21, 12, 0, 0, 0, time.UTC)
	getOffset := func(instant time.Time) time.Duration {
		if instant.IsZero() {
			return 0
		}
		return instant.Sub(endedAt)
	}
	standard, _ := profile.GetBuiltin("standard")
	prepared := &PreparedDestination{Profile: standard, Destination: &domain.Destination{Retry: destinationRetry}}
	result := &domain.Result{
		Event: &domain.Event{OccurredAt: endedAt}, AttemptSinceReplay: attemptNumber,
		Attempt: &domain.Attempt{StartedAt: endedAt.Add(-time.Second), Duration: time.Second},
	}
	pauseUntil := applyRetryPolicy(result, prepared, sinkResult, 0)
	return retryDecision{result.State, result.Reason, result.DisabledReason, getOffset(result.DueAt), getOffset(pauseUntil), result.AttemptSinceReplay < attemptNumber}
}

func TestApplyRetryPolicy_EachOutcome_SetsDeliveryState(t *testing.T) {
	firstRetry := retryDecision{state: tidings.Pending, retryDelay: 5 * time.Second}
	for name, test := range map[string]struct {
		sinkResult sink.Result
		expected   retryDecision
	}{
		"succeeded":        {sink.Result{Outcome: domain.OutcomeSucceeded}, retryDecision{state: tidings.Succeeded}},
		"retryable":        {sink.Result{Outcome: domain.OutcomeRetryable}, firstRetry},
		"timed out":        {sink.Result{Outcome: domain.OutcomeTimedOut}, firstRetry},
		"unreachable":      {sink.Result{Outcome: domain.OutcomeUnreachable}, firstRetry},
		"interrupted":      {sink.Result{Outcome: domain.OutcomeInterrupted}, retryDecision{state: tidings.Pending, isUncounted: true}},
		"stale connection": {sink.Result{Outcome: domain.OutcomeStaleConnection}, retryDecision{state: tidings.Pending, isUncounted: true}},
		"rejected": {
			sink.Result{Outcome: domain.OutcomeRejected, Reason: tidings.Redirect},
			retryDecision{state: tidings.Failed, reason: tidings.Redirect},
		},
		"destination gone": {
			sink.Result{Outcome: domain.OutcomeDestinationGone},
			retryDecision{state: tidings.Failed, reason: tidings.Gone, disabledReason: tidings.DisabledGone},
		},
		"address blocked": {
			sink.Result{Outcome: domain.OutcomeUnreachable, Failure: tidings.FailureBlocked},
			retryDecision{state: tidings.Failed, reason: tidings.UnsafeURL},
		},
	} {
		testutil.AssertEqual(t, name, decideRetry(test.sinkResult, 1, nil), test.expected)
	}
}

func TestApplyRetryPolicy_RetryAfter_PausesDestination(t *testing.T) {
	testutil.AssertEqual(t, "shorter than the retry delay",
		decideRetry(sink.Result{Outcome: domain.OutcomeRetryable, RetryAfter: 3 * time.Second}, 1, nil),
		retryDecision{state: tidings.Pending, retryDelay: 5 * time.Second, pauseDuration: 3 * time.Second})
	testutil.AssertEqual(t, "longer than the retry delay",
		decideRetry(sink.Result{Outcome: domain.OutcomeRetryable, RetryAfter: time.Minute}, 1, nil),
		retryDecision{state: tidings.Pending, retryDelay: time.Minute, pauseDuration: time.Minute})
	testutil.AssertEqual(t, "after the last attempt",
		decideRetry(sink.Result{Outcome: domain.OutcomeRetryable, RetryAfter: time.Minute}, 10, nil),
		retryDecision{state: tidings.Failed, reason: tidings.RetriesExhausted, pauseDuration: time.Minute})
	testutil.AssertEqual(t, "after a success",
		decideRetry(sink.Result{Outcome: domain.OutcomeSucceeded, RetryAfter: time.Second}, 1, nil),
		retryDecision{state: tidings.Succeeded, pauseDuration: time.Second})
}

func TestApplyRetryPolicy_DestinationRetry_ReplacesProfileDelays(t *testing.T) {
	retry := &tidings.Retry{Delays: []tidings.Duration{tidings.Duration(time.Hour)}}
	failure := sink.Result{Outcome: domain.OutcomeRetryable}
	testutil.AssertEqual(t, "attempt 1", decideRetry(failure, 1, retry), retryDecision{state: tidings.Pending, retryDelay: time.Hour})
	testutil.AssertEqual(t, "attempt 2", decideRetry(failure, 2, retry), retryDecision{state: tidings.Failed, reason: tidings.RetriesExhausted})
}
