package cluster

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestBackgroundTasks_StatementsFail_AreLoggedAndCounted(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	db := openSession(t, url)
	node := startNodes(t, url, 2)[0]
	client := node.Client.For("acme")
	createDestinations(t, client, destinationCount)
	waitForFailure := func(task, message string) {
		t.Helper()
		testutil.WaitUntil(t, "a failure of "+task+" is logged and counted", func() bool {
			node.Stats.FlushCounts(t.Context())
			return strings.Contains(node.GetLog(), message) &&
				strings.Contains(node.SendRequest("GET /metrics", "").Body, `tidings_job_failures_total{task="`+task+`"}`)
		})
	}

	db.executeSQL(`ALTER TABLE rollups RENAME TO renamed_rollups; ALTER FUNCTION pg_notify RENAME TO renamed_notify`)
	servertest.PublishEvent(t, client, tidings.Event{})
	waitForFailure("rollups", "cannot save attempt counts")
	waitForFailure("notify", "cannot notify other nodes")
	db.executeSQL(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'`)
	waitForFailure("listen", "cannot listen for notifications")
	db.executeSQL(`ALTER TABLE queue RENAME TO renamed_queue`)
	waitForFailure("poll", "cannot poll for due deliveries")
}
