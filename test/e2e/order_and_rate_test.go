package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const eventsPerDestination, attemptsPerSecond = 30, 10

func TestDispatch_NodeKilled_KeepsOrderAndRateLimit(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		s := binarytest.StartServer(t)
		assertOrderAndRateAcrossCrash(t, []*binarytest.Server{s}, func() { s.KillProcess(); s.StartProcess() })
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.CreateDatabase(t)
		nodes := []*binarytest.Server{binarytest.StartServer(t, "--database", url), binarytest.StartServer(t, "--database", url)}
		assertOrderAndRateAcrossCrash(t, nodes, nodes[1].KillProcess)
	})
}

// assertOrderAndRateAcrossCrash calls crash while several destinations have pending deliveries, so that every node is likely
// to own some. nodes[0] must be running afterwards.
func assertOrderAndRateAcrossCrash(t *testing.T, nodes []*binarytest.Server, crash func()) {
	orderedReceivers, rateLimitedReceivers := map[string]*servertest.Receiver{}, map[string]*servertest.Receiver{}
	for range 5 {
		destination, receiver := servertest.CreateReceiverDestination(t, nodes[0].Client.For("acme"), tidings.DestinationChange{Ordered: new(true)})
		receiver.SetHandler(func(http.ResponseWriter, servertest.Request) { time.Sleep(time.Second / attemptsPerSecond) })
		orderedReceivers[destination.ID] = receiver
		destination, receiver = servertest.CreateReceiverDestination(t, nodes[0].Client.For("acme"), tidings.DestinationChange{RateLimit: new(float64(attemptsPerSecond))})
		rateLimitedReceivers[destination.ID] = receiver
	}
	for i := range eventsPerDestination {
		servertest.PublishEvent(t, nodes[i%len(nodes)].Client.For("acme"), tidings.Event{ID: strconv.Itoa(i)})
	}
	for _, receiver := range rateLimitedReceivers {
		for range eventsPerDestination / 3 {
			receiver.WaitForRequest()
		}
	}
	crash()
	client := nodes[0].Client.For("acme")
	servertest.WaitForEmptyQueue(t, client)
	for _, receiver := range orderedReceivers {
		assertEventOrder(t, receiver)
	}
	for id := range rateLimitedReceivers {
		assertRateLimit(t, client, id)
	}
}

// assertEventOrder allows consecutive duplicates, because an attempt that was in flight at the crash is repeated.
func assertEventOrder(t *testing.T, receiver *servertest.Receiver) {
	t.Helper()
	var actual, expected []string
	for _, r := range receiver.ListRequests() {
		actual = append(actual, r.Header.Get("webhook-id"))
	}
	for i := range eventsPerDestination {
		expected = append(expected, fmt.Sprint(i))
	}
	if !slices.Equal(slices.Compact(slices.Clone(actual)), expected) {
		t.Errorf("event ids=%v, expected ascending order", actual)
	}
}

// assertRateLimit checks the recorded start times. It tolerates small bursts, which scheduling delays cause on a loaded
// machine.
func assertRateLimit(t *testing.T, client *tidings.Client, destination string) {
	t.Helper()
	var startTimes []time.Time
	for _, listed := range testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{Destination: destination, State: tidings.Succeeded})) {
		for _, attempt := range testutil.RequireValue(client.Delivery(t.Context(), listed.ID))(t).Attempts {
			startTimes = append(startTimes, attempt.StartedAt)
		}
	}
	slices.SortFunc(startTimes, time.Time.Compare)
	if len(startTimes) != eventsPerDestination {
		t.Errorf("%d attempts succeeded, expected %d", len(startTimes), eventsPerDestination)
	}
	const burstTolerance = 3
	for i := attemptsPerSecond + burstTolerance; i < len(startTimes); i++ {
		if elapsed := startTimes[i].Sub(startTimes[i-attemptsPerSecond-burstTolerance]); elapsed < time.Second {
			t.Errorf("%d attempts started within %s", attemptsPerSecond+burstTolerance+1, elapsed)
		}
	}
}
