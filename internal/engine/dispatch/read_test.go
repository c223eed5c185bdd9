package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestEventLoop_ReadBlocked_FinishesAttemptsAndStartsCommittedJobs(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		h.loadDestination(secondaryKey)
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		for seq := domain.Seq(2); seq <= 4; seq++ {
			h.publishDeliveries(secondaryKey, seq)
			h.completeAttempt(seq, 0)
		}
		h.assertAttempts(2, 3, 4)
		h.advanceTime(2 * livenessTimeout)
		testutil.AssertEqual(h.t, "liveness", h.dispatcher.IsAlive(), true)
		unblock()
		h.assertAttempts(1, 2, 3, 4)
	})
}

func TestRead_ResultCommittedDuringRead_DoesNotRepeatAttempt(t *testing.T) {
	for name, retryDelay := range map[string]time.Duration{"success": 0, "retry": time.Hour} {
		t.Run(name, func(t *testing.T) {
			runForEachReadOperation(t, func(h *harness, op operation) {
				h.enqueueDeliveries(primaryKey, 1)
				unblock := h.blockNextCall(op)
				h.enqueueDeliveries(primaryKey, 2)
				h.completeAttempt(1, retryDelay)
				unblock()
				h.assertAttempts(1, 2)
			})
		})
	}
}

func TestRead_CommitOfSelectedJobHandledDuringRead_StartsJobOnce(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		h.loadDestination(primaryKey)
		commit := h.insertDeliveries(primaryKey, 1)
		unblock := h.blockNextCall(op)
		h.notifyDestinations(primaryKey)
		h.submitCommit(commit)
		unblock()
		h.assertAttempts(1)
	})
}

func TestHandleCommit_JobAlreadyReadAndRecorded_DoesNotRepeatAttempt(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(primaryKey)
		commit := h.insertDeliveries(primaryKey, 1)
		h.notifyDestinations(primaryKey)
		h.completeAttempt(1, 0)
		h.submitCommit(commit)
		h.assertAttempts(1)
	})
}

func TestHandleCommit_DuringRead_StartsJobWithoutAnotherRead(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(primaryKey)
		unblock := h.blockNextCall(opLoadJobs)
		h.enqueueDeliveries(primaryKey, 1)
		h.publishDeliveries(primaryKey, 2)
		h.assertAttempts()
		callCount := len(h.listCalls(readOperations...))
		unblock()
		h.assertAttempts(1, 2)
		testutil.AssertEqual(h.t, "read calls", len(h.listCalls(readOperations...)), callCount)
		testutil.AssertEqual(h.t, "prefetch bytes", h.dispatcher.prefetchBudget.ledger.GetTotalUsage(), 0)
	})
}

func TestRead_DestinationChangedDuringRead_UsesNewRevision(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		h.changeDestination(nil)
		h.notifyDestinations(primaryKey)
		unblock()
		h.assertAttemptRevision(1, 2)
	})
}

func TestRead_NewerRevisionCommittedWithoutNotification_UsesNewRevision(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		h.changeDestination(nil)
		h.publishDeliveries(primaryKey, 2)
		unblock()
		h.assertAttemptRevision(1, 2)
		h.assertAttemptRevision(2, 2)
	})
}

// prefetchTwoJobs leaves events 2 to 4 in flight, which is the concurrency limit, and events 5 and 6 prefetched.
func (h *harness) prefetchTwoJobs() {
	h.changeDestination(func(d *domain.Destination) { d.MaxInFlight = 3 })
	h.loadDestination(primaryKey)
	h.publishDeliveries(primaryKey, 1)
	h.completeAttempt(1, 0)
	h.publishDeliveries(primaryKey, 2, 3, 4, 5, 6)
	h.assertAttempts(1, 2, 3, 4)
	testutil.AssertEqual(h.t, "prefetched jobs", h.dispatcher.queues[primaryKey].prefetch.countJobs(), 2)
}

func TestPrefetch_DestinationChangedDuringRead_UsesNewRevision(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.prefetchTwoJobs()
		h.advanceTime(settingsTTL)
		unblock := h.blockNextCall(opLoadDestinations)
		h.completeAttempt(2, 0)
		h.assertAttempts(1, 2, 3, 4)
		h.changeDestination(nil)
		h.notifyDestinations(primaryKey)
		unblock()
		h.assertAttemptRevision(5, 3)
	})
}

func TestPrefetch_SlotFreedAfterUnnotifiedChange_UsesNewRevision(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.prefetchTwoJobs()
		h.advanceTime(settingsTTL)
		unblock := h.blockNextCall(opLoadDestinations)
		h.completeAttempt(2, 0)
		h.changeDestination(nil)
		h.completeAttempt(3, 0)
		unblock()
		h.assertAttemptRevision(5, 2)
		h.assertAttemptRevision(6, 3)
	})
}

func TestRead_QueueNotificationDuringEveryRead_StartsJob(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		unblock := h.blockNextCall(opLoadJobs)
		h.enqueueDeliveries(primaryKey, 1)
		h.enqueueDeliveries(primaryKey, 2)
		unblockSecondRead := h.blockNextCall(opLoadJobs)
		unblock()
		h.assertAttempts(1)
		unblockSecondRead()
		h.assertAttempts(1, 2)
	})
}

func TestPrefetch_SettingsValid_StartsJobWithoutRead(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.prefetchTwoJobs()
		h.blockNextCall(opLoadDestinations)
		h.completeAttempt(2, 0)
		h.assertAttempts(1, 2, 3, 4, 5)
	})
}

func TestRead_ResumedDuringReadOfPausedDestination_StartsJob(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.changeDestination(func(d *domain.Destination) { d.State = tidings.Paused })
		unblock := h.blockNextCall(opLoadDestinations)
		h.enqueueDeliveries(primaryKey, 1)
		h.changeDestination(func(d *domain.Destination) { d.State = tidings.Active })
		h.notifyDestinations(primaryKey)
		unblock()
		h.assertAttempts(1)
	})
}

func TestRead_RetryScheduledDuringRead_RetriesAtDueTime(t *testing.T) {
	const retryDelay = 5 * time.Second
	runForEachReadOperation(t, func(h *harness, op operation) {
		h.enqueueDeliveries(primaryKey, 1)
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 2)
		h.completeAttempt(1, retryDelay)
		unblock()
		h.advanceTime(retryDelay - time.Millisecond)
		h.assertAttempts(1, 2)
		h.advanceTime(time.Millisecond)
		h.assertAttempts(1, 1, 2)
	})
}

func TestRead_SlotsFreedDuringPeek_ReadsEntriesBeyondPeekLimit(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.enqueueDeliveries(primaryKey, 1)
		unblock := h.blockNextCall(opPeekQueues)
		h.enqueueDeliveries(primaryKey, 2, 3, 4)
		h.completeAttempt(1, 0)
		unblock()
		h.assertAttempts(1, 2, 3, 4)
	})
}

func TestRead_DatabaseUnavailable_RetriesAfterDelay(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		h.failNextCall(op, errUnavailable)
		h.enqueueDeliveries(primaryKey, 1)
		h.assertAttempts()
		h.advanceTime(databaseRetryDelay)
		h.assertAttempts(1)
		h.completeAttempt(1, 0)
		testutil.AssertEqual(h.t, "usage", getTotalUsage(h.dispatcher.admission), totalUsage{})
	})
}

func TestRead_InvalidRowInBatch_DelaysOnlyItsDestination(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.storage.runLocked(func() { h.storage.invalidKey = primaryKey })
		h.insertDeliveries(primaryKey, 1)
		h.insertDeliveries(secondaryKey, 2)
		h.notifyDestinations(primaryKey, secondaryKey)
		h.assertAttempts(2)
		h.storage.runLocked(func() { h.storage.invalidKey = 0 })
		h.advanceTime(invalidRowRetryDelay - time.Millisecond)
		h.assertAttempts(2)
		h.advanceTime(time.Millisecond)
		h.assertAttempts(1, 2)
	})
}

func TestRead_LoadingJobs_ReservesPlannedResources(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.enqueueDeliveries(primaryKey, 1)
		h.completeAttempt(1, 0) // raises the concurrency limit to 3, and enables prefetching
		unblock := h.blockNextCall(opLoadJobs)
		h.enqueueDeliveries(primaryKey, 2, 3, 4, 5)
		expectedUsage := totalUsage{sockets: 3, bytes: 3 * len(testPayload)}
		expectedPrefetchBytes := estimateJobBytes(len(testPayload))
		testutil.AssertEqual(h.t, "admission during the read", getTotalUsage(h.dispatcher.admission), expectedUsage)
		testutil.AssertEqual(h.t, "prefetch bytes during the read", h.dispatcher.prefetchBudget.ledger.GetTotalUsage(), expectedPrefetchBytes)
		unblock()
		expectedUsage.inFlightCount = 3
		testutil.AssertEqual(h.t, "admission after the read", getTotalUsage(h.dispatcher.admission), expectedUsage)
		testutil.AssertEqual(h.t, "prefetch bytes after the read", h.dispatcher.prefetchBudget.ledger.GetTotalUsage(), expectedPrefetchBytes)
	})
}

func TestHandleCommit_ReadFoundTenantDeleted_StartsNoAttempt(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(primaryKey)
		commit := h.insertDeliveries(primaryKey, 1)
		h.storage.runLocked(func() { delete(h.storage.destinations, primaryKey) })
		h.advanceTime(settingsTTL)
		h.notifyDestinations(primaryKey)
		h.submitCommit(commit)
		h.assertAttempts()
	})
}
