package recovery_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func assertDelivery(t *testing.T, d tidings.Delivery, state tidings.DeliveryState, reason tidings.Reason, statuses ...int) {
	t.Helper()
	var actual []int
	for i, attempt := range d.Attempts {
		actual = append(actual, attempt.Status)
		if attempt.Number != i+1 {
			t.Errorf("attempt %d has Number=%d", i+1, attempt.Number)
		}
	}
	if d.State != state || d.Reason != reason || fmt.Sprint(actual) != fmt.Sprint(statuses) {
		t.Errorf("delivery of %s: state=%s reason=%s statuses=%v, expected state=%s reason=%s statuses=%v", d.EventID, d.State, d.Reason, actual, state, reason, statuses)
	}
}

// waitForFinalDelivery waits until the only delivery of eventID has succeeded or failed.
func waitForFinalDelivery(t *testing.T, client *tidings.Client, eventID string) (d tidings.Delivery) {
	t.Helper()
	testutil.WaitUntil(t, "the delivery of "+eventID+" is not pending", func() bool {
		d = WaitForDelivery(t, client, tidings.DeliveryQuery{Event: eventID}, 0)
		return d.State != tidings.Pending
	})
	return d
}

func TestDeadLetter_EachReason_RecordsReasonAndAttempts(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, _ *tidings.Client) {
		cases := []struct {
			reason   tidings.Reason
			settings tidings.DestinationChange
			statuses []int
		}{
			{tidings.RetriesExhausted, tidings.DestinationChange{Retry: NewRetrySchedule(time.Millisecond, time.Millisecond)}, []int{500, 500, 500}},
			{tidings.Redirect, tidings.DestinationChange{Profile: new("mosaic")}, []int{307}},
			{tidings.Gone, activeSettings, []int{410}},
			{tidings.DestinationDisabled, disabledSettings, nil},
			{tidings.DestinationDeleted, pausedSettings, nil},
			{tidings.UnsafeURL, activeSettings, nil},
		}
		for _, c := range cases {
			client := s.Client.For(string(c.reason))
			d, receiver := CreateReceiverDestination(t, client, c.settings)
			if c.statuses != nil {
				receiver.SetStatus(c.statuses[0])
			}
			if c.reason == tidings.UnsafeURL {
				drainNode(t, s) // no attempt may start before AllowNetwork is cleared
			}
			publishWithIDs(t, client, "e")
			if c.reason == tidings.DestinationDeleted {
				testutil.RequireNoError(t, client.DeleteDestination(t.Context(), d.ID))
			}
			if c.reason != tidings.UnsafeURL {
				waitForFinalDelivery(t, client, "e")
			}
		}
		s.Config.AllowNetwork = nil
		s.RestartServer()
		for _, c := range cases {
			d := waitForFinalDelivery(t, s.Client.For(string(c.reason)), "e")
			assertDelivery(t, d, tidings.Failed, c.reason, c.statuses...)
			assertIDs(t, string(c.reason), getDeliveryIDs(listDeliveries(t, s.Client, tidings.DeliveryQuery{Reason: c.reason})), d.ID)
		}
	})
}

func TestReplayDelivery_FinishedDelivery_KeepsIDAndResetsRetryWindow(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: NewRetrySchedule(time.Millisecond)})
		receiver.SetStatus(500)
		PublishEvent(t, acme, tidings.Event{ID: "e", Data: []byte(`{"z": 1, "a":2,"m":1.10}`)})
		id, tenantClient := waitForFinalDelivery(t, acme, "e").ID, newClientWithRole(t, s, "acme", tidings.RoleTenant)
		replayAndWait := func() tidings.Delivery {
			if d := testutil.RequireValue(tenantClient.ReplayDelivery(t.Context(), id))(t); d.ID != id || d.EventID != "e" || d.State != tidings.Pending || d.Reason != "" {
				t.Errorf("replayed delivery=%+v, expected id %s, event e, state pending and no reason", d, id)
			}
			return waitForFinalDelivery(t, acme, "e")
		}
		assertDelivery(t, replayAndWait(), tidings.Failed, tidings.RetriesExhausted, 500, 500, 500, 500)
		receiver.SetStatus(200)
		assertDelivery(t, replayAndWait(), tidings.Succeeded, "", 500, 500, 500, 500, 200)
		assertDelivery(t, replayAndWait(), tidings.Succeeded, "", 500, 500, 500, 500, 200, 200)
		assertIDs(t, "deliveries", getDeliveryIDs(listDeliveries(t, acme, tidings.DeliveryQuery{})), id)
		for _, request := range receiver.ListRequests() {
			if request.Header.Get("webhook-id") != "e" || string(request.Body) != string(receiver.ListRequests()[0].Body) {
				t.Errorf("replayed request has body=%s webhook-id=%s, expected those of the first request", request.Body, request.Header.Get("webhook-id"))
			}
		}
		assertProblem(t, getError(newClientWithRole(t, s, "other", tidings.RoleTenant).ReplayDelivery(t.Context(), id)), 404, tidings.CodeNotFound)
	})
}

func TestRangeReplay_RetryWindowFromOccurrence_ResetsWindow(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Profile: new("foreshock")})
		receiver.SetStatus(500)
		PublishEvent(t, acme, tidings.Event{ID: "e", OccurredAt: time.Now().Add(-2 * day)})
		assertDelivery(t, waitForFinalDelivery(t, acme, "e"), tidings.Failed, tidings.RetriesExhausted, 500)
		runReplay(t, acme, tidings.ReplayRange{})
		if d := WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 2); d.State != tidings.Pending {
			t.Errorf("state after the first replayed attempt=%s, expected pending", d.State)
		}
	})
}

func TestReplayDelivery_PendingDelivery_AttemptsImmediately(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: NewRetrySchedule(day)})
		receiver.SetStatus(500)
		publishWithIDs(t, acme, "e")
		id := WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 1).ID
		receiver.SetStatus(200)
		testutil.RequireValue(acme.ReplayDelivery(t.Context(), id))(t)
		assertDelivery(t, waitForFinalDelivery(t, acme, "e"), tidings.Succeeded, "", 500, 200)
	})
}

func TestPausedDestination_Resumed_SendsPendingDeliveries(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, activeSettings)
		changeDestination(t, acme, d, pausedSettings)
		activeDestination, _ := CreateReceiverDestination(t, acme, activeSettings)
		publishWithIDs(t, acme, "a", "b", "c")
		WaitForDelivery(t, acme, tidings.DeliveryQuery{Destination: activeDestination.ID, Event: "c"}, 1)
		s.AdvanceClock(10 * day)
		s.RestartServer()
		acme = s.Client.For("acme")
		assertIDs(t, "pending", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{Destination: d.ID, State: tidings.Pending})), "c", "b", "a")
		assertIDs(t, "sent while paused", listReceivedIDs(receiver))
		changeDestination(t, acme, d, activeSettings)
		WaitForEmptyQueue(t, acme)
		assertIDs(t, "sent", listReceivedIDs(receiver), "a", "b", "c")
	})
}

func TestDisabledDestination_Enabled_FailedDeliveriesAreReplayable(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, activeSettings)
		receiver.SetStatus(http.StatusGone)
		publishWithIDs(t, acme, "gone")
		goneDelivery := waitForFinalDelivery(t, acme, "gone")
		d = testutil.RequireValue(acme.Destination(t.Context(), d.ID))(t)
		if d.State != tidings.Disabled || d.DisabledReason != tidings.DisabledGone {
			t.Fatalf("after a 410 response: state=%s disabledReason=%s, expected disabled and gone", d.State, d.DisabledReason)
		}
		publishWithIDs(t, acme, "a", "b", "c")
		assertProblem(t, getError(acme.ReplayDelivery(t.Context(), goneDelivery.ID)), 409, tidings.CodeConflict)
		assertProblem(t, getError(acme.StartReplay(t.Context(), tidings.ReplayRange{Since: distantPast, Destination: d.ID})), 409, tidings.CodeConflict)
		receiver.SetStatus(200)
		changeDestination(t, acme, d, activeSettings)
		assertIDs(t, "failed as destination_disabled", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{Reason: tidings.DestinationDisabled})), "c", "b", "a")
		runReplay(t, acme, tidings.ReplayRange{Reason: tidings.DestinationDisabled})
		WaitForEmptyQueue(t, acme)
		assertIDs(t, "sent", listReceivedIDs(receiver), "a", "b", "c", "gone")
	})
}

func TestDestination_ManyFailuresOverFiveDays_IsDisabled(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, _ *tidings.Client) {
		cases := []struct {
			tenant, profile    string
			status, eventCount int
			expectedReason     tidings.DisabledReason
		}{
			{"many", "standard", 500, 25, tidings.DisabledFailing},
			{"few", "standard", 500, 2, ""},
			{"never", "mosaic", 410, 25, ""},
		}
		publishAndAssertState := func(isPastThreshold bool) {
			for _, c := range cases {
				client, expected := s.Client.For(c.tenant), c.expectedReason
				PublishEvent(t, client, tidings.Event{})
				WaitForEmptyQueue(t, client)
				if !isPastThreshold {
					expected = ""
				}
				if d := testutil.CollectAll(t, client.Destinations(t.Context(), tidings.Paging{}))[0]; d.DisabledReason != expected {
					t.Errorf("tenant=%s isPastThreshold=%v: state=%s disabledReason=%q, expected disabledReason=%q", c.tenant, isPastThreshold, d.State, d.DisabledReason, expected)
				}
			}
		}
		for _, c := range cases {
			client := s.Client.For(c.tenant)
			_, receiver := CreateReceiverDestination(t, client, tidings.DestinationChange{Profile: &c.profile, Retry: NewRetrySchedule()})
			receiver.SetStatus(c.status)
			publishCopies(t, client, c.eventCount, tidings.Event{ID: "e"})
			WaitForEmptyQueue(t, client)
		}
		s.AdvanceClock(5*day - time.Hour)
		publishAndAssertState(false)
		s.AdvanceClock(time.Hour)
		publishAndAssertState(true)
	})
}
