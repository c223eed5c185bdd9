package outbox_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

const maxEventBytes = 1 << 20

// An application is a connection to the database that contains the outbox.
type application struct {
	t    testing.TB
	url  string
	conn *pgx.Conn
}

func connectApplication(t testing.TB, url string) *application {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url+"&client_encoding=UTF8")
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return &application{t, url, conn}
}

func newApplication(t testing.TB) *application {
	t.Helper()
	app := connectApplication(t, pgtest.CreateDatabase(t))
	app.execSQL(outbox.Schema)
	return app
}

func (app *application) execSQL(sql string, args ...any) {
	app.t.Helper()
	_, err := app.conn.Exec(app.t.Context(), sql, args...)
	testutil.RequireNoError(app.t, err)
}

func (app *application) queryText(sql string, args ...any) (value string) {
	app.t.Helper()
	testutil.RequireNoError(app.t, app.conn.QueryRow(app.t.Context(), sql, args...).Scan(&value))
	return value
}

func (app *application) insertRows(ids ...string) {
	app.t.Helper()
	app.execSQL(`INSERT INTO tidings_outbox (tenant, type, data, id) SELECT 'acme', 'order.created', '{}', unnest($1::text[])`, ids)
}

// insertNumberedRows inserts rows with default ids, whose data starts with the row number.
func (app *application) insertNumberedRows(rowCount, paddingBytes int) {
	app.t.Helper()
	app.execSQL(`INSERT INTO tidings_outbox (tenant, type, ordering_key, data)
		SELECT 'acme', 'order.created', 'key', format('{"n":%s,"pad":"%s"}', n, repeat('x', $2))
		FROM generate_series(1, $1) n`, rowCount, paddingBytes)
}

func (app *application) waitUntilDrained() {
	app.t.Helper()
	testutil.WaitUntil(app.t, "the outbox is drained", func() bool {
		return app.queryText(`SELECT count(*)::text FROM (SELECT FROM tidings_outbox WHERE error IS NULL ORDER BY position LIMIT 1) head`) == "0"
	})
}

// A fakePublisher stores events in memory, deduplicated by id.
type fakePublisher struct {
	validateEvent func(tidings.Event) error // optional

	mu             sync.Mutex
	events         []tidings.Event
	isStored       map[string]bool
	duplicateCount int
}

func (f *fakePublisher) PublishEach(_ context.Context, events []tidings.Event) []error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isStored == nil {
		f.isStored = map[string]bool{}
	}
	results := make([]error, len(events))
	for i, event := range events {
		if f.validateEvent != nil {
			results[i] = f.validateEvent(event)
		}
		switch {
		case tidings.HasCode(results[i], tidings.CodeInvalid):
		case results[i] != nil:
			return append(results[:i], repeatError(events[i:], results[i])...)
		case f.isStored[event.ID]:
			f.duplicateCount++
		default:
			f.isStored[event.ID] = true
			f.events = append(f.events, event)
		}
	}
	return results
}

func repeatError(events []tidings.Event, err error) []error {
	return slices.Repeat([]error{err}, len(events))
}

func (f *fakePublisher) listStoredEvents() []tidings.Event {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events)
}

func (f *fakePublisher) assertStoredIDs(t *testing.T, expected ...string) {
	t.Helper()
	var actual []string
	for _, event := range f.listStoredEvents() {
		actual = append(actual, event.ID)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("stored ids=%v, expected %v", actual, expected)
	}
}

// A drainerNode is a running Drainer.
type drainerNode struct {
	stopDrainer func()
	metrics     *telemetry.Metrics

	mu  sync.Mutex
	log bytes.Buffer
}

func startNode(t testing.TB, url string, publisher source.Publisher) *drainerNode {
	t.Helper()
	n := &drainerNode{metrics: telemetry.NewMetrics("test", time.Now, func(context.Context) (telemetry.Backlog, error) {
		return telemetry.Backlog{}, nil
	})}
	drainer, err := outbox.New(url, maxEventBytes, n.metrics, telemetry.NewLogger(n, slog.LevelInfo, false))
	testutil.RequireNoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := drainer.Run(ctx, publisher); err != nil {
			t.Error(err)
		}
	})
	n.stopDrainer = func() { cancel(); running.Wait() }
	t.Cleanup(n.stopDrainer)
	return n
}

func (n *drainerNode) Write(p []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(p)
}

func (n *drainerNode) readLog() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.String()
}

func (n *drainerNode) waitForLog(t *testing.T, text string) {
	t.Helper()
	testutil.WaitUntil(t, "the log contains "+text, func() bool { return strings.Contains(n.readLog(), text) })
}

func (n *drainerNode) waitForMetric(t *testing.T, line string) {
	t.Helper()
	testutil.WaitUntil(t, "the metrics contain "+line, func() bool {
		recorder := httptest.NewRecorder()
		n.metrics.NewHandler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return strings.Contains(recorder.Body.String(), "\n"+line+"\n")
	})
}
