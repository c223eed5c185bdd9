package management_test

import (
	"encoding/json/v2"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestOperatorEvents_DestinationLifecycle_ReachOnlySubscribersInOrder(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		operator := s.Client.For(tidings.OperatorTenant)
		wildcard, _ := servertest.CreateReceiverDestination(t, operator, tidings.DestinationChange{EventTypes: &[]string{"*", "tidings.*"}})
		_, subscriber := servertest.CreateReceiverDestination(t, operator, tidings.DestinationChange{EventTypes: &[]string{"tidings.destination.*", tidings.TypeDeliveryExhausted}})

		destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Alias: new("main"), Retry: servertest.NewRetrySchedule(0)})
		receiver.SetStatus(http.StatusBadGateway)
		servertest.PublishEvent(t, acme, tidings.Event{ID: "plain"})
		servertest.WaitForEmptyQueue(t, acme)
		servertest.PublishEvent(t, acme, tidings.Event{ID: "personal", Subjects: []string{"subject"}})
		servertest.WaitForEmptyQueue(t, acme)
		testutil.RequireValue(acme.RotateSecret(t.Context(), destination.ID, tidings.Rotation{}))(t)
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{AllowedKinds: &[]tidings.Kind{}}))(t) // disables it
		testutil.RequireNoError(t, acme.DeleteDestination(t.Context(), destination.ID))

		for _, expected := range []struct{ eventType, eventID string }{{tidings.TypeDestinationCreated, ""}, {tidings.TypeDeliveryExhausted, "plain"},
			{tidings.TypeDeliveryExhausted, ""}, {tidings.TypeDestinationUpdated, ""}, {tidings.TypeDestinationUpdated, ""}, {tidings.TypeDestinationDeleted, ""}} {
			var event struct {
				Type string                    `json:"type"`
				Data tidings.OperatorEventData `json:"data"`
			}
			testutil.RequireNoError(t, json.Unmarshal(subscriber.WaitForRequest().Body, &event))
			testutil.AssertEqual(t, "type", event.Type, expected.eventType)
			testutil.AssertEqual(t, "event id", event.Data.EventID, expected.eventID)
			testutil.AssertEqual(t, "destination", event.Data.Tenant+"/"+event.Data.DestinationID+"/"+event.Data.DestinationAlias, "acme/"+destination.ID+"/main")
			if event.Type == tidings.TypeDeliveryExhausted {
				testutil.AssertEqual(t, "last attempt", [2]int{event.Data.LastAttempt.Number, event.Data.LastAttempt.Status}, [2]int{2, http.StatusBadGateway})
			}
		}
		for _, delivery := range testutil.CollectAll(t, operator.Deliveries(t.Context(), tidings.DeliveryQuery{Destination: wildcard.ID})) {
			if delivery.EventID[:3] == "oe_" {
				t.Errorf("a destination that did not opt in got %s", delivery.EventType)
			}
		}
	})
}
