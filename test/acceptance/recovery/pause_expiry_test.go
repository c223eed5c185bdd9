package recovery_test

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestRetention_PausedDeliveries_BecomeDeadLetters(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Paused), Ordered: new(true)})
		publishWithIDs(t, acme, "replayed", "pruned")
		s.AdvanceClock(89 * day)
		publishWithIDs(t, acme, "recent")
		s.AdvanceClock(2 * day)
		runPruningJobs(t, s)
		deadLetters := listDeliveries(t, acme, tidings.DeliveryQuery{Reason: "pause_expired"})
		if len(deadLetters) != 2 {
			t.Fatalf("dead letters=%+v, expected 2", deadLetters)
		}
		testutil.WaitUntil(t, "the dead-letter alert has fired", func() bool {
			return len(testutil.CollectAll(t, acme.EventRecords(t.Context(), tidings.EventQuery{Type: "tidings.dead_letters.firing", Alerts: true}))) == 1
		})

		// A replay starts a new period, although the destination is still paused.
		testutil.RequireValue(acme.ReplayDelivery(t.Context(), deadLetters[1].ID))(t)
		s.AdvanceClock(day)
		runPruningJobs(t, s)
		changeDestination(t, acme, d, activeSettings)
		assertReceivedIDs(t, acme, receiver, "recent", "replayed")

		s.AdvanceClock(88 * day)
		runPruningJobs(t, s)
		assertIDs(t, "dead letters 89 days later", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Failed})), "pruned")
		s.AdvanceClock(2 * day)
		waitUntilPruned(t, acme, "pruned")
	})
}

func TestRetention_DeliveryFailsAfterLongPause_IsRetainedFromItsLastAttempt(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Paused), Retry: NewRetrySchedule()})
		receiver.SetStatus(500)
		publishWithIDs(t, acme, "e")
		s.AdvanceClock(89 * day)
		changeDestination(t, acme, d, activeSettings)
		WaitForEmptyQueue(t, acme)
		s.AdvanceClock(89 * day)
		runPruningJobs(t, s)
		assertIDs(t, "dead letters", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Failed})), "e")
		s.AdvanceClock(2 * day)
		waitUntilPruned(t, acme, "e")
	})
}
