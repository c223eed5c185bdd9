// Package cluster tests several nodes on one PostgreSQL database. Tests that kill or suspend a process are in test/e2e.
package cluster

import (
	"context"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// destinationCount is large enough that each of a few nodes almost certainly owns a destination.
const destinationCount = 40

// runDirectAndPooled runs test with a direct database URL, and with one through PgBouncer in its default configuration.
func runDirectAndPooled(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) { test(t, pgtest.CreateDatabase(t)) })
	t.Run("pgbouncer", func(t *testing.T) { test(t, pgtest.StartPgBouncer(t, pgtest.CreateDatabase(t))) })
}

// startNodes starts count nodes, and returns when each lists all of them as members.
func startNodes(t testing.TB, url string, count int, options ...servertest.Option) []*servertest.Server {
	nodes := []*servertest.Server{servertest.StartServer(t, append(options, servertest.WithDatabase(url))...)}
	for len(nodes) < count {
		nodes = append(nodes, nodes[0].StartNode())
	}
	waitForMembers(t, count, nodes...)
	return nodes
}

func waitForMembers(t testing.TB, count int, nodes ...*servertest.Server) {
	t.Helper()
	for _, node := range nodes {
		testutil.WaitUntil(t, "the node has the expected member count", func() bool { return len(node.Node.GetMembership().Members) == count })
	}
}

// createDestinations creates count destinations on one receiver, each with a distinct path.
func createDestinations(t testing.TB, client *tidings.Client, count int) (ids []string, receiver *servertest.Receiver) {
	receiver = servertest.NewReceiver(t)
	for i := range count {
		id := "destination-" + string(rune('a'+i/26)) + string(rune('a'+i%26))
		testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{ID: id,
			URL: new(receiver.URL + "/" + id)}))(t)
		ids = append(ids, id)
	}
	return ids, receiver
}

// assertRequestCounts checks the number of distinct deliveries at receiver, and the number of requests for each.
func assertRequestCounts(t testing.TB, receiver *servertest.Receiver, expectedDeliveryCount, expectedRequestCount int) {
	t.Helper()
	requestCounts := map[string]int{}
	for _, request := range receiver.ListRequests() {
		requestCounts[request.Target+" "+request.Header.Get("Webhook-Id")]++
	}
	if len(requestCounts) != expectedDeliveryCount {
		t.Errorf("deliveryCount=%d, expected %d", len(requestCounts), expectedDeliveryCount)
	}
	for delivery, count := range requestCounts {
		if count != expectedRequestCount {
			t.Fatalf("delivery=%s: requestCount=%d, expected %d", delivery, count, expectedRequestCount)
		}
	}
}

// A databaseSession is the test's own connection to the database.
type databaseSession struct {
	t    testing.TB
	conn *pgx.Conn
}

func openSession(t testing.TB, url string) databaseSession {
	conn := testutil.RequireValue(pgx.Connect(t.Context(), url+"&default_query_exec_mode=exec"))(t)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return databaseSession{t, conn}
}

func (s databaseSession) executeSQL(sql string) {
	s.t.Helper()
	testutil.RequireValue(s.conn.Exec(s.t.Context(), sql))(s.t)
}

func (s databaseSession) queryInt(sql string) (value int64) {
	s.t.Helper()
	testutil.RequireNoError(s.t, s.conn.QueryRow(s.t.Context(), sql).Scan(&value))
	return value
}

func (s databaseSession) countLockWaiters() int64 {
	return s.queryInt(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
}

// addCommitTrigger runs statement during the commit of each change, such as "INSERT ON events", whose row matches condition.
func (s databaseSession) addCommitTrigger(change, condition, statement string) {
	s.executeSQL(`CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + statement + `; RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER at_commit AFTER ` + change + ` INITIALLY DEFERRED FOR EACH ROW WHEN (` + condition + `) EXECUTE FUNCTION at_commit()`)
}
