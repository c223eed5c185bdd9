package inbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A testDatabase is one receiver's database and clock. Each inbox opened on it has its own connection pool, to simulate a separate process.
type testDatabase struct {
	dialect        inbox.Dialect
	dataSourceName string
	db             *sql.DB
	clockOffset    atomic.Int64
}

var dialects = []inbox.Dialect{inbox.SQLite, inbox.PostgreSQL}

func runOnEachDialect(t *testing.T, test func(*testing.T, *testDatabase)) {
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) { test(t, newTestDatabase(t, dialect, pgtest.CreateDatabase)) })
	}
}

func newTestDatabase(t testing.TB, dialect inbox.Dialect, createPostgresDatabase func(testing.TB) string) *testDatabase {
	database := &testDatabase{dialect: dialect}
	if dialect == inbox.SQLite {
		database.dataSourceName = "file:" + filepath.Join(t.TempDir(), "app.db") + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	} else {
		database.dataSourceName = createPostgresDatabase(t)
	}
	database.db = database.openPool(t)
	_, err := database.db.Exec(`CREATE TABLE effects (name text)`)
	testutil.RequireNoError(t, err)
	return database
}

func (d *testDatabase) openPool(t testing.TB) *sql.DB {
	db, err := sql.Open(map[inbox.Dialect]string{inbox.SQLite: "sqlite", inbox.PostgreSQL: "pgx"}[d.dialect], d.dataSourceName)
	testutil.RequireNoError(t, err)
	db.SetMaxIdleConns(8)
	t.Cleanup(func() { testutil.RequireNoError(t, db.Close()) })
	return db
}

func (d *testDatabase) advanceClock(duration time.Duration) { d.clockOffset.Add(int64(duration)) }

func (d *testDatabase) buildConfig(t testing.TB, c inbox.Config) inbox.Config {
	if c.DB == nil {
		c.DB = d.openPool(t)
	}
	if c.Receiver == nil {
		c.Receiver = newReceiver(t, receiver.Config{})
	}
	if c.TxTimeout == 0 {
		c.TxTimeout = 20 * time.Second // tolerates a loaded machine
	}
	c.Dialect, c.Poll, c.Logger = d.dialect, 10*time.Millisecond, slog.New(slog.DiscardHandler)
	c.Now = func() time.Time { return time.Now().Add(time.Duration(d.clockOffset.Load())) }
	return c
}

func (d *testDatabase) openInbox(t testing.TB, c inbox.Config) *inbox.Inbox {
	t.Helper()
	eventInbox, err := inbox.Open(t.Context(), d.buildConfig(t, c))
	testutil.RequireNoError(t, err)
	return eventInbox
}

// assertEffectCount checks the number of rows committed by insertEffect, and that none is a duplicate.
func (d *testDatabase) assertEffectCount(t testing.TB, expected int) {
	t.Helper()
	var totalCount, distinctCount int
	testutil.RequireNoError(t, d.db.QueryRow(`SELECT count(*), count(DISTINCT name) FROM effects`).Scan(&totalCount, &distinctCount))
	if totalCount != expected || distinctCount != expected {
		t.Errorf("effect count = %d with %d distinct keys, expected %d", totalCount, distinctCount, expected)
	}
}

func insertEffect(ctx context.Context, m *inbox.Message) error {
	tx, err := m.Tx()
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO effects VALUES ($1)`, m.Key)
	}
	return err
}

func newReceiver(t testing.TB, c receiver.Config) *receiver.Receiver {
	c.FeedOnly, c.Logger = len(c.Secrets) == 0, slog.New(slog.DiscardHandler)
	r, err := receiver.New(c)
	testutil.RequireNoError(t, err)
	return r
}

func newEvent(id string) receiver.Event {
	return receiver.Event{Key: id, ID: id, JSON: fmt.Appendf(nil, `{"id":%q,"type":"a.b","data":{}}`, id)}
}

func storeEvents(t testing.TB, eventInbox *inbox.Inbox, ids ...string) {
	t.Helper()
	for _, id := range ids {
		testutil.RequireNoError(t, eventInbox.Store(newTimeoutContext(t), newEvent(id)))
	}
}

func startProcessing(t testing.TB, eventInbox *inbox.Inbox, process func(context.Context, *inbox.Message) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var runGroup sync.WaitGroup
	runGroup.Go(func() { eventInbox.Run(ctx, process) })
	stop = func() { cancel(); runGroup.Wait() }
	t.Cleanup(stop)
	return stop
}

func flushInbox(t testing.TB, eventInbox *inbox.Inbox) {
	t.Helper()
	testutil.RequireNoError(t, eventInbox.Flush(newTimeoutContext(t)))
}

func newTimeoutContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testutil.DefaultTimeout)
	t.Cleanup(cancel)
	return ctx
}

func (d *testDatabase) waitForRowCount(t *testing.T, where string, expected int) {
	t.Helper()
	ctx := newTimeoutContext(t)
	testutil.WaitUntil(t, fmt.Sprintf("%d rows match %s", expected, where), func() bool {
		var actual int
		testutil.RequireNoError(t, d.db.QueryRowContext(ctx, `SELECT count(*) FROM tidings_inbox WHERE `+where).Scan(&actual))
		return actual == expected
	})
}
