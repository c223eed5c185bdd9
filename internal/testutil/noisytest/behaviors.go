package noisytest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	maxEventBytes = 1 << 20
	maxBatchBytes = 16 << 20
)

// The behaviors. Their counts are those at scale 1.
var (
	// UnreadFeeds requests a feed of 1 MiB events on 100 connections, and reads nothing.
	UnreadFeeds = Behavior{"unread-feeds", startUnreadFeeds}
	// LargeFilters saves up to 100 destinations, each with 60 lists of 1,000 numbers, and edits a description each second.
	LargeFilters = Behavior{"large-filters", startLargeFilters}
	// FanOutBatches publishes batches of 1,000 events to 100 destinations, on 6 connections.
	FanOutBatches = Behavior{"fan-out-batches", startFanOutBatches}
	// StalledUploads declares 16 MiB on 8 connections. Half of them send one byte, and the others all but one.
	StalledUploads = Behavior{"stalled-uploads", startStalledUploads}
	// IdleLongPolls polls an empty feed on 5,000 connections.
	IdleLongPolls = Behavior{"idle-long-polls", startIdleLongPolls}
	// SlowDestinations has a backlog for 100 destinations that respond after 5 s.
	SlowDestinations = Behavior{"slow-destinations", startSlowDestinations}
	// SlowLargePayloads has a backlog of 1 MiB events for 100 destinations that respond after 3 to 7 s.
	SlowLargePayloads = Behavior{"slow-large-payloads", startSlowLargePayloads}
	// HungDestinations has a backlog for 600 destinations that never respond. It is meant for a server with a low file limit.
	HungDestinations = Behavior{"hung-destinations", startHungDestinations}
)

// ListBehaviors returns every behavior.
func ListBehaviors() []Behavior {
	return []Behavior{UnreadFeeds, LargeFilters, FanOutBatches, StalledUploads, IdleLongPolls, SlowDestinations, SlowLargePayloads, HungDestinations}
}

func newFixedDelay(delay time.Duration) func() time.Duration {
	return func() time.Duration { return delay }
}

func startUnreadFeeds(n *noisyTenant) {
	event := newEvent(maxEventBytes)
	for range 16 {
		testutil.RequireValue(n.admin.Publish(n.ctx, event))(n.t)
	}
	key := createKey(n.t, n.admin, tidings.RoleReader)
	n.addWorkers(n.scaleCount(100), 0, func() error { return n.sendAndStall("GET /v1/feed", key, 0, nil) })
}

// NewLargeFilter returns a filter near the size limit. Each call returns a different one.
func NewLargeFilter() *tidings.Filter {
	filter := &tidings.Filter{}
	for i := range 60 {
		values := make([]json.RawMessage, 1000)
		for j := range values {
			values[j] = json.RawMessage{byte('0' + mathrand.N(10))}
		}
		filter.Any = append(filter.Any, tidings.Filter{Path: fmt.Sprintf("p%d", i), In: values})
	}
	return filter
}

func startLargeFilters(n *noisyTenant) {
	client, receiverURL := n.createClient(tidings.RoleTenant), n.startReceiver(newFixedDelay(0))
	var id string
	for range n.scaleCount(100) {
		destination, err := client.CreateDestination(n.ctx, tidings.NewDestination{URL: &receiverURL, Filter: NewLargeFilter()})
		if id != "" && tidings.HasCode(err, tidings.CodeLimitReached) {
			break
		}
		testutil.RequireNoError(n.t, err)
		id = destination.ID
	}
	n.addWorkers(1, time.Second, func() error {
		_, err := client.ChangeDestination(n.ctx, id, tidings.DestinationChange{Description: new(rand.Text())})
		return err
	})
	n.addPublishers(1, 100*time.Millisecond, []tidings.Event{{Type: "load.test", Data: []byte(`{"p0":1}`)}})
}

func startFanOutBatches(n *noisyTenant) {
	n.createDestinations(n.scaleCount(100), newFixedDelay(0))
	n.addPublishers(n.scaleCount(6), 0, slices.Repeat([]tidings.Event{newEvent(100)}, 1000))
}

func startStalledUploads(n *noisyTenant) {
	key := createKey(n.t, n.admin, tidings.RolePublisher)
	for _, body := range [][]byte{{'{'}, make([]byte, maxBatchBytes-1)} {
		n.addWorkers(n.scaleCount(4), 0, func() error { return n.sendAndStall("POST /v1/events/batch", key, maxBatchBytes, body) })
	}
}

func startIdleLongPolls(n *noisyTenant) {
	reader := n.createClient(tidings.RoleReader)
	n.addWorkers(n.scaleCount(5000), 0, func() error {
		_, err := reader.Feed(n.ctx, tidings.FeedQuery{From: "now", Wait: tidings.Duration(time.Minute)})
		return err
	})
}

func startSlowDestinations(n *noisyTenant) {
	n.createDestinations(n.scaleCount(100), newFixedDelay(5*time.Second))
	n.addPublishers(1, time.Second, slices.Repeat([]tidings.Event{newEvent(100)}, 10))
}

func startSlowLargePayloads(n *noisyTenant) {
	n.createDestinations(n.scaleCount(100), func() time.Duration { return 3*time.Second + mathrand.N(4*time.Second) })
	n.addPublishers(1, time.Second, slices.Repeat([]tidings.Event{newEvent(maxEventBytes)}, 2))
}

func startHungDestinations(n *noisyTenant) {
	n.createDestinations(n.scaleCount(600), newFixedDelay(time.Hour))
	n.addPublishers(1, 5*time.Second, slices.Repeat([]tidings.Event{newEvent(100)}, 4))
}
