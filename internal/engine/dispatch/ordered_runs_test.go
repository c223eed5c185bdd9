package dispatch

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// enqueueOrderedDeliveries adds deliveries to the ordering group of the primary destination.
func (h *harness) enqueueOrderedDeliveries(seqs ...domain.Seq) {
	h.storage.runLocked(func() {
		for _, seq := range seqs {
			key := domain.DeliveryKey{Event: seq, Destination: primaryKey}
			h.storage.dueTimes[key], h.storage.orderedKeys[key] = dueBlocked, true
		}
		h.storage.scheduleGroupHead(primaryKey)
	})
	h.sendNotifications(false, primaryKey)
}

// startRun leaves event 2 in flight, 3 and 4 prefetched, and the result of 1 uncommitted.
func (h *harness) startRun() {
	h.t.Helper()
	h.enqueueOrderedDeliveries(1, 2, 3, 4)
	h.assertAttempts(1)
	h.endAttempt(1, 0)
	h.assertAttempts(1, 2)
}

func TestOrderedRun_Success_StartsNextWithoutCommitOrRead(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.startRun()
		h.blockNextCall(opLoadDestinations)
		h.endAttempt(2, 0)
		h.assertAttempts(1, 2, 3)
		h.endAttempt(3, 0)
		h.assertAttempts(1, 2, 3, 4)
	})
}

func TestOrderedRun_FollowerFails_BlocksLaterEventsUntilRetrySucceeds(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.startRun()
		h.completeAttempt(2, time.Second)
		h.advanceTime(time.Second - time.Millisecond)
		h.assertAttempts(1, 2)
		h.advanceTime(time.Millisecond)
		h.assertAttempts(1, 2, 2)
		h.completeAttempt(2, 0)
		h.assertAttempts(1, 2, 2, 3)
	})
}

func TestOrderedRun_UnnotifiedChange_AppliesToNextAttempt(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.startRun()
		h.changeDestination(nil)
		h.completeAttempt(2, 0)
		h.assertAttemptRevision(3, 2)
	})
}

func TestOrderedRun_Paused_SendsNoFollower(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.startRun()
		h.storage.runLocked(func() {
			h.storage.destinations[primaryKey] = &domain.Destination{Key: primaryKey, Revision: 2, State: tidings.Paused}
		})
		h.notifyDestinations(primaryKey)
		h.completeAttempt(2, 0)
		h.assertAttempts(1, 2)
	})
}

func TestOrderedRun_OnlySlotInUse_DoesNotStarveOtherDeliveries(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.changeDestination(func(d *domain.Destination) { d.MaxInFlight = 1 })
		h.startRun()
		h.enqueueDeliveries(primaryKey, 100)
		h.endAttempt(2, 0)
		h.endAttempt(3, 0)
		h.assertAttempts(1, 2, 3, 100)
	})
}

func TestOrderedRun_RandomInterleavings_SendEachEventInOrder(t *testing.T) {
	const eventCount = 30
	for seed := range uint64(200) {
		runWithHarness(t, func(h *harness) {
			random := rand.New(rand.NewPCG(seed, 0))
			var publishedCount, succeededCount domain.Seq
			endedCount := 0
			for step := 0; succeededCount < eventCount; step++ {
				attempts := h.sender.listAttempts()
				isInFlight := len(attempts) > endedCount
				if step > 10_000 || len(attempts) > endedCount+1 || (isInFlight && attempts[endedCount].seq != succeededCount+1) {
					h.t.Fatalf("seed=%d step=%d: attempts in flight=%v, expected only event %d", seed, step, attempts[endedCount:], succeededCount+1)
				}
				switch action := random.IntN(20); {
				case action < 5 && publishedCount < eventCount:
					publishedCount++
					h.enqueueOrderedDeliveries(publishedCount)
				case action < 12 && isInFlight:
					h.endAttempt(succeededCount+1, 0)
					endedCount, succeededCount = endedCount+1, succeededCount+1
				case action == 12 && isInFlight:
					h.endAttempt(succeededCount+1, time.Millisecond)
					endedCount++
				case action == 13:
					h.changeDestination(nil)
				case action == 14:
					h.failNextCall(readOperations[random.IntN(len(readOperations))], errUnavailable)
				case action < 17:
					h.advanceTime(time.Duration(random.IntN(40)) * time.Millisecond)
				default:
					h.commitResults()
				}
			}
		})
	}
}

func TestOrderedRun_UnnotifiedChangeDuringRead_AppliesToPromotedFollower(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.startRun()
		unblock := h.blockNextCall(opLoadDestinations)
		h.endAttempt(2, 0)
		h.changeDestination(nil)
		h.endAttempt(3, 0)
		unblock()
		h.commitResults()
		h.assertAttemptRevision(4, 2)
	})
}
