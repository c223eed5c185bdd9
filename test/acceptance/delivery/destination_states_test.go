package delivery

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestGuarantee_UnsentEvent_HasFailedDeliveryWithReason(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, _ *tidings.Client) {
		for name, test := range map[string]struct {
			initialState, laterState tidings.DestinationState
			status                   int
			reasons                  []tidings.Reason
		}{
			"disabled":       {tidings.Disabled, "", 200, []tidings.Reason{tidings.DestinationDisabled}},
			"disabled-later": {tidings.Paused, tidings.Disabled, 200, []tidings.Reason{tidings.DestinationDisabled}},
			"exhausted":      {tidings.Active, "", 500, []tidings.Reason{tidings.RetriesExhausted}},
			"gone":           {tidings.Active, "", 410, []tidings.Reason{tidings.DestinationDisabled, tidings.Gone}},
		} {
			client := s.Client.For(name)
			destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{State: &test.initialState, Retry: servertest.NewRetrySchedule(), MaxInFlight: new(1)})
			receiver.SetStatus(test.status)
			publishEvents(t, client, 3, nil)
			if test.laterState != "" {
				setDestinationState(t, client, destination.ID, test.laterState)
			}
			servertest.WaitForEmptyQueue(t, client)
			current := testutil.RequireValue(client.Destination(t.Context(), destination.ID))(t)
			if (current.DisabledReason == tidings.DisabledGone) != (test.status == http.StatusGone) {
				t.Errorf("%s: state=%s and disabledReason=%s, expected the reason gone only after status 410", name, current.State, current.DisabledReason)
			}
			receiver.SetStatus(http.StatusOK)
			setDestinationState(t, client, destination.ID, tidings.Active)
			var reasons []tidings.Reason
			for _, d := range listDeliveries(t, client, tidings.DeliveryQuery{State: tidings.Failed}) {
				reasons = append(reasons, d.Reason)
				testutil.RequireValue(client.ReplayDelivery(t.Context(), d.ID))(t)
			}
			if len(reasons) != 3 || !slices.Equal(slices.Compact(reasons), test.reasons) {
				t.Errorf("%s: reasons=%v, expected %v", name, reasons, test.reasons)
			}
			servertest.WaitForEmptyQueue(t, client)
			if succeeded := listDeliveries(t, client, tidings.DeliveryQuery{State: tidings.Succeeded}); len(succeeded) != 3 {
				t.Errorf("%s: %d replays succeeded, expected 3", name, len(succeeded))
			}
		}
	})
}

func TestDestination_Paused_QueuesDeliveriesUntilResumed(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), tidings.Succeeded, 1)
		setDestinationState(t, client, destination.ID, tidings.Paused)
		_, controlReceiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		publishEvents(t, client, 5, nil)
		for range 5 {
			controlReceiver.WaitForRequest()
		}
		client = restartServer(s)
		if pending := listDeliveries(t, client, tidings.DeliveryQuery{State: tidings.Pending, Destination: destination.ID}); len(pending) != 5 || len(receiver.ListRequests()) != 1 {
			t.Errorf("while paused, pendingCount=%d and received IDs=%v, expected 5 pending and 1 received", len(pending), listReceivedIDs(receiver))
		}
		setDestinationState(t, client, destination.ID, tidings.Active)
		servertest.WaitForEmptyQueue(t, client)
		if len(receiver.ListRequests()) != 6 {
			t.Errorf("received IDs=%v, expected 6 IDs", listReceivedIDs(receiver))
		}
	})
}

func TestDeleteDestination_PendingDeliveries_Fail(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		deletedReceiver, newReceiver := servertest.NewReceiver(t), servertest.NewReceiver(t)
		deletedReceiver.SetStatus(http.StatusInternalServerError)
		createDestination(t, client, "hook", deletedReceiver.URL, destinationChange{Retry: servertest.NewRetrySchedule(time.Hour)})
		publishEvents(t, client, 3, func(_ int, e *tidings.Event) { e.OrderingKey = "k" })
		waitForDeliveryState(t, client, "e0", tidings.Pending, 1)
		testutil.RequireNoError(t, client.DeleteDestination(t.Context(), "hook"))
		createDestination(t, client, "hook", newReceiver.URL, destinationChange{})
		servertest.WaitForEmptyQueue(t, client)
		if failed := listDeliveries(t, client, tidings.DeliveryQuery{Reason: tidings.DestinationDeleted}); len(failed) != 3 || len(newReceiver.ListRequests()) > 0 {
			t.Errorf("failedCount=%d and the new destination with the same ID received %v, expected 3 and no requests", len(failed), listReceivedIDs(newReceiver))
		}
	})
}

func TestCreateDestination_ConcurrentRequests_EnforcesTenantLimit(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		url, errs := servertest.NewReceiver(t).URL, make(chan error)
		for range 8 {
			go func() {
				_, err := client.CreateDestination(t.Context(), tidings.NewDestination{URL: &url})
				errs <- err
			}()
		}
		createdCount, rejectedCount := 0, 0
		for range 8 {
			if err := <-errs; err == nil {
				createdCount++
			} else if tidings.HasCode(err, tidings.CodeLimitReached) {
				rejectedCount++
			}
		}
		testutil.AssertEqual(t, "createdCount", createdCount, 3)
		testutil.AssertEqual(t, "rejectedCount", rejectedCount, 5)
	}, func(c *server.Config) { c.Limits.MaxDestinations = 3 })
}

func TestShutdown_InterruptedAttempt_IsLoggedAndUsesNoRetry(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Retry: servertest.NewRetrySchedule()})
		release := receiver.BlockResponses()
		id := servertest.PublishEvent(t, client, tidings.Event{})
		receiver.WaitForRequest()
		s.StopGracefully()
		release()
		s.StartStoppedServer()
		if actual := waitForDeliveryState(t, s.Client, id, tidings.Succeeded, 2).Attempts; actual[0].Failure != tidings.FailureInterrupted || actual[1].Number != 2 {
			t.Errorf("attempts=%+v, expected an interrupted attempt and then attempt 2", actual)
		}
	})
}
