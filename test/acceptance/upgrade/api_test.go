package upgrade

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// assertExchanges sends each request, and compares its response with the recorded one, except for human-readable error text.
func (f *fixture) assertExchanges(t *testing.T, exchanges []exchange) {
	t.Helper()
	if len(exchanges) == 0 {
		t.Fatal("the recording has no exchanges")
	}
	for _, expected := range exchanges {
		var headers []string
		if expected.KeyName != "" {
			headers = append(headers, "Authorization: Bearer "+f.APIKeys[expected.KeyName])
		}
		if expected.IdempotencyKey != "" {
			headers = append(headers, "Idempotency-Key: "+expected.IdempotencyKey)
		}
		actual := f.server.SendRequest(expected.RequestLine, expected.RequestBody, headers...)
		testutil.AssertEqual(t, "status of "+expected.RequestLine, actual.Status, expected.Status)
		fixturetest.AssertContainsJSON(t, expected.RequestLine, actual.Body, string(expected.ResponseBody), "title", "detail", "error")
	}
}

// The reads include a request with each API key, and the continuation of a cursor of each list.
func TestUpgrade_Reads_ReturnRecordedResponses(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.assertExchanges(t, f.Reads)
		f.server.RestartServer()
		f.assertExchanges(t, f.Reads)
	})
}

func TestUpgrade_IdempotentRequests_ReturnFirstResponseWithoutSideEffects(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		f.assertExchanges(t, f.IdempotentRequests)
		receipt := testutil.RequireValue(f.client.Publish(t.Context(), tidings.Event{ID: "order-2", Type: "order.changed",
			Subjects: []string{"retained-subject"}, Data: []byte(`{"z": 1.10, "a":"<é\u0000>","n":9007199254740995}`)}))(t)
		testutil.AssertEqual(t, "receipt.Duplicate for a stored event id", receipt.Duplicate, true)
		f.assertExchanges(t, f.Reads)
	})
}

func TestUpgrade_FeedCursor_ContinuesWithNewEvents(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		servertest.PublishEvent(t, f.client, tidings.Event{ID: "new", Type: "user.seen"})
		response := f.server.SendRequest("GET /v1/feed?cursor="+f.FeedCursor, "", "Authorization: Bearer "+f.APIKeys["reader"])
		fixturetest.AssertContainsJSON(t, "feed page", response.Body, `{"data": [{"id": "new"}], "hasMore": false}`)
	})
}

func TestUpgrade_NoveltyValues_KeepTheirHistory(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		// The only earlier event with FR was erased.
		for country, label := range map[string]string{"NZ": tidings.NoveltyRepeat, "FR": tidings.NoveltyFirst} {
			id := servertest.PublishEvent(t, f.client, tidings.Event{Type: "user.seen", Novelty: map[string]string{"country": country}})
			response := f.server.SendRequest("GET /v1/events/"+id+"?tenant=acme", "")
			fixturetest.AssertContainsJSON(t, "event with country="+country, response.Body, fmt.Sprintf(`{"data": {"novelty": [{"label": %q}]}}`, label))
		}
	})
}

func TestUpgrade_Suppressions_ApplyToNewEvents(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		for subject, expectedCount := range map[string]int{"suppressed-subject": 0, "erased-subject": 0, "global-subject": 0, "reversed-subject": 1} {
			event := tidings.Event{Type: "order.changed", Subjects: []string{subject}, Data: []byte(`{}`)}
			receipt := testutil.RequireValue(f.client.Publish(t.Context(), event))(t)
			testutil.AssertEqual(t, "delivery count for "+subject, receipt.Deliveries, expectedCount)
		}
	})
}

func TestUpgrade_NewErasure_FindsStoredEvents(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		erasure := testutil.RequireValue(f.client.Suppress(t.Context(), tidings.NewSuppression{Subject: "retained-subject", Erase: true}))(t)
		testutil.WaitUntil(t, "the erasure is done", func() bool {
			erasure = testutil.RequireValue(f.client.Suppression(t.Context(), erasure.ID))(t)
			return erasure.State == tidings.Done
		})
		testutil.AssertEqual(t, "erased event count", erasure.Events, 3)
		testutil.AssertEqual(t, "status of an erased event", f.server.SendRequest("GET /v1/event-records/paid?tenant=acme", "").Status, http.StatusNotFound)
	})
}
