package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestLists_EqualTimestamps_ReturnEachRowOnce(t *testing.T) {
	// With a fixed clock, every row has the same timestamp.
	fixedTime := time.Now()
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		for range 3 {
			CreateReceiverDestination(t, acme, pausedSettings)
		}
		ids := publishCopies(t, acme, 25, tidings.Event{ID: "e", OccurredAt: fixedTime})
		paging := tidings.Paging{Limit: 10}
		assertFeed(t, acme, tidings.FeedQuery{Paging: paging}, ids...)
		slices.Reverse(ids)
		for _, timeRange := range [][2]time.Time{{}, {fixedTime.Add(-time.Hour), fixedTime.Add(time.Hour)}} {
			events := testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{Paging: paging, Since: timeRange[0], Until: timeRange[1]}))
			assertIDs(t, "events", parseEventIDs(events), ids...)
			for _, state := range []tidings.DeliveryState{"", tidings.Pending} {
				list := listDeliveries(t, acme, tidings.DeliveryQuery{Paging: paging, State: state, Since: timeRange[0], Until: timeRange[1]})
				if distinctCount := len(slices.Compact(slices.Sorted(slices.Values(getDeliveryIDs(list))))); len(list) != 75 || distinctCount != 75 {
					t.Errorf("%d deliveries, %d distinct; expected 75", len(list), distinctCount)
				}
			}
		}
	}, withFixedClock(fixedTime))
}

func withFixedClock(fixedTime time.Time) Option {
	return func(acceptedAtC *server.Config) { acceptedAtC.Now = func() time.Time { return fixedTime } }
}

func getDeliveryIDs(list []tidings.Delivery) (ids []string) {
	for _, d := range list {
		ids = append(ids, d.ID)
	}
	return ids
}

func TestLists_SinceAndUntil_FilterByAcceptanceTime(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		CreateReceiverDestination(t, acme, pausedSettings)
		for _, id := range []string{"a", "b", "c"} {
			PublishEvent(t, acme, tidings.Event{ID: id, OccurredAt: distantPast})
		}
		acceptedAtB, acceptedAtC := testutil.RequireValue(acme.EventRecord(t.Context(), "b"))(t).AcceptedAt, testutil.RequireValue(acme.EventRecord(t.Context(), "c"))(t).AcceptedAt
		assertIDs(t, "events", parseEventIDs(testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{Since: acceptedAtB, Until: acceptedAtC}))), "b")
		assertIDs(t, "deliveries", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{Since: acceptedAtB, Until: acceptedAtC})), "b")
		assertFeed(t, acme, tidings.FeedQuery{From: acceptedAtB.Format(time.RFC3339Nano)}, "b", "c")
	})
}

func getEventIDs(list []tidings.Delivery) (ids []string) {
	for _, d := range list {
		ids = append(ids, d.EventID)
	}
	return ids
}

// populateSparseDeliveries gives each tenant a few deliveries in one state, among thousands in another.
// It returns the paused destination of acme.
func populateSparseDeliveries(t *testing.T, acme, other *tidings.Client) (pausedDestination tidings.Destination) {
	for _, tenant := range []*tidings.Client{other, acme} {
		pausedDestination, _ = CreateReceiverDestination(t, tenant, tidings.DestinationChange{State: new(tidings.Paused), EventTypes: &[]string{"pending"}})
		for range 2 {
			CreateReceiverDestination(t, tenant, tidings.DestinationChange{State: new(tidings.Disabled), EventTypes: &[]string{"failed"}})
		}
	}
	CreateReceiverDestination(t, acme, tidings.DestinationChange{EventTypes: &[]string{"succeeded"}})
	PublishEvent(t, other, tidings.Event{Type: "failed"})
	for round := range 2 {
		for _, eventType := range []string{"succeeded", "pending"} {
			PublishEvent(t, acme, tidings.Event{ID: fmt.Sprint(eventType, round), Type: eventType})
		}
		if round == 0 {
			publishCopies(t, acme, 2100, tidings.Event{ID: "bulk", Type: "failed"})
			publishCopies(t, other, 2100, tidings.Event{ID: "bulk", Type: "pending"})
		}
	}
	for _, id := range []string{"succeeded0", "succeeded1"} {
		WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: id}, 1)
	}
	return pausedDestination
}

// Each filtered list must equal the matching subset of the full list, although a page scans a bounded number of rows.
func TestLists_SelectiveFilters_ReturnEveryMatchingRow(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		other := s.Client.For("other")
		pausedDestination := populateSparseDeliveries(t, acme, other)
		paging := tidings.Paging{Limit: 999}
		allDeliveries := listDeliveries(t, acme, tidings.DeliveryQuery{Paging: paging})
		if len(allDeliveries) != 4204 {
			t.Fatalf("%d deliveries, expected 4204", len(allDeliveries))
		}
		for _, q := range []tidings.DeliveryQuery{{State: tidings.Pending}, {State: tidings.Succeeded}, {State: tidings.Failed},
			{Reason: tidings.DestinationDisabled}, {Reason: tidings.Redirect}, {Destination: pausedDestination.ID}, {Event: "bulk-00007"},
			{Destination: pausedDestination.ID, State: tidings.Failed}, {Destination: pausedDestination.ID, State: tidings.Pending}} {
			expected := slices.DeleteFunc(slices.Clone(allDeliveries), func(d tidings.Delivery) bool {
				return isFilteredOut(q.State, d.State) || isFilteredOut(q.Reason, d.Reason) || isFilteredOut(q.Destination, d.DestinationID) || isFilteredOut(q.Event, d.EventID)
			})
			q.Paging = paging
			assertIDs(t, fmt.Sprintf("%+v", q), getDeliveryIDs(listDeliveries(t, acme, q)), getDeliveryIDs(expected)...)
		}
		// Another tenant's backlog must not use up the scan limit of the first page.
		for _, filter := range []string{"state=pending", "state=pending&destination=" + pausedDestination.ID} {
			if page := s.SendRequest("GET /v1/deliveries?tenant=acme&"+filter, "").Body; strings.Count(page, `"eventId"`) != 2 {
				t.Errorf("first page for %s=%s, expected 2 deliveries", filter, page)
			}
		}
		assertIDs(t, "pending deliveries with Limit=1", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Pending, Limit: 1})), "pending1", "pending0")
		if page := s.SendRequest("GET /v1/deliveries?tenant=other&state=failed", "").Body; strings.Count(page, `"eventId"`) != 2 {
			t.Errorf("first page of dead letters=%s, expected 2 deliveries", page)
		}
		if list := listDeliveries(t, other, tidings.DeliveryQuery{Reason: tidings.DestinationDisabled, Limit: 1}); len(list) != 2 {
			t.Errorf("dead letters with Limit=1: %+v, expected 2 deliveries", list)
		}
		assertIDs(t, "events filtered by type", parseEventIDs(testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{Type: "pending"}))), "pending1", "pending0")
		assertIDs(t, "all tenants", getEventIDs(listDeliveries(t, s.Client, tidings.DeliveryQuery{State: tidings.Succeeded})), "succeeded1", "succeeded0")
	})
}

func isFilteredOut[T ~string](filterValue, value T) bool {
	return filterValue != "" && filterValue != value
}

func TestConditionRecords_MultipleKinds_PaginateAcrossKinds(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		for _, key := range []string{"1", "2", "3"} {
			testutil.RequireValue(acme.Report(t.Context(), "coverage", key, tidings.Report{ID: "coverage-" + key, Data: []byte(`{"status":"lagging"}`)}))(t)
			testutil.RequireValue(acme.Report(t.Context(), "alert", key, tidings.Report{ID: "alert-" + key,
				Data: []byte(`{"rule":"r","summary":"s","url":"https://example.com"}`)}))(t)
		}
		allIDs := []string{"alert-1", "alert-2", "alert-3", "coverage-1", "coverage-2", "coverage-3"}
		for _, client := range []*tidings.Client{acme, s.Client} {
			for kind, expected := range map[string][]string{"": allIDs, "alert": allIDs[:3], "coverage": allIDs[3:]} {
				for limit := 1; limit <= 4; limit++ {
					var ids []string
					for _, condition := range testutil.CollectAll(t, client.ConditionRecords(t.Context(), tidings.ConditionQuery{Kind: kind, Limit: limit})) {
						ids = append(ids, condition.ID)
					}
					assertIDs(t, fmt.Sprintf("kind %q in pages of %d", kind, limit), ids, expected...)
				}
			}
		}
	})
}
