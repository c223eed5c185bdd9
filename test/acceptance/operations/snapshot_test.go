package operations

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	nonCanonicalData  = `{"z": 1.10, "a":"<é\u0000>","n":9007199254740995}`
	publishBody       = `{"type":"order.placed","orderingKey":"o-1","data":{}}`
	idempotencyHeader = "Idempotency-Key: first-order"
)

// A stateSnapshot holds the credentials, cursors and responses that must stay valid after a copy, restore, key rotation or upgrade.
// The JSON names are those of the fixture file.
type stateSnapshot struct {
	RecordedAt        time.Time `json:"MadeAt"`
	SigningSecret     string    `json:"Secret"`
	ReaderKey         string    `json:"ReaderKey"`
	FeedCursor        string    `json:"Cursor"`
	IdempotentEventID string    `json:"RepeatedEvent"`
	ConditionID       string    `json:"Condition"`
	// Responses maps the request line of a GET request to its response body.
	Responses map[string]jsontext.Value `json:"Answers"`
}

// populateServer creates rows in every table. The destination "held" is paused, with three deliveries pending.
func populateServer(t *testing.T, s *st.Server) stateSnapshot {
	ctx, acme := t.Context(), s.Client.For("acme")
	var snapshot stateSnapshot
	receiver := st.NewReceiver(t)
	receiver.SetHandler(func(w http.ResponseWriter, r st.Request) {
		if r.Target == "/broken" {
			http.Error(w, "caf\xc3\xa9 \xff\x00", http.StatusInternalServerError)
		}
	})
	createDestination := func(id string, eventTypes []string, change tidings.DestinationChange) tidings.Destination {
		change.URL, change.EventTypes = new(receiver.URL+"/"+id), &eventTypes
		return testutil.RequireValue(acme.CreateDestination(ctx, tidings.NewDestination{ID: id, DestinationChange: change}))(t)
	}
	createDestination("working", []string{"invoice.paid", "exposure.*"}, tidings.DestinationChange{Description: new("Zoë's\\ \"shop\"")})
	createDestination("broken", []string{"invoice.paid"}, tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{}}})
	snapshot.SigningSecret = createDestination("held", []string{"order.*"}, tidings.DestinationChange{State: new(tidings.Paused), Ordered: new(true),
		Headers: &map[string]string{"X-Token": "sealed-header"}}).SigningSecret
	snapshot.ReaderKey = testutil.RequireValue(acme.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleReader}))(t).Key

	st.PublishEvent(t, acme, tidings.Event{ID: "paid", Type: "invoice.paid", Subjects: []string{"kept"}, Novelty: map[string]string{"country": "NZ"}})
	st.PublishEvent(t, acme, tidings.Event{ID: "erased", Type: "user.seen", Subjects: []string{"forgotten"}})
	opened := testutil.RequireValue(acme.Report(ctx, "exposure", "k", tidings.Report{Data: []byte(`{"customer_address_ref":"a","evidence_ref":"e"}`)}))(t)
	snapshot.ConditionID = opened.ID
	st.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: *opened.EventID, State: tidings.Succeeded}, 1)
	succeeded := st.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: "paid", State: tidings.Succeeded}, 1)
	failed := st.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: "paid", State: tidings.Failed}, 1)

	snapshot.FeedCursor = testutil.RequireValue(acme.Feed(ctx, tidings.FeedQuery{}))(t).NextCursor
	snapshot.IdempotentEventID = publishWithIdempotencyKey(t, s)
	st.PublishEvent(t, acme, tidings.Event{ID: "odd", Type: "order.changed", Data: []byte(nonCanonicalData), Subjects: []string{"kept"}})
	st.PublishEvent(t, acme, tidings.Event{ID: "large", Type: "order.changed", Data: []byte(`{"a":"` + strings.Repeat("x", 20_000) + `"}`)})

	erasure := testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "forgotten", Erase: true}))(t)
	replay := testutil.RequireValue(acme.StartReplay(ctx, tidings.ReplayRange{Since: time.Now().Add(-time.Hour), DryRun: true}))(t)
	testutil.WaitUntil(t, "the erasure and the replay are done", func() bool {
		return testutil.RequireValue(acme.Suppression(ctx, erasure.ID))(t).State == tidings.Done && testutil.RequireValue(acme.Replay(ctx, replay.ID))(t).State == tidings.Done
	})

	snapshot.Responses = recordResponses(t, s, "tenants/acme?", "keys?", "destinations?", "feed?", "events/paid?", "event-records?", "deliveries?",
		"deliveries/"+succeeded.ID+"?", "deliveries/"+failed.ID+"?", "condition-records?kind=exposure&", "suppressions?", "replays?")
	snapshot.RecordedAt = s.Store.GetTime()
	return snapshot
}

// recordResponses reads each of paths for the tenant acme. A path ends in "?" or "&".
func recordResponses(t *testing.T, s *st.Server, paths ...string) map[string]jsontext.Value {
	bodies := map[string]jsontext.Value{}
	for _, path := range paths {
		requestLine := "GET /v1/" + path + "tenant=acme"
		response := s.SendRequest(requestLine, "")
		if response.Status != http.StatusOK {
			t.Fatalf("%s: response=%v, expected status 200", requestLine, response)
		}
		bodies[requestLine] = []byte(response.Body)
	}
	return bodies
}

func publishWithIdempotencyKey(t *testing.T, s *st.Server) string {
	var response struct {
		Data tidings.Receipt `json:"data"`
	}
	testutil.RequireNoError(t, json.Unmarshal([]byte(s.SendRequest("POST /v1/events?tenant=acme", publishBody, idempotencyHeader).Body), &response))
	return response.Data.ID
}

// assertPreserved verifies that s has all of the recorded state. It publishes events and modifies destinations.
func (expected stateSnapshot) assertPreserved(t *testing.T, s *st.Server) {
	t.Helper()
	for requestLine, body := range expected.Responses {
		// Cursors advance past account alerts, which are emitted asynchronously.
		fixturetest.AssertContainsJSON(t, requestLine, s.SendRequest(requestLine, "").Body, string(body), "nextCursor", "feedCursor")
	}
	ctx, acme := t.Context(), s.Client.For("acme")
	if actual := publishWithIdempotencyKey(t, s); actual == "" || actual != expected.IdempotentEventID {
		t.Errorf("event id of the repeated request=%q, expected %q", actual, expected.IdempotentEventID)
	}
	st.PublishEvent(t, acme, tidings.Event{ID: "hidden", Type: "user.seen", Subjects: []string{"forgotten"}})
	st.PublishEvent(t, acme, tidings.Event{ID: "new", Type: "order.changed"})
	ids := []string{expected.IdempotentEventID, "odd", "large", "new"}
	if actual := readFeedIDs(t, s.NewClientWithKey(expected.ReaderKey), expected.FeedCursor); !slices.Equal(actual, ids) {
		t.Errorf("feed with the recorded key and cursor=%v, expected %v", actual, ids)
	}

	receiver := st.NewReceiver(t)
	testutil.RequireValue(acme.ChangeDestination(ctx, "held", tidings.DestinationChange{URL: &receiver.URL, State: new(tidings.Active)}))(t)
	for _, id := range ids {
		r := receiver.WaitForRequest()
		if r.Header.Get("Webhook-Id") != id || r.Header.Get("X-Token") != "sealed-header" || !r.IsSignedWith(expected.SigningSecret) {
			t.Errorf("expected event %s with X-Token and a signature by the recorded secret, actual headers: %v", id, r.Header)
		}
		if id == "odd" && !strings.Contains(string(r.Body), nonCanonicalData) {
			t.Errorf("body=%s, expected it to contain %s", r.Body, nonCanonicalData)
		}
	}

	testutil.RequireValue(acme.ChangeDestination(ctx, "working", tidings.DestinationChange{URL: &receiver.URL, EventTypes: &[]string{"none"}}))(t)
	closed := testutil.RequireValue(acme.CloseCondition(ctx, "exposure", "k", tidings.Closing{}))(t)
	if closed.ID != expected.ConditionID || !strings.Contains(string(receiver.WaitForRequest().Body), "exposure.revoked") {
		t.Errorf("the closing event of condition %s was not delivered to the recipient of its opening event", expected.ConditionID)
	}
}

func readFeedIDs(t *testing.T, client *tidings.Client, cursor string) (ids []string) {
	t.Helper()
	for hasMore := true; hasMore; {
		page := testutil.RequireValue(client.Feed(t.Context(), tidings.FeedQuery{Cursor: cursor, Limit: 1000}))(t)
		for _, event := range page.Data {
			var envelope struct {
				ID string `json:"id"`
			}
			testutil.RequireNoError(t, json.Unmarshal(event, &envelope))
			ids = append(ids, envelope.ID)
		}
		cursor, hasMore = page.NextCursor, page.HasMore
	}
	return ids
}
