package options

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

var orderEvents = []tidings.Event{
	{ID: "a", Data: []byte(`{"id":9007199254740995,"total":100.0,"customer":{"country":"DE"},"items":[{"sku":"TEST-1"}]}`)},
	{ID: "b", Data: []byte(`{"id":9007199254740996,"total":1000,"customer":{"country":"FR"},"coupon":null}`)},
	{ID: "c", Data: []byte(`{"total":"500","customer":{"country":"US"},"coupon":"X","labels":{"app.kind":"web"}}`)},
}

// expectedIDsByFilter maps a filter to the ids of the orderEvents that match it.
var expectedIDsByFilter = map[string]string{
	`{"path":"id","equal":9007199254740996}`:                                     "b",
	`{"not":{"path":"id","equal":9007199254740996}}`:                             "a c",
	`{"path":"customer.country","in":["DE","FR"]}`:                               "a b",
	`{"path":"total","gte":100,"lt":1000}`:                                       "a",
	`{"path":"items.0.sku","prefix":"TEST-"}`:                                    "a",
	`{"path":"coupon","exists":true}`:                                            "b c",
	`{"path":"coupon","exists":false}`:                                           "a",
	`{"path":"coupon","equal":null}`:                                             "b",
	`{"path":"coupon","in":[null,"X"]}`:                                          "b c",
	`{"path":"labels.app\\.kind","equal":"web"}`:                                 "c",
	`{"all":[{"path":"total","gt":0},{"path":"coupon","exists":true}]}`:          "b",
	`{"any":[{"path":"total","lte":1e2},{"path":"customer.country","gte":"U"}]}`: "a c",
}

func TestFilter_EachOperator_RoutesMatchingEvents(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		receivers := map[string]*st.Receiver{}
		for filter := range expectedIDsByFilter {
			receivers[filter] = st.NewReceiver(t)
			createDestination(t, s, fmt.Sprint(len(receivers)), receivers[filter].URL, `"filter":`+filter)
		}
		s.RestartServer()
		client := s.Client.For("acme")
		_, unfiltered := st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
		publishOrders(t, client)
		st.WaitForEmptyQueue(t, client)
		listResponseBody := s.SendRequest("GET /v1/destinations", "").Body
		for filter, expected := range expectedIDsByFilter {
			testutil.AssertEqual(t, filter, joinSorted(listEventIDs(receivers[filter].ListRequests())), expected)
			testutil.AssertEqual(t, filter+" is returned unchanged", strings.Contains(listResponseBody, `"filter":`+filter), true)
		}
		testutil.AssertEqual(t, "no filter", joinSorted(listEventIDs(unfiltered.ListRequests())), "a b c")
	})
}

func publishOrders(t *testing.T, client *tidings.Client) {
	t.Helper()
	for _, order := range orderEvents {
		st.PublishEvent(t, client, order)
	}
}

func joinSorted(ids []string) string { return strings.Join(slices.Sorted(slices.Values(ids)), " ") }

func TestFilter_DryRunAndReplay_MatchSameEventsAsRouting(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	client, receivers := s.Client.For("acme"), map[string]*st.Receiver{}
	publishOrders(t, client)
	for filter, expected := range expectedIDsByFilter {
		var events []string
		for _, id := range []string{"c", "b", "a"} {
			events = append(events, fmt.Sprintf(`{"id":%q,"type":"order.created","matches":%v}`, id, strings.Contains(expected, id)))
		}
		testutil.AssertEqual(t, filter, strings.TrimSpace(s.SendRequest("POST /v1/destinations/dry-run?tenant=acme", `{"eventTypes":["order.*"],"filter":`+filter+`}`).Body),
			fmt.Sprintf(`{"data":{"matched":%d,"events":[%s]}}`, len(strings.Fields(expected)), strings.Join(events, ",")))
		receivers[filter] = st.NewReceiver(t)
		createDestination(t, s, fmt.Sprint(len(receivers)), receivers[filter].URL, `"filter":`+filter)
	}
	replay := testutil.RequireValue(client.StartReplay(t.Context(), tidings.ReplayRange{Since: time.Now().Add(-time.Hour), Include: tidings.IncludeMissing}))(t)
	testutil.WaitUntil(t, "the replay is done", func() bool {
		return testutil.RequireValue(client.Replay(t.Context(), replay.ID))(t).State == tidings.Done
	})
	st.WaitForEmptyQueue(t, client)
	for filter, expected := range expectedIDsByFilter {
		testutil.AssertEqual(t, filter, joinSorted(listEventIDs(receivers[filter].ListRequests())), expected)
	}
}

func TestFilter_Changed_AppliesOnEveryNode(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodeClients := startNodeClients(s)
		createDestination(t, s, "d", st.NewReceiver(t).URL, `"eventTypes":["order.*"]`)
		for _, step := range []struct {
			filter                string
			expectedDeliveryCount int
		}{{`{"path":"n","equal":1}`, 1}, {`{"path":"n","equal":2}`, 0}, {`null`, 1}, {`{"path":"n","gt":1}`, 0}, {`{}`, 1}} {
			requirePatchSucceeds(t, s, `{"filter":`+step.filter+`}`)
			for _, client := range nodeClients {
				for eventType, expected := range map[string]int{"order.paid": step.expectedDeliveryCount, "order": 0} {
					receipt := testutil.RequireValue(client.Publish(t.Context(), tidings.Event{Type: eventType, Data: []byte(`{"n":1}`)}))(t)
					testutil.AssertEqual(t, eventType+" with filter "+step.filter, receipt.Deliveries, expected)
				}
			}
		}
	})
}

func TestFilter_Invalid_IsRejectedWithFieldPath(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	createDestination(t, s, "d", st.NewReceiver(t).URL, `"filter":null`)
	const validFilter = `{"path":"a","equal":1}`
	for filter, field := range map[string]string{
		`{"all":[` + validFilter + `,{"path":"a","gt":true}]}`: "filter.all[1].gt",
		`{"any":[]}`:              "filter.any",
		`{"not":{}}`:              "filter.not",
		`{"path":"a"}`:            "filter",
		`{"path":"a","equals":1}`: "filter.equals",
		`{"any":[` + strings.Repeat(validFilter+",", 63) + validFilter + `]}`: "filter.any[63]",
		strings.Repeat(`{"not":`, 50) + validFilter + strings.Repeat("}", 50): "filter" + strings.Repeat(".not", 8),
		`{"path":"a","in":[` + strings.Repeat("1,", 1000) + `1]}`:             "filter.in",
		`{"path":"a","equal":"` + strings.Repeat("x", 64<<10) + `"}`:          "filter",
	} {
		assertProblem(t, patchDestination(s, "d", `{"filter":`+filter+`}`), http.StatusUnprocessableEntity, field)
		assertProblem(t, s.SendRequest("POST /v1/destinations/dry-run?tenant=acme", `{"filter":`+filter+`}`), http.StatusUnprocessableEntity, field)
	}
}

// BenchmarkPublishLargeEvent measures the cost that filters add to the group commit. No filter matches.
func BenchmarkPublishLargeEvent(b *testing.B) {
	event := tidings.Event{Type: "large", Data: []byte(`{"items":[` + strings.Repeat(`{"n":1},`, 131_000) + `0],"last":0}`)}
	for _, filterCount := range []int{0, 1, 100} {
		b.Run(fmt.Sprint(filterCount, " filters"), func(b *testing.B) {
			client := st.StartServer(b).Client.For("acme")
			for i := range filterCount {
				st.CreateReceiverDestination(b, client, tidings.DestinationChange{Filter: &tidings.Filter{Path: "last", Equal: fmt.Append(nil, i+1)}})
			}
			for b.Loop() {
				st.PublishEvent(b, client, event)
			}
		})
	}
}
