package resilience

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// largeData is stored outside its row: in overflow pages on SQLite, and in TOAST chunks on PostgreSQL.
var largeData = buildRandomData(3 * vfs.PageSize)

// corruptLargeData makes the only stored copy of largeData unreadable, and restarts the server.
func corruptLargeData(t *testing.T, s *servertest.Server) {
	s.StopGracefully()
	defer s.StartStoppedServer()
	if s.Config.Database != "" {
		deleteToastChunks(t, openPostgres(t, s.Config.Database), "events")
		return
	}
	path := filepath.Join(s.Config.Data, sqlite.FileName)
	content := testutil.RequireValue(os.ReadFile(path))(t)
	// An overflow page begins with the 4-byte number of the next one.
	offset := bytes.Index(content, largeData[len(largeData)/2:][:16])
	copy(content[offset-offset%vfs.PageSize:], "\x7f\xff\xff\xff")
	testutil.RequireNoError(t, os.WriteFile(path, content, 0o600))
}

// deleteToastChunks declares the TOAST table an ordinary one meanwhile, because those cannot be modified.
func deleteToastChunks(t *testing.T, db *sql.DB, table string) {
	toastTable := queryText(t, db, `SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = '`+table+`'`)
	const setKind = `UPDATE pg_class SET relkind = $1::text::"char" WHERE oid = $2::text::regclass`
	executeSQL(t, db, setKind, "r", toastTable)
	executeSQL(t, db, `DELETE FROM `+toastTable)
	executeSQL(t, db, setKind, "t", toastTable)
}

func publishAroundLargeEvent(t *testing.T, client *tidings.Client) {
	for _, event := range []tidings.Event{{ID: "before"}, {ID: "corrupt", Data: largeData}, {ID: "after1"}, {ID: "after2"}} {
		event.OrderingKey = "key"
		servertest.PublishEvent(t, client, event)
	}
}

func TestDispatch_CorruptPageInBacklog_FailsOnlyThatDelivery(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		receivers := map[string]*servertest.Receiver{}
		for _, isOrdered := range []bool{false, true} {
			d, receiver := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{State: new(tidings.Paused), Ordered: &isOrdered})
			receivers[d.ID] = receiver
		}
		publishAroundLargeEvent(t, s.Client.For("acme"))
		corruptLargeData(t, s)

		client := s.Client.For("acme")
		for id := range receivers {
			testutil.RequireValue(client.ChangeDestination(t.Context(), id, tidings.DestinationChange{State: new(tidings.Active)}))(t)
		}
		servertest.WaitForEmptyQueue(t, client)
		for id, receiver := range receivers {
			var eventIDs []string
			for _, request := range receiver.ListRequests() {
				eventIDs = append(eventIDs, request.Header.Get("Webhook-Id"))
			}
			slices.Sort(eventIDs)
			testutil.AssertEqual(t, "received events", strings.Join(eventIDs, " "), "after1 after2 before")
			waitForLog(t, s, "tenant=acme destination="+id)
		}
		failed := testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{Reason: tidings.EventCorrupt}))
		testutil.AssertEqual(t, "count of event_corrupt deliveries", len(failed), 2)
	})
}

func TestRetention_CorruptPage_PrunesOtherEvents(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		publishAroundLargeEvent(t, s.Client.For("acme"))
		corruptLargeData(t, s)
		s.AdvanceClock(time.Duration(s.Config.Retention) + time.Hour)
		for _, id := range []string{"before", "after2"} {
			testutil.WaitUntil(t, id+" is pruned", func() bool {
				_, err := s.Client.For("acme").EventRecord(t.Context(), id)
				return tidings.HasCode(err, tidings.CodeNotFound)
			})
		}
	})
}

func assertOnlyCorruptRowRemains(t *testing.T, s *servertest.Server, db *sql.DB) {
	t.Helper()
	waitForEmptyOutbox(t, db)
	testutil.AssertEqual(t, "remaining rows", queryText(t, db, `SELECT string_agg(id || ' ' || split_part(error, ':', 1), ',') FROM tidings_outbox`), "corrupt internal")
	testutil.RequireValue(s.Client.For("acme").EventRecord(t.Context(), "later"))(t)
}

func TestOutbox_PublishMeetsCorruptPage_PublishesLaterRows(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "corrupt", Data: largeData})
		url, db := createOutbox(t)
		insertOutboxRow(t, db, "corrupt", largeData) // a repeat, which is compared with the stored event
		insertOutboxRow(t, db, "later", []byte(`{}`))
		withOutbox(url)(&s.Config)
		corruptLargeData(t, s)
		assertOnlyCorruptRowRemains(t, s, db)
	})
}

func TestOutbox_RowIsCorrupt_PublishesOtherRows(t *testing.T) {
	t.Parallel()
	url, db := createOutbox(t)
	insertOutboxRow(t, db, "earlier", []byte(`{}`))
	insertOutboxRow(t, db, "corrupt", largeData)
	insertOutboxRow(t, db, "later", []byte(`{}`))
	deleteToastChunks(t, db, "tidings_outbox")
	assertOnlyCorruptRowRemains(t, servertest.StartServer(t, withOutbox(url)), db)
}
