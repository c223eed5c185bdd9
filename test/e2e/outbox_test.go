package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// blockOutboxDeletesSQL makes each DELETE wait for an advisory lock that the test holds, so that the server can be killed
// after it stores the events and before it deletes their rows.
const blockOutboxDeletesSQL = `CREATE FUNCTION block_delete() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$;
	CREATE TRIGGER block_delete BEFORE DELETE ON tidings_outbox EXECUTE FUNCTION block_delete();
	SELECT pg_advisory_lock(1)`

const fromLockWaitersSQL = ` FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`

func TestOutbox_KilledBeforeDelete_CreatesOneEventPerRow(t *testing.T) {
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			const rowCount = 200
			url := pgtest.CreateDatabase(t)
			conn := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
			defer conn.Close(t.Context())
			execSQL := func(sql string, arguments ...any) {
				testutil.RequireValue(conn.Exec(t.Context(), sql, arguments...))(t)
			}
			waitUntilSQL := func(condition string) {
				testutil.WaitUntil(t, condition, func() (isTrue bool) {
					testutil.RequireNoError(t, conn.QueryRow(t.Context(), "SELECT "+condition).Scan(&isTrue))
					return isTrue
				})
			}
			const insertRowsSQL = `INSERT INTO tidings_outbox (tenant, type, id, ordering_key, data)
				SELECT 'acme', 'order.paid', n::text, 'key', '{}' FROM generate_series($1::int, $2::int) n`
			execSQL(string(testutil.RequireValue(binarytest.NewCommand(t, "outbox", "schema").Output())(t)))
			execSQL(blockOutboxDeletesSQL)

			flags := []string{"--outbox", url}
			if database == "postgres" {
				flags = append(flags, "--database", pgtest.CreateDatabase(t))
			}
			s := binarytest.StartServer(t, flags...)
			servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
			execSQL(insertRowsSQL, 0, rowCount/2-1)
			waitUntilSQL("count(*) > 0" + fromLockWaitersSQL)
			s.KillProcess()
			execSQL("SELECT pg_terminate_backend(pid)" + fromLockWaitersSQL) // otherwise the DELETE would run when the lock is released
			waitUntilSQL("count(*) = 0" + fromLockWaitersSQL)
			waitUntilSQL("count(*) = " + strconv.Itoa(rowCount/2) + " FROM tidings_outbox")
			execSQL("SELECT pg_advisory_unlock(1)")

			s.StartProcess()
			if database == "postgres" {
				binarytest.StartServer(t, flags...)
				binarytest.StartServer(t, flags...)
			}
			for n := rowCount / 2; n < rowCount; n++ {
				execSQL(insertRowsSQL, n, n)
			}
			waitUntilSQL("count(*) = 0 FROM tidings_outbox")
			assertOneEventPerRow(t, s.Client.For("acme"), rowCount)
		})
	}
}

func assertOneEventPerRow(t *testing.T, client *tidings.Client, rowCount int) {
	t.Helper()
	events := testutil.RequireValue(client.Feed(t.Context(), tidings.FeedQuery{Limit: 2 * rowCount}))(t).Data
	deliveries := testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{}))
	if len(events) != rowCount || len(deliveries) != rowCount {
		t.Errorf("%d rows produced %d events and %d deliveries", rowCount, len(events), len(deliveries))
	}
	for n, event := range events {
		if !strings.HasPrefix(string(event), `{"id":"`+strconv.Itoa(n)+`"`) {
			t.Fatalf("feed event at index %d is out of order: %s", n, event)
		}
	}
}
