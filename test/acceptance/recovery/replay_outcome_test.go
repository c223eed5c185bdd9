package recovery_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// createFailingBacklog publishes eventCount events to a destination that responds with 500, and waits for one attempt of each.
func createFailingBacklog(t *testing.T, client *tidings.Client, eventCount int, retry *tidings.Retry) (tidings.Destination, *servertest.Receiver) {
	destination, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{Retry: retry})
	receiver.SetStatus(http.StatusInternalServerError)
	for range eventCount {
		servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: servertest.PublishEvent(t, client, tidings.Event{})}, 1)
	}
	return destination, receiver
}

// waitForReplayOutcome returns the counts of a replay after all its deliveries have finished.
func waitForReplayOutcome(t *testing.T, client *tidings.Client, id string) string {
	var replay tidings.Replay
	testutil.WaitUntil(t, "the replay has no pending delivery", func() bool {
		replay = testutil.RequireValue(client.Replay(t.Context(), id))(t)
		return replay.State == tidings.Done && replay.Pending == 0
	})
	return fmt.Sprintf("count=%d succeeded=%d failed=%d", replay.Count, replay.Succeeded, replay.Failed)
}

func TestReplayRange_DismissedAndFailingDeliveries_ReportsEachOutcome(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, ctx := s.Client.For("acme"), t.Context()
		destination, receiver := createFailingBacklog(t, acme, 5, servertest.NewRetrySchedule())
		for _, delivery := range testutil.CollectAll(t, acme.Deliveries(ctx, tidings.DeliveryQuery{}))[:3] {
			testutil.RequireValue(acme.DismissDelivery(ctx, delivery.ID))(t)
		}
		testutil.AssertEqual(t, "dead letter count", len(testutil.CollectAll(t, acme.Deliveries(ctx, tidings.DeliveryQuery{DeadLetters: true}))), 2)
		replayRange := tidings.ReplayRange{Since: time.Unix(1, 0)}
		first := testutil.RequireValue(acme.StartReplay(ctx, replayRange))(t)
		testutil.AssertEqual(t, "first replay", waitForReplayOutcome(t, acme, first.ID), "count=2 succeeded=0 failed=2")

		receiver.SetStatus(http.StatusOK)
		testutil.RequireValue(acme.ChangeDestination(ctx, destination.ID, tidings.DestinationChange{State: new(tidings.Paused)}))(t)
		replayRange.IncludeDismissed = true
		second := testutil.RequireValue(acme.StartReplay(ctx, replayRange))(t)
		testutil.WaitUntil(t, "5 deliveries are pending", func() bool { return testutil.RequireValue(acme.Replay(ctx, second.ID))(t).Pending == 5 })
		testutil.RequireValue(acme.ChangeDestination(ctx, destination.ID, tidings.DestinationChange{State: new(tidings.Active)}))(t)
		testutil.AssertEqual(t, "second replay", waitForReplayOutcome(t, acme, second.ID), "count=5 succeeded=5 failed=0")
		testutil.AssertEqual(t, "first replay afterwards", waitForReplayOutcome(t, acme, first.ID), "count=2 succeeded=0 failed=2")
	})
}

func TestScheduledRetries_BulkRetryOrResume_AreSentNow(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, other, ctx := s.Client.For("acme"), s.Client.For("other"), t.Context()
		_, receiver := createFailingBacklog(t, acme, 3, servertest.NewRetrySchedule(5*time.Hour))
		otherDestination, otherReceiver := createFailingBacklog(t, other, 2, servertest.NewRetrySchedule(5*time.Hour))
		receiver.SetStatus(http.StatusOK)
		otherReceiver.SetStatus(http.StatusOK)

		replay := testutil.RequireValue(acme.StartReplay(ctx, tidings.ReplayRange{Since: time.Unix(1, 0), Include: tidings.IncludePending}))(t)
		testutil.AssertEqual(t, "bulk retry", waitForReplayOutcome(t, acme, replay.ID), "count=3 succeeded=3 failed=0")
		testutil.AssertEqual(t, "request count of the other tenant", len(otherReceiver.ListRequests()), 2)

		for _, state := range []tidings.DestinationState{tidings.Paused, tidings.Active} {
			testutil.RequireValue(other.ChangeDestination(ctx, otherDestination.ID, tidings.DestinationChange{State: &state}))(t)
		}
		servertest.WaitForEmptyQueue(t, other)
		testutil.AssertEqual(t, "request count after resuming", len(otherReceiver.ListRequests()), 4)
	})
}

func TestListDeliveries_DestinationIDReused_KeepsOldDeliveriesApart(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, ctx := s.Client.For("acme"), t.Context()
		old, receiver := createFailingBacklog(t, acme, 1, servertest.NewRetrySchedule())
		testutil.RequireNoError(t, acme.DeleteDestination(ctx, old.ID))
		testutil.RequireValue(acme.CreateDestination(ctx, tidings.NewDestination{ID: old.ID, URL: &receiver.URL}))(t)
		testutil.AssertEqual(t, "destinationDeleted", testutil.CollectAll(t, acme.Deliveries(ctx, tidings.DeliveryQuery{}))[0].DestinationDeleted, true)
		testutil.AssertEqual(t, "delivery count", len(testutil.CollectAll(t, acme.Deliveries(ctx, tidings.DeliveryQuery{Destination: old.ID}))), 0)
	})
}
