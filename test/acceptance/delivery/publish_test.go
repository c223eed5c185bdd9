package delivery

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPublish_SeveralSubscriptions_DeliversToMatchingDestinations(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		expected := map[string][]string{
			"":                      {"order", "order-created", "order-item-added", "orders-created", "user-created"},
			"order.*":               {"order-created", "order-item-added"},
			"order user.created":    {"order", "user-created"},
			"order.created order.*": {"order-created", "order-item-added"},
		}
		receivers, secrets := map[string]*servertest.Receiver{}, map[string]string{}
		for types := range expected {
			destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{EventTypes: new(strings.Fields(types))})
			receivers[types], secrets[types] = receiver, destination.SigningSecret
		}
		_, otherTenantReceiver := servertest.CreateReceiverDestination(t, s.Client.For("other"), destinationChange{})
		for name, count := range map[string]int{"order": 2, "order.created": 3, "order.item.added": 3, "orders.created": 1, "user.created": 2} {
			id := strings.ReplaceAll(name, ".", "-")
			receipt := testutil.RequireValue(client.Publish(t.Context(), tidings.Event{ID: id, Type: name, Data: []byte(`{}`)}))(t)
			if receipt != (tidings.Receipt{ID: id, Deliveries: count}) {
				t.Errorf("receipt=%+v, expected %d deliveries", receipt, count)
			}
		}
		servertest.WaitForEmptyQueue(t, s.Client)
		for types, receiver := range receivers {
			if actual := slices.Sorted(slices.Values(listReceivedIDs(receiver))); !slices.Equal(actual, expected[types]) || !receiver.WaitForRequest().IsSignedWith(secrets[types]) {
				t.Errorf("eventTypes=%q: received IDs=%v, expected %v, signed with the destination's secret", types, actual, expected[types])
			}
		}
		if actual := listReceivedIDs(otherTenantReceiver); len(actual) > 0 {
			t.Errorf("another tenant received IDs=%v, expected none", actual)
		}
	})
}

func TestGuarantee_ConcurrentDuplicates_CreateOneDeliveryPerDestination(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		_, first := servertest.CreateReceiverDestination(t, client, destinationChange{})
		_, second := servertest.CreateReceiverDestination(t, client, destinationChange{})
		const publisherCount = 50
		keyReceipts, idReceipts := make([]tidings.Receipt, publisherCount), make([]tidings.Receipt, publisherCount)
		var publishers sync.WaitGroup
		for i := range publisherCount {
			publishers.Go(func() {
				event := tidings.Event{Type: "a", Data: []byte(`{}`)}
				var keyErr, idErr error
				keyReceipts[i], keyErr = client.Publish(tidings.WithIdempotencyKey(t.Context(), "one"), event)
				event.ID = "client-id"
				idReceipts[i], idErr = client.Publish(t.Context(), event)
				if keyErr != nil || idErr != nil {
					t.Error(keyErr, idErr)
				}
			})
		}
		publishers.Wait()
		if distinctReceipts := slices.Compact(keyReceipts); len(distinctReceipts) != 1 || distinctReceipts[0].Duplicate {
			t.Errorf("receipts for one idempotency key=%v, expected identical receipts with Duplicate=false", distinctReceipts)
		}
		if newReceipts := slices.DeleteFunc(idReceipts, func(r tidings.Receipt) bool { return r.Duplicate && r.Deliveries == 2 }); len(newReceipts) != 1 {
			t.Errorf("non-duplicate receipts for one event ID=%v, expected exactly 1", newReceipts)
		}
		publishEvents(t, client, 600, func(i int, e *tidings.Event) { e.ID = fmt.Sprint("duplicate", i/2) })
		servertest.WaitForEmptyQueue(t, client)

		const eventCount = 302
		for _, receiver := range []*servertest.Receiver{first, second} {
			if ids := slices.Sorted(slices.Values(listReceivedIDs(receiver))); len(ids) != eventCount || len(slices.Compact(ids)) != eventCount {
				t.Errorf("requestCount=%d, expected one for each of %d events", len(ids), eventCount)
			}
		}
		deliveries := listDeliveries(t, client, tidings.DeliveryQuery{})
		if len(deliveries) != 2*eventCount || slices.ContainsFunc(deliveries, func(d tidings.Delivery) bool { return d.AttemptCount != 1 }) {
			t.Errorf("deliveryCount=%d, expected %d with one attempt each", len(deliveries), 2*eventCount)
		}
	})
}

func TestGuarantee_PayloadBytes_ArePreserved(t *testing.T) {
	const data = "{\"z\": 1, \"a\":2,\"m\":1.10,\r\n\t\"id\":9007199254740995, \"e\":1E+2,\"s\":\"a<b&c 😀 \u2028 \\u00e9\\/\\\"\\\\\\n\" }"
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		ctx := t.Context()
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		servertest.CreateReceiverDestination(t, client, destinationChange{Filter: &tidings.Filter{Path: "id", Equal: []byte("9007199254740996")}})
		receiver.SetStatus(http.StatusInternalServerError)
		id := servertest.PublishEvent(t, client, tidings.Event{Data: []byte(data)})
		waitForDeliveryState(t, client, id, tidings.Pending, 1)
		receiver.SetStatus(http.StatusOK)
		s.AdvanceClock(time.Minute)
		client = restartServer(s)
		testutil.RequireValue(client.ReplayDelivery(ctx, waitForDeliveryState(t, client, id, tidings.Succeeded, 2).ID))(t)
		waitForDeliveryState(t, client, id, tidings.Succeeded, 3)

		representations := [][]byte{testutil.RequireValue(client.Event(ctx, id, ""))(t), testutil.CollectAll(t, client.Events(ctx, tidings.EventQuery{}))[0],
			testutil.RequireValue(client.Feed(ctx, tidings.FeedQuery{}))(t).Data[0]}
		for i, r := range receiver.ListRequests() {
			representations = append(representations, r.Body)
			if !r.IsSignedWith(destination.SigningSecret) {
				t.Errorf("the signature of attempt %d does not match the request body", i+1)
			}
		}
		for _, actual := range representations {
			var event struct {
				Data jsontext.Value `json:"data"`
			}
			testutil.RequireNoError(t, json.Unmarshal(actual, &event))
			if string(event.Data) != data || string(actual) != string(representations[0]) {
				t.Errorf("event=%s, expected %s with the published data", actual, representations[0])
			}
		}
		if actual := testutil.RequireValue(client.EventRecord(ctx, id))(t).Data; string(actual) != data {
			t.Errorf("event record data=%s, expected %s", actual, data)
		}
		if deliveries := listDeliveries(t, client, tidings.DeliveryQuery{}); len(deliveries) != 1 {
			t.Errorf("deliveries=%+v, expected 1, because the filter on id+1 must not match", deliveries)
		}
	})
}

func TestDispatch_LargePayloadReadFromQueue_ReachesEveryDestination(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		receiver, data := servertest.NewReceiver(t), buildPayload(100<<10)
		receiver.SetStatus(http.StatusInternalServerError)
		for range 3 {
			createDestination(t, client, "", receiver.URL, destinationChange{Retry: servertest.NewRetrySchedule(time.Hour)})
		}
		servertest.PublishEvent(t, client, tidings.Event{Data: data})
		testutil.WaitUntil(t, "each delivery has an attempt", func() bool {
			return !slices.ContainsFunc(listDeliveries(t, client, tidings.DeliveryQuery{}), func(d tidings.Delivery) bool { return d.AttemptCount == 0 })
		})
		s.AdvanceClock(2 * time.Hour) // so that all retries are read in one batch
		servertest.WaitForEmptyQueue(t, restartServer(s))
		for range 6 {
			if r := receiver.WaitForRequest(); !bytes.Contains(r.Body, data) {
				t.Errorf("body of %d bytes does not contain the payload: %.80s", len(r.Body), r.Body)
			}
		}
	})
}

func TestDelivery_EachProfile_SendsValidJSON(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	client, receiver := s.Client.For("acme"), servertest.NewReceiver(t)
	profiles := s.Service.GetCatalog().ListProfiles()
	for _, p := range profiles {
		createDestination(t, client, "", receiver.URL+"/"+p.Name, destinationChange{Profile: &p.Name})
	}
	const summary = `"a \" b \\ c \n"`
	servertest.PublishEvent(t, client, tidings.Event{Data: []byte(`{"summary":` + summary + `}`)})
	for range profiles {
		if r := receiver.WaitForRequest(); !jsontext.Value(r.Body).IsValid() || !strings.Contains(string(r.Body), summary) {
			t.Errorf("target=%s: body=%s, expected valid JSON that contains the summary", r.Target, r.Body)
		}
	}
}

func TestPublish_DelayedCommit_IsDelivered(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		release, publishResult := blockCommits(t, s), make(chan error, 1)
		go func() {
			_, err := client.Publish(t.Context(), tidings.Event{ID: "late", Type: "a", Data: []byte(`{}`)})
			publishResult <- err
		}()
		select {
		case err := <-publishResult:
			t.Fatalf("Publish returned before its commit, with error=%v", err)
		case <-time.After(200 * time.Millisecond):
		}
		release()
		testutil.RequireNoError(t, <-publishResult)
		testutil.AssertEqual(t, "received ID", getEventID(receiver.WaitForRequest()), "late")
	})
}

func TestPagination_RowsWithSameTimestamp_ListsEachOnce(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		for range 3 {
			servertest.CreateReceiverDestination(t, client, destinationChange{})
		}
		publishEvents(t, client, 25, nil)
		paging := tidings.Paging{Limit: 10}
		for _, since := range []time.Time{{}, time.Now().Add(-time.Hour)} {
			listCounts := map[string]int{}
			for _, d := range listDeliveries(t, client, tidings.DeliveryQuery{Paging: paging, Since: since}) {
				listCounts[d.ID]++
			}
			for _, e := range testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{Paging: paging, Since: since})) {
				listCounts[e.ID]++
			}
			for _, d := range testutil.CollectAll(t, client.Destinations(t.Context(), tidings.Paging{Limit: 1})) {
				listCounts[d.ID]++
			}
			for id, listCount := range listCounts {
				if listCount != 1 || len(listCounts) != 75+25+3 {
					t.Fatalf("id=%s: listCount=%d and rowCount=%d, expected 1 and 103", id, listCount, len(listCounts))
				}
			}
		}
	})
}
