package search_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const selectingCatalog = `
profiles:
  selecting:
    extends: standard
    event: {id: $id, type: $type, order: $data.order, city: $data.site.city}
    omit: [margin, site.token]
`

func TestSearch_EachDatabase(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for tenant, test := range map[string]func(*testing.T, *st.Server, string){
			"text_matches_any_spelling":          checkSpellings,
			"filters_apply_to_deliveries":        checkDeliveryFilters,
			"suppressed_events_never_match":      checkSuppressedEvents,
			"withheld_members_never_match":       checkWithheldMembers,
			"request_is_bounded_and_cancellable": checkBounds,
			"export_has_every_matching_row":      checkExport,
			"response_headers_are_masked":        checkResponseHeaders,
		} {
			t.Run(tenant, func(t *testing.T) { test(t, s, tenant) })
		}
	}, st.WithCatalog(t, selectingCatalog))
}

func checkSpellings(t *testing.T, s *st.Server, tenant string) {
	client := s.Client.For(tenant)
	publishData(t, s.Client.For("other"), "other", `{"name":"Zoë"}`)
	publishData(t, client, "plain", `{"name":"Zoë"}`)
	publishData(t, client, "escaped", `{"name":"Zo\u00eb"}`)
	publishData(t, client, "encrypted", `{"name":"ZOË"}`, "subject")
	publishData(t, client, "large", fmt.Sprintf(`{"pad":"%40000s","name":"Zoë"}`, ""), "subject")
	publishData(t, client, "large-without-match", fmt.Sprintf(`{"pad":"%40000s"}`, ""))
	st.PublishEvent(t, client, tidings.Event{ID: "paid", Type: "order.paid", Classification: tidings.Baseline, Data: []byte(`{"name":"Zoë"}`)})

	for _, limit := range []int{0, 1, 2} {
		assertEventIDs(t, client, tidings.EventQuery{Text: " zoë ", Limit: limit}, "paid large encrypted escaped plain")
	}
	assertEventIDs(t, s.Client, tidings.EventQuery{Text: `Zo\u00EB`}, "paid large encrypted escaped plain other")
	assertEventIDs(t, client, tidings.EventQuery{Text: "zoë", Type: "order.paid"}, "paid")
	assertEventIDs(t, client, tidings.EventQuery{Text: "zoë", Classification: tidings.Baseline}, "paid")
	assertEventIDs(t, client, tidings.EventQuery{Text: "%"}, "")
	escaped := testutil.RequireValue(client.EventRecord(t.Context(), "escaped"))(t)
	records := testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{Text: "ZOË", Since: escaped.AcceptedAt, Type: escaped.Type}))
	testutil.AssertEqual(t, "record count since the second event", len(records), 3)
	testutil.AssertEqual(t, "preview", *records[2].Preview, tidings.Preview{Before: `{"name":"`, Match: "Zoë", After: `"}`})
	testutil.AssertEqual(t, "public event count", len(testutil.CollectAll(t, client.Events(t.Context(), tidings.EventQuery{Text: "zoë"}))), 5)
	testutil.AssertEqual(t, "status for a long q", s.SendRequest("GET /v1/events?q="+strings.Repeat("x", 257), "").Status, http.StatusUnprocessableEntity)
}

func checkDeliveryFilters(t *testing.T, s *st.Server, tenant string) {
	client := s.Client.For(tenant)
	succeeding, _ := st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	_, receiver := st.CreateReceiverDestination(t, client, tidings.DestinationChange{Retry: st.NewRetrySchedule()})
	receiver.SetStatus(http.StatusInternalServerError)
	publishData(t, client, "a", `{"order":1234}`)
	publishData(t, client, "b", `{"order":99}`)
	publishData(t, client, "c", `{"order":1234}`)
	st.WaitForEmptyQueue(t, client)

	for _, limit := range []int{0, 1, 3} {
		assertDeliveryEventIDs(t, client, tidings.DeliveryQuery{Text: "1234", Limit: limit}, "c c a a")
	}
	for _, query := range []tidings.DeliveryQuery{{State: tidings.Failed}, {State: tidings.Succeeded}, {Reason: tidings.RetriesExhausted}, {Destination: succeeding.ID}} {
		query.Text = "1234"
		assertDeliveryEventIDs(t, client, query, "c a")
	}
	assertDeliveryEventIDs(t, client, tidings.DeliveryQuery{Text: "1234", State: tidings.Pending}, "")
	assertDeliveryEventIDs(t, client, tidings.DeliveryQuery{Text: "1234", Event: "a"}, "a a")
	assertDeliveryEventIDs(t, client, tidings.DeliveryQuery{Text: "1234", Event: "b"}, "")
	delivery := testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{Event: "b", Preview: true}))[0]
	testutil.AssertEqual(t, "preview without q", *delivery.Preview, tidings.Preview{After: `{"order":99}`})
}

func checkSuppressedEvents(t *testing.T, s *st.Server, tenant string) {
	client := s.Client.For(tenant)
	st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	for _, id := range []string{"suppressed", "erased", "visible"} {
		publishData(t, client, id, `{"email":"ann@example.com"}`, id)
	}
	st.WaitForEmptyQueue(t, client)
	assertEventIDs(t, client, tidings.EventQuery{Text: "ann@"}, "visible erased suppressed")
	suppressSubject(t, client, tidings.NewSuppression{Subject: "suppressed"})
	suppressSubject(t, client, tidings.NewSuppression{Subject: "erased", Erase: true})
	publishData(t, client, "withheld", `{"email":"ann@example.com"}`, "suppressed")

	for _, caller := range []*tidings.Client{client, newCustomerClient(t, s, tenant)} {
		assertEventIDs(t, caller, tidings.EventQuery{Text: "ann@"}, "visible")
		assertDeliveryEventIDs(t, caller, tidings.DeliveryQuery{Text: "ann@"}, "visible")
		testutil.AssertEqual(t, "exported event count", strings.Count(exportEvents(t, caller, tidings.EventExport{}), "\n"), 1)
		for _, delivery := range testutil.CollectAll(t, caller.Deliveries(t.Context(), tidings.DeliveryQuery{Preview: true})) {
			testutil.AssertEqual(t, delivery.EventID+" has a preview", delivery.Preview != nil, delivery.EventID == "visible")
		}
	}
}

func checkWithheldMembers(t *testing.T, s *st.Server, tenant string) {
	testutil.RequireValue(s.Client.SetTenant(t.Context(), tenant, tidings.TenantChange{Profile: new("selecting")}))(t)
	client, customer := s.Client.For(tenant), newCustomerClient(t, s, tenant)
	st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	publishData(t, client, "a", `{"margin":"private-1","order":1234,"site":{"token":"private-2","city":"Oslo"}}`)

	for _, text := range []string{"private-1", "private-2", "margin"} {
		assertEventIDs(t, client, tidings.EventQuery{Text: text}, "a")
		assertEventIDs(t, customer, tidings.EventQuery{Text: text}, "")
		assertDeliveryEventIDs(t, customer, tidings.DeliveryQuery{Text: text}, "")
	}
	delivery := testutil.CollectAll(t, customer.Deliveries(t.Context(), tidings.DeliveryQuery{Text: "1234"}))[0]
	testutil.AssertEqual(t, "preview", *delivery.Preview, tidings.Preview{Before: `{"order":`, Match: "1234", After: `,"site":{"city":"Oslo"}}`})
	if content := exportEvents(t, customer, tidings.EventExport{}); strings.Contains(content, "private") || !strings.Contains(content, "Oslo") {
		t.Errorf("export=%s, expected only the members that the profile sends", content)
	}
}

func checkBounds(t *testing.T, s *st.Server, tenant string) {
	client := s.Client.For(tenant)
	publishOrders(t, client, store.SearchStepSize+2, 0, tidings.Event{})
	var page tidings.Page[tidings.EventRecord]
	testutil.RequireNoError(t, json.Unmarshal([]byte(s.SendRequest("GET /v1/event-records?limit=1&q=ORD-000001&tenant="+tenant, "").Body), &page))
	oldestSearched := testutil.RequireValue(client.EventRecord(t.Context(), "2"))(t)
	if len(page.Data) != 0 || !page.HasMore || !page.SearchedBackTo.Equal(oldestSearched.AcceptedAt) {
		t.Errorf("first page=%+v, expected an empty page that ends at %s", page, oldestSearched.AcceptedAt)
	}
	// These events are on either side of the end of the first step.
	for _, id := range []string{"1", "2"} {
		assertEventIDs(t, client, tidings.EventQuery{Text: "ORD-00000" + id, Limit: 1}, id)
		assertEventIDs(t, client, tidings.EventQuery{Text: "ORD-00000" + id, Type: "order.created"}, id)
	}
	testutil.AssertEqual(t, "exported row count", strings.Count(exportEvents(t, client, tidings.EventExport{Text: "ORD-"}), "\n"), store.SearchStepSize+2)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Service.ListEventRecords(ctx, auth.NewSystemCaller(""), tidings.EventQuery{Text: "absent"}); !errors.Is(err, context.Canceled) {
		t.Errorf("error=%v, expected context.Canceled", err)
	}
}
