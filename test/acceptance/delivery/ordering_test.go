package delivery

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestOrdering_SameKey_DeliversSequentiallyInFeedOrder(t *testing.T) {
	const keyCount, publisherCount, eventsPerPublisher = 5, 4, 40
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Retry: servertest.NewRetrySchedule(time.Millisecond)})
		var mu sync.Mutex
		isInFlight, wasAttempted, acceptedIDs := map[byte]bool{}, map[string]bool{}, map[byte][]string{}
		receiver.SetHandler(func(w http.ResponseWriter, r servertest.Request) {
			id, key := getEventID(r), getEventID(r)[0]
			mu.Lock()
			if isInFlight[key] {
				t.Errorf("event %s arrived while another event with its ordering key was in flight", id)
			}
			isInFlight[key] = true
			mu.Unlock()
			time.Sleep(time.Millisecond) // gives a concurrent request time to arrive
			mu.Lock()
			defer mu.Unlock()
			isInFlight[key] = false
			if id[len(id)-1] == '3' && !wasAttempted[id] {
				w.WriteHeader(http.StatusInternalServerError)
			} else {
				acceptedIDs[key] = append(acceptedIDs[key], id)
			}
			wasAttempted[id] = true
		})
		var publishers sync.WaitGroup
		for p := range publisherCount {
			publishers.Go(func() {
				for i := range eventsPerPublisher {
					key := strconv.Itoa(i % keyCount)
					event := tidings.Event{ID: fmt.Sprint(key, "-", p, "-", i), Type: "a", OrderingKey: key, Data: []byte(`{}`)}
					if _, err := client.Publish(t.Context(), event); err != nil {
						t.Error(err)
					}
				}
			})
		}
		publishers.Wait()
		servertest.WaitForEmptyQueue(t, client)

		expected := map[byte][]string{}
		for _, e := range slices.Backward(testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{}))) {
			expected[e.ID[0]] = append(expected[e.ID[0]], e.ID)
		}
		mu.Lock()
		defer mu.Unlock()
		for key := range byte(keyCount) {
			if actual := acceptedIDs['0'+key]; len(actual) != publisherCount*eventsPerPublisher/keyCount || !slices.Equal(actual, expected['0'+key]) {
				t.Errorf("accepted IDs=%v, expected %v", actual, expected['0'+key])
			}
		}
	})
}

func TestOrdering_FailingEvent_BlocksOnlyItsKeyUntilRetriesAreExhausted(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Retry: servertest.NewRetrySchedule(time.Hour)})
		_, healthyReceiver := servertest.CreateReceiverDestination(t, client, destinationChange{})
		receiver.SetHandler(func(w http.ResponseWriter, r servertest.Request) {
			if getEventID(r) == "e0" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		publishEvents(t, client, 5, func(i int, e *tidings.Event) { e.OrderingKey = []string{"a", "a", "a", "b", ""}[i] })
		buildQuery := func(event string) tidings.DeliveryQuery {
			return tidings.DeliveryQuery{Event: event, Destination: destination.ID}
		}
		head := servertest.WaitForDelivery(t, client, buildQuery("e0"), 1)
		servertest.WaitForDelivery(t, client, buildQuery("e3"), 1)
		servertest.WaitForDelivery(t, client, buildQuery("e4"), 1)
		testutil.WaitUntil(t, "the healthy destination has received all 5 events", func() bool { return len(healthyReceiver.ListRequests()) == 5 })

		client = restartServer(s)
		if last := servertest.WaitForDelivery(t, client, buildQuery("e2"), 0); last.BlockedBy != head.ID || len(receiver.ListRequests()) != 3 {
			t.Errorf("received IDs=%v and delivery of e2=%+v, expected 3 requests and e2 blocked by e0", listReceivedIDs(receiver), last)
		}
		s.AdvanceClock(2 * time.Hour)
		servertest.WaitForEmptyQueue(t, client)
		if !slices.Equal(listReceivedIDs(receiver)[3:], []string{"e0", "e1", "e2"}) {
			t.Errorf("received IDs=%v, expected e0, e1 and e2 after the first 3", listReceivedIDs(receiver))
		}
	})
}

// The replay happens while e2 is in flight, by which time e3 and e4 are prefetched.
func TestOrdering_ReplayWhileFollowersArePrefetched_KeepsOrder(t *testing.T) {
	for replayedID, expected := range map[string][]string{
		"e0": {"e0", "e1", "e2", "e0", "e3", "e4"},
		"e2": {"e0", "e1", "e2", "e2", "e3", "e4"},
		"e3": {"e0", "e1", "e2", "e3", "e4"},
	} {
		t.Run(replayedID, func(t *testing.T) {
			runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
				destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Ordered: new(true), State: new(tidings.Paused)})
				isInFlight, isReplayed := make(chan struct{}, 2), make(chan struct{})
				receiver.SetHandler(func(_ http.ResponseWriter, r servertest.Request) {
					if getEventID(r) == "e2" {
						isInFlight <- struct{}{}
						<-isReplayed
					}
				})
				publishEvents(t, client, 5, func(int, *tidings.Event) {})
				setDestinationState(t, client, destination.ID, tidings.Active)
				<-isInFlight
				servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: "e1"}, 1)
				_, err := client.ReplayDelivery(t.Context(), listDeliveries(t, client, tidings.DeliveryQuery{Event: replayedID})[0].ID)
				close(isReplayed)
				testutil.RequireNoError(t, err)
				servertest.WaitForEmptyQueue(t, client)
				if actual := listReceivedIDs(receiver); !slices.Equal(actual, expected) {
					t.Errorf("received IDs=%v, expected %v", actual, expected)
				}
			})
		})
	}
}
