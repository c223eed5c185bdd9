package contracts

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const mosaicEnvelope = `{"object":"webhook_payload","version":"2026-09-28","type":%q,"deliveryId":%q,"data":%s}`

func TestMosaic_Delivery_WrapsPublicEventInEnvelope(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		const eventType, members = "youtube.description_match.observed", `"source":"youtube","brand":{ "name": "A<c>me", "n":1.10 }`
		id := c.publishEvent(tidings.Event{Type: eventType, Data: []byte(`{"object":"event",` + members + `}`)})
		r, delivery := c.assertSigned(c.receiver.WaitForRequest()), c.waitForAttempts(id, 1)

		publicEvent := fmt.Sprintf(`{"id":%q,"object":"event","type":%q,"classification":"live",%s}`, id, eventType, members)
		testutil.AssertEqual(t, "body", string(r.Body), fmt.Sprintf(mosaicEnvelope, eventType, delivery.ID, publicEvent))
		testutil.AssertEqual(t, "event from the API", string(testutil.RequireValue(c.Event(t.Context(), id, ""))(t)), publicEvent)
		testutil.AssertEqual(t, "headers", formatHeaderNames(r), "accept content-type mosaic-delivery-id mosaic-event-id mosaic-signature mosaic-timestamp user-agent")
		testutil.AssertEqual(t, "content type", r.Header.Get("content-type"), "application/json")
		testutil.AssertEqual(t, "user agent", r.Header.Get("user-agent"), "Mosaic-Webhooks/1.0 (+https://mosaic.dev)")
		testutil.AssertEqual(t, "event id", r.Header.Get("mosaic-event-id"), id)
		testutil.AssertEqual(t, "delivery id", r.Header.Get("mosaic-delivery-id"), delivery.ID)
		testutil.AssertEqual(t, "timestamp", r.Header.Get("mosaic-timestamp"), strconv.FormatInt(delivery.Attempts[0].StartedAt.Unix(), 10))
		testutil.AssertEqual(t, "both ids are UUIDs", uuidPattern.MatchString(id) && uuidPattern.MatchString(delivery.ID), true)
		testutil.AssertEqual(t, "the secret starts with whsec_", strings.HasPrefix(c.SigningSecret, "whsec_"), true)
	})
}

func TestMosaic_NoveltyLabel_AppearsOnlyInAPIResponses(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaic")
	for _, label := range []string{"first", "repeat"} {
		id := c.publishEvent(tidings.Event{Novelty: map[string]string{"channel": "UC1"}})
		webhookBody, responseBody := string(c.receiver.WaitForRequest().Body), string(testutil.RequireValue(c.Event(t.Context(), id, ""))(t))
		if !strings.Contains(webhookBody, `"grain":"channel","value":"UC1"`) || strings.Contains(webhookBody, label) || !strings.Contains(responseBody, `"label":"`+label+`"`) {
			t.Errorf("expected label=%s only in the API response: webhook=%s response=%s", label, webhookBody, responseBody)
		}
	}
}

func TestMosaic_BaselineAndDuplicateEvents_CreateOneDeliveryPerLiveEvent(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaic")
	baseline := c.publishEvent(tidings.Event{Classification: tidings.Baseline})
	testutil.AssertEqual(t, "classification from the API", getJSONString(t, testutil.RequireValue(c.Event(t.Context(), baseline, ""))(t), "classification"), "baseline")
	live := tidings.Event{ID: "55555555-5555-4555-8555-555555555555"}
	for range 3 {
		c.publishEvent(live)
	}
	c.waitForAttempts(live.ID, 1)
	testutil.AssertEqual(t, "delivery count", len(testutil.CollectAll(t, c.Deliveries(t.Context(), tidings.DeliveryQuery{}))), 1)
	testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 1)
}

func TestMosaic_PersistentFailure_RetriesFiveTimesOneMinuteApart(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		id := exhaustRetries(t, s, c, time.Minute, time.Minute, time.Minute, time.Minute, time.Minute)
		requests := c.receiver.ListRequests()
		for i, attempt := range c.waitForAttempts(id, 6).Attempts {
			r := c.assertSigned(requests[i])
			testutil.AssertEqual(t, "body", string(r.Body), string(requests[0].Body))
			testutil.AssertEqual(t, "delivery id", r.Header.Get("mosaic-delivery-id"), requests[0].Header.Get("mosaic-delivery-id"))
			testutil.AssertEqual(t, "timestamp", r.Header.Get("mosaic-timestamp"), strconv.FormatInt(attempt.StartedAt.Unix(), 10))
		}
	})
}

// exhaustRetries publishes an event whose attempts all fail, checks the delays between them, and returns the event's id.
func exhaustRetries(t *testing.T, s *st.Server, c *customer, expectedDelays ...time.Duration) string {
	t.Helper()
	c.receiver.SetStatus(http.StatusInternalServerError)
	id := c.publishEvent(tidings.Event{})
	for i, expected := range expectedDelays {
		delivery := c.waitForAttempts(id, i+1)
		testutil.AssertEqual(t, fmt.Sprint("retry delay ", i+1), getRetryDelay(delivery).Round(100*time.Millisecond), expected)
		advanceClockTo(t, s, delivery.NextAttemptAt)
	}
	testutil.AssertEqual(t, "reason", c.waitForFailure(id).Reason, tidings.RetriesExhausted)
	testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), len(expectedDelays)+1)
	return id
}

func TestMosaic_TestDelivery_HasWebhookTestObject(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "mosaic")
	id := c.sendTestDelivery(tidings.Test{}).ID
	r := c.assertSigned(c.receiver.WaitForRequest())
	createdAt := getJSONString(t, r.Body, "data.createdAt")
	data := fmt.Sprintf(`{"id":%q,"object":"webhook_test","destinationId":%q,"createdAt":%q}`, id, c.ID, createdAt)
	testutil.AssertEqual(t, "body", string(r.Body), fmt.Sprintf(mosaicEnvelope, "mosaic.webhook.test", id, data))
	testutil.AssertEqual(t, "createdAt has millisecond format", millisecondTimePattern.MatchString(createdAt), true)
	testutil.AssertEqual(t, "event id", r.Header.Get("mosaic-event-id"), id)
	testutil.AssertEqual(t, "delivery id", r.Header.Get("mosaic-delivery-id"), id)
}

var millisecondTimePattern = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`)

func TestMosaic_SuppressionReversed_SuppressedEventsStayUndelivered(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, subjectEvent := newCustomer(t, s, "mosaic"), tidings.Event{Subjects: []string{"creator:1"}}
		c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
		pending := c.publishEvent(subjectEvent)
		suppression := testutil.RequireValue(c.Suppress(t.Context(), tidings.NewSuppression{Subject: "creator:1"}))(t)
		later := c.publishEvent(subjectEvent)
		c.applyChange(tidings.DestinationChange{State: new(tidings.Active)})
		testutil.AssertEqual(t, "reason", c.waitForFailure(pending).Reason, tidings.Suppressed)
		testutil.AssertEqual(t, "delivery count of a later event", len(testutil.CollectAll(t, c.Deliveries(t.Context(), tidings.DeliveryQuery{Event: later}))), 0)

		testutil.WaitUntil(t, "the suppression is done", func() bool {
			return testutil.RequireValue(c.Suppression(t.Context(), suppression.ID))(t).State == tidings.Done
		})
		testutil.RequireNoError(t, c.ReverseSuppression(t.Context(), suppression.ID))
		c.waitForAttempts(c.publishEvent(subjectEvent), 1)
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 1)
		testutil.AssertEqual(t, "state after the reversal", c.waitForAttempts(pending, 0).State, tidings.Failed)
	})
}

func TestMosaic_TenantDeleted_DropsPendingRetryWithoutError(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		c.receiver.SetStatus(http.StatusInternalServerError)
		dueAt := c.waitForAttempts(c.publishEvent(tidings.Event{}), 1).NextAttemptAt
		testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), c.Destination.Tenant))
		advanceClockTo(t, s, dueAt)
		newCustomer(t, s, "mosaic").deliverEvent()
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 1)
		testutil.AssertEqual(t, "log contains an error", strings.Contains(s.GetLog(), "level=ERROR"), false)
	})
}
