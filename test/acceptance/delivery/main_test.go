// Package delivery tests the delivery path through the whole server: publish, store, sign, send and retry.
package delivery

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

type destinationChange = tidings.DestinationChange

// longTimeout exceeds the test timeout, so a test that passes did not wait for a blocked request to time out.
var longTimeout = new(tidings.Duration(2 * testutil.DefaultTimeout))

// runOnEachDatabase runs test in parallel with other tests, on both databases, with a client for the tenant "acme".
func runOnEachDatabase(t *testing.T, test func(*testing.T, *servertest.Server, *tidings.Client), options ...servertest.Option) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) { test(t, s, s.Client.For("acme")) }, options...)
}

func restartServer(s *servertest.Server) *tidings.Client {
	s.RestartServer()
	return s.Client.For("acme")
}

func createDestination(t *testing.T, client *tidings.Client, id, url string, change destinationChange) {
	t.Helper()
	change.URL = &url
	testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{ID: id, DestinationChange: change}))(t)
}

func setDestinationState(t *testing.T, client *tidings.Client, id string, state tidings.DestinationState) {
	t.Helper()
	testutil.RequireValue(client.ChangeDestination(t.Context(), id, destinationChange{State: &state}))(t)
}

// publishEvents publishes count events with the IDs e0, e1 and so on. If customize is not nil, it modifies each event.
func publishEvents(t *testing.T, client *tidings.Client, count int, customize func(int, *tidings.Event)) {
	t.Helper()
	var batch []tidings.Event
	for i := range count {
		event := tidings.Event{ID: fmt.Sprint("e", i), Type: "order.created", Data: []byte(`{}`)}
		if customize != nil {
			customize(i, &event)
		}
		batch = append(batch, event)
		if len(batch) == 1000 || i == count-1 {
			testutil.RequireValue(client.PublishBatch(t.Context(), batch))(t)
			batch = nil
		}
	}
}

func listDeliveries(t *testing.T, client *tidings.Client, query tidings.DeliveryQuery) []tidings.Delivery {
	t.Helper()
	return testutil.CollectAll(t, client.Deliveries(t.Context(), query))
}

// waitForDeliveryState waits until a delivery of eventID is in state, with at least minAttemptCount attempts. An empty state matches any.
func waitForDeliveryState(t *testing.T, client *tidings.Client, eventID string, state tidings.DeliveryState, minAttemptCount int) tidings.Delivery {
	t.Helper()
	return servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: eventID, State: state}, minAttemptCount)
}

func getEventID(r servertest.Request) string { return r.Header.Get("Webhook-Id") }

func listReceivedIDs(receiver *servertest.Receiver) (ids []string) {
	for _, r := range receiver.ListRequests() {
		ids = append(ids, getEventID(r))
	}
	return ids
}

func abortConnection(http.ResponseWriter, servertest.Request) { panic(http.ErrAbortHandler) }

// openDatabase opens a direct connection to the database of s.
func openDatabase(t *testing.T, s *servertest.Server) *sql.DB {
	driver, source := "pgx", s.Config.Database
	if source == "" {
		driver, source = "sqlite", filepath.Join(s.Config.Data, sqlite.FileName)+"?_pragma=busy_timeout(30000)"
	}
	db := testutil.RequireValue(sql.Open(driver, source))(t)
	t.Cleanup(func() { db.Close() })
	return db
}

// blockCommits holds the lock of the tenant "acme" until release is called.
func blockCommits(t *testing.T, s *servertest.Server) (release func()) {
	locked, done := make(chan struct{}), make(chan error)
	released, cancel := context.WithCancel(t.Context())
	go func() {
		done <- s.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
			tx.LockTenants("acme")
			_, err := tx.GetTenant("acme")
			close(locked)
			<-released.Done()
			return err
		})
	}()
	<-locked
	return func() {
		cancel()
		testutil.RequireNoError(t, <-done)
	}
}
