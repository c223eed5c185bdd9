package cluster

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const selectOtherConnections = `SELECT count(*) FROM pg_stat_activity
	WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`

func TestFailover_PrimaryBecomesReadOnly_ReconnectsToPromotedStandby(t *testing.T) {
	t.Parallel()
	primary := pgtest.StartServer(t)
	primaryURL := primary.CreateDatabase(t)
	former := openSession(t, primaryURL)
	former.executeSQL(outbox.Schema)
	standby := primary.StartStandby(t)
	promoted := openSession(t, strings.Replace(primaryURL, primary.GetAddress(), standby.GetAddress(), 1))
	// The standby is first, so the node starts only if it skips a read-only host.
	url := strings.Replace(primaryURL, primary.GetAddress(), standby.GetAddress()+","+primary.GetAddress(), 1)
	node := servertest.StartServer(t, servertest.WithDatabase(url), func(c *server.Config) { c.Outbox = url })
	_, receiver := createDestinations(t, node.Client.For("acme"), 1)
	testutil.WaitUntil(t, "the outbox is connected, and the destination is replicated", func() bool {
		return former.queryInt(selectOtherConnections+` AND application_name = 'tidings outbox'`) == 1 &&
			promoted.queryInt(`SELECT count(*) FROM pg_class WHERE relname = 'destinations'`) == 1 &&
			promoted.queryInt(`SELECT count(*) FROM destinations`) == 1
	})

	standby.PromoteStandby(t)
	primary.MakeReadOnly(t)
	testutil.WaitUntil(t, "the former primary has no connection of the node", func() bool { return former.queryInt(selectOtherConnections) == 0 })
	promoted.executeSQL(`INSERT INTO tidings_outbox (tenant, type, id, data) VALUES ('acme', 'order.paid', 'outbox', '{}')`)
	testutil.WaitUntil(t, "the node is ready", func() bool { return node.SendRequest("GET /readyz", "").Status == http.StatusOK })
	servertest.PublishEvent(t, node.Client.For("acme"), tidings.Event{})
	testutil.WaitUntil(t, "both events are delivered", func() bool { return len(receiver.ListRequests()) == 2 })
}

func TestPoolMaxConns_Three_BoundsAllPools(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	node := servertest.StartServer(t, servertest.WithDatabase(url+"&pool_max_conns=3"))
	client := node.Client.For("acme")
	_, receiver := createDestinations(t, client, 2)
	var requests sync.WaitGroup
	for range 20 {
		requests.Go(func() {
			servertest.PublishEvent(t, client, tidings.Event{})
			testutil.RequireValue(client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader}))(t)
		})
	}
	requests.Wait()
	servertest.WaitForEmptyQueue(t, client)
	assertRequestCounts(t, receiver, 40, 1)
	testutil.AssertEqual(t, "connection count, without the listener", openSession(t, url).queryInt(selectOtherConnections+` AND query NOT LIKE 'LISTEN%'`), 3)

	config := node.Config
	config.Database = url + "&pool_max_conns=2"
	if _, err := server.OpenServer(t.Context(), config); err == nil || !strings.Contains(err.Error(), "pool_max_conns=2 in the database URL must be at least 3") {
		t.Errorf("err=%v, expected the minimum of pool_max_conns", err)
	}
}
