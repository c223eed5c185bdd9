package inbox_test

import (
	"database/sql"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

func TestStore_DuplicateWithStandbyDown_WaitsForStandby(t *testing.T) {
	primary := pgtest.StartServer(t)
	url := primary.CreateDatabase(t)
	standby := primary.StartSynchronousStandby(t)
	db := testutil.RequireValue(sql.Open("pgx", url))(t)
	defer db.Close()
	b := testutil.RequireValue(inbox.Open(t.Context(), inbox.Config{DB: db, Dialect: inbox.PostgreSQL, Receiver: newReceiver(t, receiver.Config{})}))(t)
	event := newEvent("duplicate")
	testutil.RequireNoError(t, b.Store(t.Context(), event))

	standby.StopServer(t)
	results := make(chan error, 1)
	go func() { results <- b.Store(t.Context(), event) }()
	testutil.WaitUntil(t, "the duplicate waits for the standby", func() (isWaiting bool) {
		if len(results) > 0 {
			t.Fatalf("Store returned %v while the standby was down", <-results)
		}
		testutil.RequireNoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'`).Scan(&isWaiting))
		return isWaiting
	})
	standby.RestartServer(t)
	testutil.RequireNoError(t, <-results)
	testutil.AssertEqual(t, "cursor", testutil.RequireValue(b.Cursor(t.Context()))(t), "")
}
