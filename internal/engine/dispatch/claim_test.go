package dispatch

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func reassignDestinations(c *stubCluster) { c.isReassigned = true }

func TestRead_ReassignedDuringRead_ReleasesAfterReadWithoutAttempt(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		h.changeCluster(reassignDestinations)
		h.assertOwnershipCalls(opClaim)
		unblock()
		h.assertAttempts()
		h.assertOwnershipCalls(opClaim, opRelease)
	})
}

func TestRead_LeaseExpiredDuringRead_StartsJobAfterRenewal(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		unblock := h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		h.changeCluster(func(c *stubCluster) { c.isLeaseExpired = true })
		unblock()
		h.advanceTime(time.Second)
		h.assertAttempts()
		h.changeCluster(func(c *stubCluster) { c.isLeaseExpired = false })
		h.advanceTime(databaseRetryDelay)
		h.assertAttempts(1)
	})
}

func TestDispatcher_NodeIDChangedDuringReadOrClaim_ClaimsAgainBeforeAttempt(t *testing.T) {
	for _, op := range append([]operation{opClaim}, readOperations...) {
		t.Run(string(op), func(t *testing.T) {
			runWithHarness(t, func(h *harness) {
				unblock := h.blockNextCall(op)
				h.enqueueDeliveries(primaryKey, 1)
				h.changeCluster(func(c *stubCluster) { c.self++ })
				unblockClaim := h.blockNextCall(opClaim)
				unblock()
				h.assertAttempts()
				unblockClaim()
				h.assertAttempts(1)
			})
		})
	}
}

func TestRun_StoppedDuringRead_ReleasesWithoutAttempt(t *testing.T) {
	runForEachReadOperation(t, func(h *harness, op operation) {
		h.blockNextCall(op)
		h.enqueueDeliveries(primaryKey, 1)
		h.stop()
		synctest.Wait()
		testutil.AssertEqual(h.t, "isStopped", h.isStopped(), true)
		h.assertAttempts()
		h.assertOwnershipCalls(opClaim, opRelease)
	})
}

func TestRun_StoppedDuringClaim_ReleasesBeforeReturning(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		unblock := h.blockNextCall(opClaim)
		h.enqueueDeliveries(primaryKey, 1)
		h.stop()
		synctest.Wait()
		testutil.AssertEqual(h.t, "isStopped during the claim", h.isStopped(), false)
		unblock()
		testutil.AssertEqual(h.t, "isStopped after the claim", h.isStopped(), true)
		h.assertAttempts()
		h.assertOwnershipCalls(opClaim, opRelease)
	})
}

func TestRun_ReleaseBlockedAtShutdown_ReturnsAfterFlushTimeout(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(primaryKey)
		h.blockNextCall(opRelease)
		h.stop()
		h.advanceTime(time.Second + resultFlushTimeout)
		testutil.AssertEqual(h.t, "isStopped", h.isStopped(), true)
	})
}

func TestClaim_Blocked_DoesNotDelayOwnedDestinations(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(secondaryKey)
		unblock := h.blockNextCall(opClaim)
		h.enqueueDeliveries(primaryKey, 1)
		h.enqueueDeliveries(secondaryKey, 2)
		h.advanceTime(2 * queueIdleTimeout) // eviction must skip the queue whose claim is in flight
		h.assertAttempts(2)
		unblock()
		h.assertAttempts(1, 2)
	})
}

func TestClaim_ReassignedDuringClaim_ReleasesWithoutAttempt(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		unblock := h.blockNextCall(opClaim)
		h.enqueueDeliveries(primaryKey, 1)
		h.enqueueDeliveries(secondaryKey, 2) // its claim is cancelled before it is submitted
		h.changeCluster(reassignDestinations)
		unblock()
		h.assertAttempts()
		h.assertOwnershipCalls(opClaim, opRelease)
		testutil.AssertEqual(h.t, "queue count", len(h.dispatcher.queues), 0)
	})
}

func TestClaim_Denied_RetriesAfterDelay(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.storage.runLocked(func() { h.storage.isClaimDenied = true })
		h.publishDeliveries(primaryKey, 1)
		h.assertAttempts()
		h.storage.runLocked(func() { h.storage.isClaimDenied = false })
		h.advanceTime(claimRetryDelay)
		h.assertAttempts(1)
		h.assertOwnershipCalls(opClaim, opClaim)
	})
}

func TestClaim_Failed_ReleaseSucceedsBeforeNextClaim(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.failNextCall(opClaim, errUnavailable)
		h.failNextCall(opRelease, errUnavailable)
		h.enqueueDeliveries(primaryKey, 1)
		h.assertOwnershipCalls(opClaim, opRelease)
		h.failNextCall(opRelease, errUnavailable)
		h.advanceTime(databaseRetryDelay)
		h.assertOwnershipCalls(opClaim, opRelease, opRelease)
		h.advanceTime(databaseRetryDelay)
		h.assertOwnershipCalls(opClaim, opRelease, opRelease, opRelease, opClaim)
		h.assertAttempts(1)
	})
}

func TestClaim_EvictedQueueBecomesDueDuringRelease_ClaimsAfterRelease(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.loadDestination(primaryKey)
		unblock := h.blockNextCall(opRelease)
		h.advanceTime(2 * queueIdleTimeout)
		h.publishDeliveries(primaryKey, 1)
		h.assertAttempts()
		h.assertOwnershipCalls(opClaim, opRelease)
		unblock()
		h.assertOwnershipCalls(opClaim, opRelease, opClaim)
		h.assertAttempts(1)
	})
}

func TestHandleCommit_StartedBeforeClaim_DoesNotStartJobOfPreviousOwner(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		commit := h.insertDeliveries(primaryKey, 1)
		h.storage.runLocked(func() { clear(h.storage.dueTimes) }) // the previous owner delivered it
		h.advanceTime(time.Millisecond)
		h.loadDestination(primaryKey)
		h.submitCommit(commit)
		h.assertAttempts()
	})
}
