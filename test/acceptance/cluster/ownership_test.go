package cluster

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestCluster_ThreeNodes_DistributeDestinationsAndDeliverOnce(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		nodes := startNodes(t, url, 3)
		_, receiver := createDestinations(t, nodes[0].Client.For("a"), destinationCount)
		for _, node := range slices.Repeat(nodes, 3) {
			servertest.PublishEvent(t, node.Client.For("a"), tidings.Event{})
		}
		servertest.WaitForEmptyQueue(t, nodes[1].Client)
		assertRequestCounts(t, receiver, 9*destinationCount, 1)
		if ownerCount := openSession(t, url).queryInt(`SELECT count(DISTINCT owner_node_id) FROM destination_state`); ownerCount != 3 {
			t.Errorf("%d nodes own destinations, expected 3", ownerCount)
		}
	})
}

func TestCluster_NodesJoinAndStop_DeliversOnceInOrder(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		first := startNodes(t, url, 1, func(c *server.Config) { c.Drain = server.Duration(testutil.DefaultTimeout) })[0]
		client := first.Client.For("a")
		const orderedDestinationCount, roundCount, eventsPerRound = 8, 4, 10
		_, receiver := createDestinations(t, client, orderedDestinationCount)
		receiver.SetHandler(func(http.ResponseWriter, servertest.Request) { time.Sleep(5 * time.Millisecond) }) // so that ownership changes with attempts in flight
		var ids []string
		other := first.StartNode()
		for range roundCount {
			for range eventsPerRound {
				ids = append(ids, servertest.PublishEvent(t, client, tidings.Event{OrderingKey: "k"}))
			}
			next := first.StartNode()
			other.StopGracefully()
			other = next
		}
		servertest.WaitForEmptyQueue(t, client)
		assertRequestCounts(t, receiver, orderedDestinationCount*len(ids), 1)
		idsByTarget := map[string][]string{}
		for _, request := range receiver.ListRequests() {
			idsByTarget[request.Target] = append(idsByTarget[request.Target], request.Header.Get("Webhook-Id"))
		}
		for target, actualIDs := range idsByTarget {
			if !slices.Equal(actualIDs, ids) {
				t.Errorf("target=%s: received IDs=%v, expected %v", target, actualIDs, ids)
			}
		}
	})
}

// The second node is a store without a dispatcher, so it never polls and depends on notifications.
func TestPublish_DestinationOnOtherNode_NotifiesOwner(t *testing.T) {
	t.Parallel()
	database := pgtest.StartServer(t)
	url := database.CreateDatabase(t)
	node := startNodes(t, url, 1)[0]
	client := node.NewClientWithKey(servertest.AdminKey).For("a")
	client.Retries = 5
	createDestinations(t, client, destinationCount)
	// The peer has no dispatcher, which would consume the notifications.
	clock := cluster.NewClock(time.Now)
	peerStore := testutil.RequireValue(store.OpenStore(t.Context(), store.Config{URL: url, MasterKey: servertest.MasterKey, Now: clock.GetTime}))(t)
	peer := testutil.RequireValue(cluster.JoinCluster(t.Context(), peerStore, clock, node.Config.Log, nil,
		domain.NewProfileCapability(node.Config.Profile), domain.NewKindCapability("webhook")))(t)
	var running sync.WaitGroup
	running.Go(func() { peer.Run(t.Context()) })
	t.Cleanup(func() { running.Wait(); peerStore.Close() })
	waitForMembers(t, 2, node)

	waitForNotifications := func() {
		changed, stop := peer.WatchFeed("a")
		defer stop()
		peer.DrainChangedDestinations()
		testutil.WaitUntil(t, "the other node is notified of one of its destinations", func() bool {
			servertest.PublishEvent(t, client, tidings.Event{})
			return slices.ContainsFunc(slices.Collect(maps.Keys(peer.DrainChangedDestinations())), peer.GetMembership().IsAssigned)
		})
		select {
		case <-changed:
		case <-time.After(testutil.DefaultTimeout):
			t.Fatal("timed out waiting for the feed notification on the other node")
		}
	}
	waitForNotifications()
	database.TerminateConnections(t) // including the LISTEN connection
	waitForNotifications()
}

// Notifications do not pass through PgBouncer, so this also tests a lost notification.
func TestChangeDestination_OwnedByOtherNode_ClearsPause(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		client := startNodes(t, url, 2)[0].Client.For("a")
		ids, throttlingReceiver := createDestinations(t, client, destinationCount)
		throttlingReceiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		servertest.PublishEvent(t, client, tidings.Event{})
		for _, id := range ids {
			servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Destination: id}, 1)
		}
		servertest.PublishEvent(t, client, tidings.Event{})
		healthyReceiver := servertest.NewReceiver(t)
		for _, id := range ids {
			testutil.RequireValue(client.ChangeDestination(t.Context(), id, tidings.DestinationChange{URL: &healthyReceiver.URL}))(t)
		}
		for range ids {
			healthyReceiver.WaitForRequest()
		}
	})
}

func TestStartup_ConcurrentNodesOnEmptyDatabase_ShareEncryptionKeys(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		nodes := make([]*servertest.Server, 6)
		var starting sync.WaitGroup
		for i := range nodes {
			starting.Go(func() { nodes[i] = servertest.StartServer(t, servertest.WithDatabase(url)) })
		}
		starting.Wait()
		if t.Failed() {
			return
		}
		waitForMembers(t, len(nodes), nodes...)
		// A node can decrypt another node's row only if both have the same keys.
		created, _ := servertest.CreateReceiverDestination(t, nodes[0].Client.For("a"), tidings.DestinationChange{})
		for i, node := range nodes {
			if actual := testutil.RequireValue(node.Client.For("a").Destination(t.Context(), created.ID))(t); actual.URL != created.URL {
				t.Errorf("node %d: URL=%q, expected %q", i, actual.URL, created.URL)
			}
		}
	})
}

func TestStartup_LongMigrationOnOtherNode_WaitsForLock(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	migrator := openSession(t, url)
	migrator.executeSQL(fmt.Sprintf(`SELECT pg_advisory_lock(%d)`, schemaLock))
	var starting sync.WaitGroup
	starting.Go(func() { servertest.StartServer(t, servertest.WithDatabase(url)) })
	defer starting.Wait()
	testutil.WaitUntil(t, "the node waits for the schema lock", func() bool { return migrator.countLockWaiters() == 1 })
	time.Sleep(9 * time.Second) // exceeds the timeout of all other locks
	migrator.executeSQL(`SELECT pg_advisory_unlock_all()`)
}

// BenchmarkPublishToArrival measures an idle cluster of three nodes, in which most events are published on a node that does not own their destination.
func BenchmarkPublishToArrival(b *testing.B) {
	for _, mode := range []string{"direct", "pgbouncer"} {
		b.Run(mode, func(b *testing.B) {
			url := pgtest.StartServer(b).CreateDatabase(b)
			if mode == "pgbouncer" {
				url = pgtest.StartPgBouncer(b, url)
			}
			nodes := startNodes(b, url, 3)
			_, receiver := createDestinations(b, nodes[0].Client.For("a"), 1)
			var latencies []time.Duration
			for i := 0; b.Loop(); i++ {
				startedAt := time.Now()
				servertest.PublishEvent(b, nodes[i%3].Client.For("a"), tidings.Event{})
				latencies = append(latencies, receiver.WaitForRequest().ReceivedAt.Sub(startedAt))
				time.Sleep(10 * time.Millisecond)
			}
			slices.Sort(latencies)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}
