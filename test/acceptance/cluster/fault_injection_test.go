package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// Nodes of different releases must agree on these advisory locks.
const (
	firstTenantLock = 0x7469_6469_6e67_0000
	schemaLock      = firstTenantLock + 256
)

const raiseDropResponse = `RAISE WARNING '` + dropResponseMarker + `'`

func TestClaim_CommitResponseLost_ReleasesDestination(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	first := startNodes(t, startFaultProxy(t, url), 1)[0]
	client := first.Client.For("a")
	_, receiver := createDestinations(t, client, destinationCount)
	db := openSession(t, url)
	db.addCommitTrigger(`UPDATE ON destination_state`, `new.owner_node_id <> 0`, raiseDropResponse)
	servertest.PublishEvent(t, client, tidings.Event{})
	testutil.WaitUntil(t, "a claim fails", func() bool { return strings.Contains(first.GetLog(), "cannot claim destinations") })
	second := servertest.StartServer(t, servertest.WithDatabase(url))
	for i := range destinationCount {
		if key := db.queryInt(fmt.Sprintf(`SELECT id FROM destinations ORDER BY id OFFSET %d`, i)); second.Node.GetMembership().IsAssigned(domain.DestinationKey(key)) {
			receiver.WaitForRequest()
		}
	}
}

func TestPublish_CommitResponseLost_DeliversOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	client := startNodes(t, startFaultProxy(t, url), 1)[0].Client.For("a")
	_, receiver := createDestinations(t, client, 1)
	openSession(t, url).addCommitTrigger(`INSERT ON events`, `TRUE`, raiseDropResponse)
	ctx, event := tidings.WithIdempotencyKey(t.Context(), "k"), tidings.Event{Type: "order.created", Data: []byte(`{}`)}
	if _, err := client.Publish(ctx, event); !tidings.HasCode(err, tidings.CodeUnavailable) {
		t.Fatalf("first Publish error=%v, expected unavailable", err)
	}
	receivedID := receiver.WaitForRequest().Header.Get("Webhook-Id")
	if receipt := testutil.RequireValue(client.Publish(ctx, event))(t); receipt.ID != receivedID {
		t.Errorf("repeated Publish returned ID=%s, expected %s", receipt.ID, receivedID)
	}
	servertest.WaitForEmptyQueue(t, client)
	assertRequestCounts(t, receiver, 1, 1)
}

func TestRecordResults_CommitResponseLost_InsertsOneAttempt(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	client := startNodes(t, startFaultProxy(t, url), 1)[0].Client.For("a")
	_, receiver := createDestinations(t, client, 1)
	openSession(t, url).addCommitTrigger(`INSERT ON attempts`, `TRUE`, raiseDropResponse)
	client.Retries = 10
	for range 2 {
		servertest.PublishEvent(t, client, tidings.Event{OrderingKey: "k"})
	}
	servertest.WaitForEmptyQueue(t, client)
	assertRequestCounts(t, receiver, 2, 1)
	for _, delivery := range testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{})) {
		if delivery.State != tidings.Succeeded || delivery.AttemptCount != 1 {
			t.Errorf("state=%s and attemptCount=%d, expected succeeded and 1", delivery.State, delivery.AttemptCount)
		}
	}
}

// The partition occurs within a pipeline, where no PostgreSQL timeout applies.
func TestCluster_LockHolderPartitioned_OtherNodesContinue(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	partitionedNode := startNodes(t, startFaultProxy(t, url), 1)[0]
	client := servertest.StartServer(t, servertest.WithDatabase(url)).Client.For("a")
	_, receiver := createDestinations(t, client, destinationCount)
	servertest.PublishEvent(t, partitionedNode.Client.For("a"), tidings.Event{})
	servertest.WaitForEmptyQueue(t, client)

	go partitionedNode.Client.For("a").Publish(t.Context(), tidings.Event{Type: partitionMarker, Data: []byte(`{}`)}) //nolint:errcheck // the partition prevents a response
	db := openSession(t, url)
	testutil.WaitUntil(t, "the lock is held", func() bool {
		return db.queryInt(`SELECT count(*) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
			WHERE l.locktype = 'advisory' AND a.datname = current_database() AND a.state = 'active' AND a.wait_event = 'ClientRead'
			AND a.query_start < now() - interval '0.5s'`) > 0
	})
	client.Retries = 5
	servertest.PublishEvent(t, client, tidings.Event{})
	servertest.WaitForEmptyQueue(t, client)
	assertRequestCounts(t, receiver, 2*destinationCount, 1)
}

func TestLease_ConnectionPoolExhausted_IsRenewed(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	node, db := startNodes(t, url, 1)[0], openSession(t, url)
	db.executeSQL(fmt.Sprintf(`SELECT pg_advisory_lock(%d + n) FROM generate_series(0, 255) n`, firstTenantLock))
	var writers sync.WaitGroup
	var hasFailedRequest atomic.Bool
	for i := range 100 { // one tenant's share is less than the pool
		writers.Go(func() {
			_, err := node.Client.SetTenant(t.Context(), fmt.Sprint("tenant-", i), tidings.TenantChange{})
			hasFailedRequest.CompareAndSwap(false, err != nil)
		})
	}
	const writePoolSize = 4
	testutil.WaitUntil(t, "the pool's connections wait for the tenant lock", func() bool { return db.countLockWaiters() >= writePoolSize })
	for range 2 {
		heartbeatAt := db.queryInt(`SELECT heartbeat_at FROM nodes`)
		testutil.WaitUntil(t, "the lease is renewed", func() bool { return db.queryInt(`SELECT heartbeat_at FROM nodes`) > heartbeatAt })
	}
	if hasFailedRequest.Load() {
		t.Error("a request failed before the lease was renewed, expected renewal while the pool is exhausted")
	}
	db.executeSQL(`SELECT pg_advisory_unlock_all()`)
	writers.Wait()
}

func TestPublish_DelayedCommit_IsDeliveredAndKeepsFeedOrder(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	nodes, db := startNodes(t, url, 3), openSession(t, url)
	reader := nodes[2].Client.For("a")
	_, receiver := createDestinations(t, reader, destinationCount)
	db.addCommitTrigger(`INSERT ON events`, `new.public_id = 'late'`, `PERFORM pg_advisory_xact_lock(1)`)
	db.executeSQL(`SELECT pg_advisory_lock(1)`)
	var publishers sync.WaitGroup
	for i, id := range []string{"late", "next"} {
		publishers.Go(func() { servertest.PublishEvent(t, nodes[i].Client.For("a"), tidings.Event{ID: id}) })
		testutil.WaitUntil(t, "the publish of "+id+" waits for a lock", func() bool { return db.countLockWaiters() == int64(i+1) })
	}
	firstPage := testutil.RequireValue(reader.Feed(t.Context(), tidings.FeedQuery{}))(t)
	db.executeSQL(`SELECT pg_advisory_unlock(1)`)
	publishers.Wait()

	page := testutil.RequireValue(reader.Feed(t.Context(), tidings.FeedQuery{Cursor: firstPage.NextCursor}))(t)
	if len(firstPage.Data) != 0 || len(page.Data) != 2 || !strings.Contains(string(page.Data[0]), `"late"`) {
		t.Errorf("feed pages=%s and %s, expected an empty page, then the events late and next", firstPage.Data, page.Data)
	}
	servertest.WaitForEmptyQueue(t, reader)
	assertRequestCounts(t, receiver, 2*destinationCount, 1)
}

func TestMetrics_DatabaseUnavailable_ReportBacklog(t *testing.T) {
	t.Parallel()
	database := pgtest.StartServer(t)
	node := startNodes(t, database.CreateDatabase(t), 2)[0]
	client := node.Client.For("a")
	_, receiver := createDestinations(t, client, 1)
	release := receiver.BlockResponses()
	servertest.PublishEvent(t, client, tidings.Event{})
	receiver.WaitForRequest()
	overduePattern := regexp.MustCompile(`(?m)^tidings_oldest_due_age_seconds (0\.|[1-9])`)
	testutil.WaitUntil(t, "the metrics report the overdue delivery", func() bool { return overduePattern.MatchString(node.SendRequest("GET /metrics", "").Body) })

	database.StopServer(t)
	release()
	testutil.WaitUntil(t, "the metrics report both the outage and the overdue delivery", func() bool {
		metrics := node.SendRequest("GET /metrics", "").Body
		return strings.Contains(metrics, "tidings_database_up 0") && overduePattern.MatchString(metrics)
	})
	database.RestartServer(t)
	client.Retries = 10
	servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
}
