package upgrade

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// assertDelivered checks that the first requests to a destination carry eventIDs in order, signed with its recorded secrets.
func (f *fixture) assertDelivered(t *testing.T, destinationID string, eventIDs ...string) []servertest.Request {
	t.Helper()
	secrets := []string{f.SigningSecrets[destinationID]}
	if destinationID == "ordered" {
		secrets = append(secrets, f.PreviousSigningSecret)
	}
	requests := f.waitForRequests(t, "/"+destinationID, len(eventIDs))
	for i, request := range requests {
		testutil.AssertEqual(t, "Webhook-Id", request.Header.Get("Webhook-Id"), eventIDs[i])
		if !request.IsSignedWith(secrets...) {
			t.Errorf("event %s: Webhook-Signature=%q, expected signatures by %q", eventIDs[i], request.Header.Get("Webhook-Signature"), secrets)
		}
	}
	return requests
}

func encodeBasicAuth(username, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(username+":"+password))
}

func TestUpgrade_OrderedDestination_DeliversInOrderWithBothSecrets(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		servertest.PublishEvent(t, f.client, tidings.Event{ID: "order-4", Type: "order.changed"})
		f.resumeDestination(t, "ordered")
		// The event "order-suppressed" was published between order-2 and order-3.
		requests := f.assertDelivered(t, "ordered", "order-1", "order-2", "order-3", "order-4")
		for _, request := range requests {
			testutil.AssertEqual(t, "X-Token", request.Header.Get("X-Token"), "header-value")
		}
		assertContains(t, "body of order-2", string(requests[1].Body), `{"z": 1.10, "a":"<é\u0000>","n":9007199254740995}`)
	})
}

func TestUpgrade_ScheduledRetry_IsSentWhenDueAndUnblocksItsOrderingKey(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.server.AdvanceClock(2 * time.Hour)
		requests := f.assertDelivered(t, "retrying", "shipment-1", "shipment-2", "shipment-3")
		testutil.AssertEqual(t, "Authorization", requests[0].Header.Get("Authorization"), encodeBasicAuth("user", "basic-password"))
		delivery := servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{Event: "shipment-1", State: tidings.Succeeded}, 2)
		testutil.AssertEqual(t, "attempt count", len(delivery.Attempts), 2)
	})
}

func TestUpgrade_OAuth2Destination_KeepsCredentialsAndFilter(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.resumeDestination(t, "oauth")
		request := f.assertDelivered(t, "oauth", "payment-1")[0]
		testutil.AssertEqual(t, "Authorization", request.Header.Get("Authorization"), "Bearer access-token")
		tokenRequest := f.waitForRequests(t, "/token", 1)[0]
		testutil.AssertEqual(t, "Authorization of the token request", tokenRequest.Header.Get("Authorization"), encodeBasicAuth("client", "client-secret"))

		for data, expectedCount := range map[string]int{`{"total":100,"country":"FR"}`: 1, `{"total":99,"country":"FR"}`: 0} {
			receipt := testutil.RequireValue(f.client.Publish(t.Context(), tidings.Event{Type: "payment.made", Data: []byte(data)}))(t)
			testutil.AssertEqual(t, "delivery count for "+data, receipt.Deliveries, expectedCount)
		}
	})
}

func TestUpgrade_ChatDestinations_DeliverPendingMessages(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		for id, path := range map[string]string{"slack": "/slack/T1/B1/credential", "discord": "/api/v10/webhooks/1/credential"} {
			f.resumeDestination(t, id)
			assertContains(t, id+" message", string(f.waitForRequests(t, path, 1)[0].Body), "Second message")
		}
	})
}

func TestUpgrade_Replay_SendsQueuedAndFailedDeliveries(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.resumeDestination(t, "backfill") // its delivery was queued by a range replay
		f.assertDelivered(t, "backfill", "voided")

		failedDelivery := servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{Event: "paid", Destination: "broken"}, 1)
		testutil.RequireValue(f.client.ReplayDelivery(t.Context(), failedDelivery.ID))(t)
		assertContains(t, "replayed body", string(f.assertDelivered(t, "broken", "paid")[0].Body), `{"total": 1250}`)
	})
}
