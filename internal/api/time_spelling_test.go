package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPublish_OccurredAtSpellings_StoresSameInstant(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		spellings := []string{"2026-01-02T15:04:05Z", "2026-01-02 15:04:05Z", "2026-01-02T17:04:05+0200", "2026-01-02 10:04:05-05", "Fri, 02 Jan 2026 15:04:05 GMT"}
		var events []string
		for _, spelling := range spellings {
			event := buildEventJSON(fmt.Sprintf(`"occurredAt":%q`, spelling))
			testutil.AssertEqual(t, spelling, s.SendRequest(publishLine, event).Status, http.StatusAccepted)
			events = append(events, event)
		}
		events = append(events, strings.Repeat(" ", 300<<10)+events[1]) // a large body is decoded with an item limit
		testutil.AssertEqual(t, "batch status", s.SendRequest(publishBatchLine, `{"events":[`+strings.Join(events, ",")+`]}`).Status, http.StatusAccepted)

		stored := testutil.CollectAll(t, s.Client.For("new").EventRecords(t.Context(), tidings.EventQuery{}))
		testutil.AssertEqual(t, "event count", len(stored), len(spellings)+len(events))
		for _, event := range stored {
			testutil.AssertEqual(t, "occurredAt", event.OccurredAt.UTC(), time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC))
		}
		assertProblem(t, "no offset", s.SendRequest(publishLine, buildEventJSON(`"occurredAt":"2026-01-02 15:04:05"`)), http.StatusUnprocessableEntity, codeInvalid, "occurredAt")
		assertProblem(t, "item limit", s.SendRequest(publishBatchLine, `{"events":[`+events[1]+strings.Repeat(`,{}`, 200_000)), http.StatusUnprocessableEntity, codeInvalid, "events")
	})
}

func TestQuery_TimeSpellings_ApplyOffset(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithStartTime(time.Date(2026, 1, 2, 15, 0, 0, 0, time.UTC)))
	st.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "evt_1"})
	for value, isEventExpected := range map[string]bool{
		url.QueryEscape("2026-01-02 16:00:00+0200"): true,
		url.QueryEscape("2026-01-02 16:00:00Z"):     false,
		"2026-01-02T16:00:00+02:00":                 true, // the + is not percent-encoded
		"2026-01-02%2016:00:00+02":                  true,
		"2026-01-02+14:00:00-0200":                  false,
	} {
		for _, line := range []string{"GET /v1/events?tenant=acme&since=", "GET /v1/feed?tenant=acme&from="} {
			if response := s.SendRequest(line+value, ""); response.Status != http.StatusOK || strings.Contains(response.Body, "evt_1") != isEventExpected {
				t.Errorf("%s%s: response=%s, expected status 200 and isEventExpected=%t", line, value, response.Body, isEventExpected)
			}
		}
	}
}
