package contracts

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestForeshock_Retries_HaveDistinctDeliveryIDs(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "foreshock")
		c.receiver.SetStatus(http.StatusServiceUnavailable)
		occurredAt := time.Now().UTC().Truncate(time.Second)
		id := c.publishEvent(tidings.Event{Type: "exposure.match", OccurredAt: occurredAt, Data: []byte(`{"stage":"QUEUED","event_type":"exposure.match"}`)})
		body := fmt.Sprintf(`{"event_id":%q,"event_type":"exposure.match","occurred_at":%q,"stage":"QUEUED"}`, id, occurredAt.Format(time.RFC3339))
		requestIDs := map[string]bool{}
		for attemptNumber := 1; attemptNumber <= 3; attemptNumber++ {
			r, delivery := c.assertSigned(c.receiver.WaitForRequest()), c.waitForAttempts(id, attemptNumber)
			attempt := delivery.Attempts[attemptNumber-1]
			signedAt, _ := parseSignatureHeader(r.Header.Get("Foreshock-Signature"))
			testutil.AssertEqual(t, "body", string(r.Body), body)
			testutil.AssertEqual(t, "headers", formatHeaderNames(r), "accept content-type foreshock-delivery-id foreshock-event-type foreshock-signature "+
				"foreshock-signature-timestamp foreshock-webhook-attempt user-agent")
			testutil.AssertEqual(t, "signed timestamp", signedAt, strconv.FormatInt(attempt.StartedAt.Unix(), 10))
			testutil.AssertEqual(t, "timestamp", r.Header.Get("Foreshock-Signature-Timestamp"), signedAt)
			testutil.AssertEqual(t, "type", r.Header.Get("Foreshock-Event-Type"), "exposure.match")
			testutil.AssertEqual(t, "attempt", r.Header.Get("Foreshock-Webhook-Attempt"), strconv.Itoa(attemptNumber))
			testutil.AssertEqual(t, "requestId of the attempt", attempt.RequestID, r.Header.Get("Foreshock-Delivery-Id"))
			requestIDs[attempt.RequestID] = true
			advanceClockTo(t, s, delivery.NextAttemptAt)
		}
		testutil.AssertEqual(t, "distinct delivery ids", len(requestIDs), 3)
	})
}

func TestForeshock_PersistentFailure_BacksOffFor24HoursThenAlerts(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "foreshock")
	_, alertReceiver := st.CreateReceiverDestination(t, c.Client, tidings.DestinationChange{EventTypes: &[]string{"tidings.dead_letters.*"}})
	c.receiver.SetStatus(http.StatusInternalServerError)
	deadline := time.Now().Add(time.Hour).Truncate(time.Second)
	id := c.publishEvent(tidings.Event{OccurredAt: deadline.Add(-24 * time.Hour)})

	delivery, hasJitter := c.waitForAttempts(id, 1), false
	for minDelay := 5 * time.Second; !delivery.NextAttemptAt.Equal(deadline); minDelay *= 2 {
		if actual := getRetryDelay(delivery); actual < minDelay || actual > minDelay*5/4+time.Second || delivery.NextAttemptAt.After(deadline) {
			t.Fatalf("after attempt %d: retry delay=%s, expected %s plus up to 25%% jitter, ending before the deadline", delivery.AttemptCount, actual, minDelay)
		}
		hasJitter = hasJitter || getRetryDelay(delivery) > minDelay+time.Second
		advanceClockTo(t, s, delivery.NextAttemptAt)
		delivery = c.waitForAttempts(id, delivery.AttemptCount+1)
	}
	testutil.AssertEqual(t, "some delay has jitter", hasJitter, true)
	advanceClockTo(t, s, deadline)
	deadLetter := c.waitForFailure(id)
	testutil.AssertEqual(t, "reason", deadLetter.Reason, tidings.RetriesExhausted)
	testutil.AssertEqual(t, "attempt count", deadLetter.AttemptCount, delivery.AttemptCount+1)
	testutil.AssertEqual(t, "alert", getJSONString(t, alertReceiver.WaitForRequest().Body, "event_type"), "tidings.dead_letters.firing")

	c.receiver.SetStatus(http.StatusNoContent)
	testutil.RequireValue(c.ReplayDelivery(t.Context(), deadLetter.ID))(t)
	testutil.AssertEqual(t, "state after a replay", c.waitForAttempts(id, deadLetter.AttemptCount+1).State, tidings.Succeeded)
	replayed := c.assertSigned(c.receiver.ListRequests()[deadLetter.AttemptCount])
	testutil.AssertEqual(t, "event id of the replay", getJSONString(t, replayed.Body, "event_id"), id)
}

func TestForeshock_EventOlderThanRetryWindow_IsAttemptedOnce(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "foreshock")
	c.receiver.SetStatus(http.StatusInternalServerError)
	testutil.AssertEqual(t, "attempt count", c.waitForFailure(c.publishEvent(tidings.Event{OccurredAt: time.Now().Add(-25 * time.Hour)})).AttemptCount, 1)
}

func TestForeshock_ConditionEvents_AreIdenticalInWebhooksAndFeed(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "foreshock")
		var bodies []string
		assertNextEvent := func(eventType, field, value string) []byte {
			t.Helper()
			body := c.assertSigned(c.receiver.WaitForRequest()).Body
			testutil.AssertEqual(t, "event", getJSONString(t, body, "event_type")+" "+getJSONString(t, body, field), eventType+" "+value)
			bodies = append(bodies, string(body))
			return body
		}
		reportMatch := func(stage, severity string) {
			testutil.RequireValue(c.Report(t.Context(), "exposure", "m1", tidings.Report{Data: fmt.Appendf(nil,
				`{"customer_address_ref":"a1","evidence_ref":"e1","stage":%q,"severity":%q}`, stage, severity)}))(t)
		}
		for _, stage := range []string{"REVOKED", "EXPIRED", "STALE"} {
			reportMatch("QUEUED", "low")
			assertNextEvent("exposure.match", "stage", "QUEUED")
			reportMatch("QUEUED", "low")
			reportMatch("EXECUTED", "low")
			assertNextEvent("exposure.match", "stage", "EXECUTED")
			reportMatch("EXECUTED", "high")
			assertNextEvent("exposure.match", "severity", "high")
			testutil.RequireValue(c.CloseCondition(t.Context(), "exposure", "m1", tidings.Closing{Data: fmt.Appendf(nil, `{"stage":%q}`, stage)}))(t)
			revoked := assertNextEvent("exposure.revoked", "stage", stage)
			testutil.AssertEqual(t, "references", getJSONString(t, revoked, "customer_address_ref")+" "+getJSONString(t, revoked, "evidence_ref"), "a1 e1")
		}
		for _, status := range []string{"unobservable", "lagging", "unverified"} {
			testutil.RequireValue(c.Report(t.Context(), "coverage", "authority", tidings.Report{Data: fmt.Appendf(nil, `{"status":%q}`, status)}))(t)
			assertNextEvent("coverage.health_changed", "status", status)
		}
		testutil.RequireValue(c.CloseCondition(t.Context(), "coverage", "authority", tidings.Closing{}))(t)
		assertNextEvent("coverage.health_changed", "status", "observable")

		if feed := s.SendRequest("GET /v1/exposure?tenant=foreshock", "").Body; !strings.Contains(feed, `"data":[`+strings.Join(bodies, ",")+`]`) {
			t.Errorf("feed=%s, expected the webhook bodies %s", feed, bodies)
		}
	})
}
