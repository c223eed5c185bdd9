package dispatch

import (
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

var (
	baseTime = time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)

	succeededAttempt   = &domain.Attempt{Outcome: domain.OutcomeSucceeded, StartedAt: baseTime}
	retryableAttempt   = &domain.Attempt{Outcome: domain.OutcomeRetryable, StartedAt: baseTime}
	timedOutAttempt    = &domain.Attempt{Outcome: domain.OutcomeTimedOut, StartedAt: baseTime}
	interruptedAttempt = &domain.Attempt{Outcome: domain.OutcomeInterrupted, StartedAt: baseTime}
)

// newDueQueue returns a queue whose destination was read, and which is due at baseTime.
func newDueQueue(options domain.Options, health domain.Health) *destinationQueue {
	q := newDestinationQueue(0, baseTime)
	q.nextDue.lowerTo(baseTime)
	q.setDestination(new(stubSender).PrepareDestination(&domain.Destination{State: tidings.Active, Options: options}), health, baseTime)
	return q
}

func applyAttempt(q *destinationQueue, attempt *domain.Attempt) {
	feedback := newAttemptFeedback(attempt, q.prepared.Destination.GetMaxConcurrency())
	q.concurrency.adjustLimit(feedback)
	q.prefetch.applyFeedback(feedback)
}

func TestCountStartableJobs_ResponsesAndTimeouts_FollowsAIMD(t *testing.T) {
	q := newDueQueue(domain.Options{MaxInFlight: 6}, domain.Health{})
	actual := []int{q.countStartableJobs(baseTime)}
	for _, attempt := range []*domain.Attempt{succeededAttempt, retryableAttempt, succeededAttempt, succeededAttempt, succeededAttempt,
		timedOutAttempt, timedOutAttempt, timedOutAttempt, succeededAttempt} {
		applyAttempt(q, attempt)
		actual = append(actual, q.countStartableJobs(baseTime))
	}
	if expected := []int{2, 3, 4, 5, 6, 6, 3, 1, 1, 2}; !slices.Equal(actual, expected) {
		t.Errorf("startable counts=%v, expected %v", actual, expected)
	}
}

func TestSetDestination_StoredFailures_StartsAtMinimumLimitAndLowestPriority(t *testing.T) {
	q := newDueQueue(domain.Options{}, domain.Health{FailureCount: 1})
	testutil.AssertEqual(t, "startable count", q.countStartableJobs(baseTime), 1)
	testutil.AssertEqual(t, "priority", q.concurrency.getPriority(0), priorityLowest)
}

func TestSelectEntries_LowPriorityEntries_AreNotReadAhead(t *testing.T) {
	q := newDueQueue(domain.Options{MaxInFlight: 1}, domain.Health{})
	applyAttempt(q, succeededAttempt)
	lowPriorityDue := time.UnixMicro(0)
	entries := []queueEntry{{EventSeq: 8, DueAt: baseTime}, {EventSeq: 9, DueAt: baseTime}, {EventSeq: 1, DueAt: lowPriorityDue}, {EventSeq: 2, DueAt: lowPriorityDue}}
	assertSelection := func(entries []queueEntry, expected ...domain.DeliveryKey) {
		t.Helper()
		q.beginRead()
		defer q.endRead()
		q.planPeek(baseTime)
		if actual := q.selectEntries(entries, newAdmissionController(maxSockets), new(newPrefetchBudget()), baseTime); !slices.Equal(actual, expected) {
			t.Errorf("selected keys=%v, expected %v", actual, expected)
		}
		testutil.AssertEqual(t, "is due", q.nextDue.isDueBy(baseTime), true)
	}
	assertSelection(entries, domain.DeliveryKey{Event: 8}, domain.DeliveryKey{Event: 9})
	assertSelection(entries[2:], domain.DeliveryKey{Event: 1})
	testutil.AssertEqual(t, "read-ahead count", q.getReadAheadCount(), 0)
}

func TestIsEvictable_EachState_KeepsActiveQueues(t *testing.T) {
	now := baseTime.Add(queueIdleTimeout + time.Second)
	for name, test := range map[string]struct {
		change   func(*destinationQueue)
		expected bool
	}{
		"idle":                   {func(*destinationQueue) {}, true},
		"due beyond the horizon": {func(q *destinationQueue) { q.nextDue.lowerTo(now.Add(schedulingHorizon + 1)) }, true},
		"due within the horizon": {func(q *destinationQueue) { q.nextDue.lowerTo(now.Add(schedulingHorizon)) }, false},
		"recently used":          {func(q *destinationQueue) { q.lastUsedAt = now }, false},
		"reserved event":         {func(q *destinationQueue) { q.reservations.reserveEvent(1) }, false},
		"read in flight":         {(*destinationQueue).beginRead, false},
		"claim pending":          {func(q *destinationQueue) { q.ownership.isClaimPending = true }, false},
		"empty token bucket":     {func(q *destinationQueue) { q.rateLimiter.setRate(1, now, now) }, false},
	} {
		q := newDestinationQueue(0, baseTime)
		test.change(q)
		testutil.AssertEqual(t, name, q.isEvictable(now), test.expected)
	}
}
