package dispatch

import (
	"testing"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestTryPushJob_EachLimit_RejectsJobBeyondIt(t *testing.T) {
	jobBytes := estimateJobBytes(len(testPayload))
	for name, test := range map[string]struct {
		capacity, usedBytes   int
		hasSubjects, expected bool
	}{
		"within the limits": {1, maxPrefetchBytes - jobBytes, false, true},
		"no capacity":       {0, 0, false, false},
		"budget exceeded":   {1, maxPrefetchBytes - jobBytes + 1, false, false},
		"has subjects":      {1, 0, true, false},
	} {
		var buffer prefetchBuffer
		budget, job := newPrefetchBudget(), newTestJob(1, &domain.Destination{TenantKey: quietTenant})
		budget.ledger.AddUsage(noisyTenant, test.usedBytes)
		job.Event.HasSubjects = test.hasSubjects
		testutil.AssertEqual(t, name, buffer.tryPushJob(job, test.capacity, &budget), test.expected)
		if !buffer.isEmpty() {
			testutil.AssertEqual(t, name+": popped job", buffer.popJob(&budget), job)
		}
		testutil.AssertEqual(t, name+": usedBytes", budget.ledger.GetTotalUsage(), test.usedBytes)
	}
}

func TestTryAcquireBytes_OneTenantPrefetchesAllItCan_LeavesBytesForAnother(t *testing.T) {
	budget := newPrefetchBudget()
	for budget.tryAcquireBytes(noisyTenant, 1<<20) {
		continue
	}
	for range 3 {
		testutil.AssertEqual(t, "is acquired", budget.tryAcquireBytes(quietTenant, 1<<20), true)
	}
}

func TestShouldReadAhead_EachState_RequiresFastSuccessOfOrdinaryEvent(t *testing.T) {
	for name, test := range map[string]struct {
		buffer   prefetchBuffer
		attempt  *domain.Attempt
		expected bool
	}{
		"fast success": {prefetchBuffer{}, succeededAttempt, true},
		"slow success": {prefetchBuffer{}, &domain.Attempt{Outcome: domain.OutcomeSucceeded, Duration: lowLatencyThreshold}, false},
		"fast failure": {prefetchBuffer{isEnabled: true}, retryableAttempt, false},
		"had subjects": {prefetchBuffer{lastHadSubjects: true}, succeededAttempt, false},
		"low priority": {prefetchBuffer{lastWasLowPriority: true}, succeededAttempt, false},
	} {
		test.buffer.applyFeedback(newAttemptFeedback(test.attempt, 1))
		testutil.AssertEqual(t, name, test.buffer.shouldReadAhead(), test.expected)
	}
}
