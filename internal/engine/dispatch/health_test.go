package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func recordAttempt(q *destinationQueue, event *domain.Event, attempt *domain.Attempt, pauseUntil time.Time) *domain.Result {
	result := &domain.Result{Event: event, Attempt: attempt}
	q.health.recordResult(result, pauseUntil, q.prepared.Profile, baseTime)
	return result
}

func TestRecordResult_SuccessAfterRetryAfter_KeepsPause(t *testing.T) {
	q, pauseUntil := newDueQueue(domain.Options{}, domain.Health{}), baseTime.Add(time.Minute)
	recordAttempt(q, &domain.Event{}, retryableAttempt, pauseUntil)
	result := recordAttempt(q, &domain.Event{}, succeededAttempt, time.Time{})
	testutil.AssertEqual(t, "startable count during the pause", q.countStartableJobs(pauseUntil.Add(-time.Microsecond)), 0)
	testutil.AssertEqual(t, "startable count after the pause", q.countStartableJobs(pauseUntil), initialConcurrencyLimit)
	testutil.AssertEqual(t, "health", *result.Health, domain.Health{NotBefore: pauseUntil})
}

func TestRecordResult_FailureCountAndDurationExceeded_DisablesDestination(t *testing.T) {
	for name, test := range map[string]struct {
		failureCount, failingDays int
		event                     domain.Event
		attempt                   *domain.Attempt
		isDisabled                bool
	}{
		"both exceeded":    {19, 5, domain.Event{}, retryableAttempt, true},
		"too few failures": {18, 50, domain.Event{}, retryableAttempt, false},
		"too few days":     {1000, 4, domain.Event{}, timedOutAttempt, false},
		"succeeded":        {1000, 50, domain.Event{}, succeededAttempt, false},
		"interrupted":      {1000, 50, domain.Event{}, interruptedAttempt, false},
		"alert event":      {1000, 50, domain.Event{Class: domain.ClassAlert}, retryableAttempt, false},
	} {
		q := newDueQueue(domain.Options{}, domain.Health{FailureCount: test.failureCount, FailingSince: baseTime.AddDate(0, 0, -test.failingDays)})
		result := recordAttempt(q, &test.event, test.attempt, time.Time{})
		testutil.AssertEqual(t, name+": has DisabledReason", result.DisabledReason != "", test.isDisabled)
		testutil.AssertEqual(t, name+": has no free slot", q.countFreeSlots() == 0, test.isDisabled)
	}
}
