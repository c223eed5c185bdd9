package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestIdempotencyKey_EveryPostRoute_ReplaysFirstResponse(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		fixture := newTenantFixture(t, s, "acme")
		for _, example := range exampleRequests {
			if !example.usesMethod(http.MethodPost) {
				continue
			}
			// All routes can use the same key, because a key is scoped to the path.
			line, body := addTenantParameter(example.buildRequestLine(fixture), "acme"), fixture.expandPlaceholders(example.body)
			first := s.SendRequest(line, body, "Idempotency-Key: once")
			before := snapshotStoredState(t, s)
			repeated := s.SendRequest(line, body, `Idempotency-Key: "once"`)
			if first.Status/100 != 2 || repeated.Status != first.Status || repeated.Body != first.Body {
				t.Errorf("%s: first response=%d %s, repeated response=%d %s, expected the same 2xx response", example.route, first.Status, first.Body, repeated.Status, repeated.Body)
			}
			assertProblem(t, example.route, s.SendRequest(line, body+" ", "Idempotency-Key: once"), http.StatusUnprocessableEntity, tidings.CodeKeyReused, "Idempotency-Key")
			if after := snapshotStoredState(t, s); after != before {
				t.Errorf("repeating %s changed the stored state from\n%s\nto\n%s", example.route, before, after)
			}
		}
	})
}

func TestIdempotencyKey_SameKeyInDifferentTenants_IsIndependent(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for _, request := range []struct{ line, body string }{
			{"POST /v1/events?tenant=query-X", `{"id":"same","type":"a","data":{}}`},
			{"POST /v1/events", `{"tenant":"body-X","id":"same","type":"a","data":{}}`},
			{"POST /v1/events/batch", `{"events":[{"tenant":"batch-X","id":"same","type":"a","data":{}}]}`},
		} {
			for _, tenant := range []string{"1", "2"} {
				response := s.SendRequest(strings.Replace(request.line, "X", tenant, 1), strings.Replace(request.body, "X", tenant, 1), "Idempotency-Key: same")
				if response.Status != http.StatusAccepted {
					t.Errorf("%s: response=%s, expected status 202", request, response.Body)
				}
			}
		}
		if events := testutil.CollectAll(t, s.Client.EventRecords(t.Context(), tidings.EventQuery{})); len(events) != 6 {
			t.Errorf("eventCount=%d, expected 6 (one per tenant)", len(events))
		}
	})
}

func TestIdempotencyKey_ClockAdvances_ExpiresAfter24HoursOrWithDestination(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		ctx := tidings.WithIdempotencyKey(t.Context(), "key")
		publishEvent := func() string {
			return testutil.RequireValue(s.Client.For("acme").Publish(ctx, tidings.Event{Type: "a", Data: []byte(`{}`)}))(t).ID
		}
		url := st.NewReceiver(t).URL
		createDestination := func() tidings.Destination {
			return testutil.RequireValue(s.Client.For("acme").CreateDestination(ctx, tidings.NewDestination{URL: &url}))(t)
		}
		event, destination := publishEvent(), createDestination()
		s.AdvanceClock(23 * time.Hour)
		s.RestartServer()
		if publishEvent() != event {
			t.Error("the idempotency key expired within 23 hours")
		}
		s.AdvanceClock(2 * time.Hour)
		if publishEvent() == event {
			t.Error("the idempotency key had not expired after 25 hours")
		}
		if repeated := createDestination(); repeated.ID != destination.ID || repeated.SigningSecret != destination.SigningSecret {
			t.Error("the idempotency key expired while its destination existed")
		}
		testutil.RequireNoError(t, s.Client.For("acme").DeleteDestination(ctx, destination.ID))
		if createDestination().ID == destination.ID {
			t.Error("the idempotency key was still in effect after its destination was deleted")
		}
	})
}

func TestIdempotencyKey_RejectedRequest_LeavesKeyReusable(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "existing"})
		const line = "POST /v1/events?tenant=acme"
		assertProblem(t, "duplicate id", s.SendRequest(line, `{"id":"existing","type":"a","data":{}}`, "Idempotency-Key: k"), http.StatusConflict, tidings.CodeConflict, "id")
		if response := s.SendRequest(line, `{"type":"a","data":{}}`, "Idempotency-Key: k"); response.Status != http.StatusAccepted {
			t.Errorf("corrected request: response=%s, expected status 202", response.Body)
		}
		for _, key := range []string{"", `""`, strings.Repeat("k", 256)} {
			assertProblem(t, key, s.SendRequest(line, `{"type":"a","data":{}}`, "Idempotency-Key: "+key), http.StatusUnprocessableEntity, tidings.CodeInvalid, "Idempotency-Key")
		}
	})
}
