package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

func TestStore_ConcurrentDuplicatesInSeveralInboxes_ProcessesEachOnce(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		const eventCount = 70
		var group errgroup.Group
		inboxes := make([]*inbox.Inbox, 3)
		for i := range inboxes {
			config := database.buildConfig(t, inbox.Config{})
			group.Go(func() (err error) { inboxes[i], err = inbox.Open(t.Context(), config); return err })
		}
		testutil.RequireNoError(t, group.Wait())
		var page []receiver.Event
		for i := range eventCount {
			page = append(page, newEvent(strconv.Itoa(eventCount-1-i)))
		}
		for _, eventInbox := range inboxes {
			startProcessing(t, eventInbox, insertEffect)
			for i := range 2 * eventCount {
				group.Go(func() error { return eventInbox.Store(t.Context(), newEvent(strconv.Itoa(i/2))) })
			}
			group.Go(func() error { return eventInbox.Advance(t.Context(), page, "cursor") })
		}
		testutil.RequireNoError(t, group.Wait())
		flushInbox(t, inboxes[0])
		database.assertEffectCount(t, eventCount)
		database.waitForRowCount(t, "state = 'processed' AND event IS NULL", eventCount)
	})
}

func TestRun_StoredEvent_PassesEventUnchanged(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		rcv := newReceiver(t, receiver.Config{Profile: "stripe"})
		expected, err := rcv.ReadEvent([]byte("{\"id\":\"e'1\", \"type\":\"a.b\",\"created\":1772366400,\"livemode\":false,\"data\":{\"object\":{\"z\": 1.10,\"a\":\"\\u0000<\xff\"}}}"))
		testutil.RequireNoError(t, err)
		expected.Delivery = receiver.Delivery{ID: "d1", Attempt: 3}
		eventInbox := database.openInbox(t, inbox.Config{Receiver: rcv})
		testutil.RequireNoError(t, eventInbox.Store(t.Context(), expected))
		processed := make(chan *inbox.Message, 1)
		startProcessing(t, eventInbox, func(_ context.Context, m *inbox.Message) error { processed <- m; return nil })
		flushInbox(t, eventInbox)
		if m := <-processed; !reflect.DeepEqual(m.Event, expected) || m.Try != 1 || m.ReceivedAt.IsZero() {
			t.Errorf("message = %+v\nexpected %+v", m, expected)
		}
	})
}

func TestStore_SameIDDifferentKeys_StoresEachKey(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		rcv := newReceiver(t, receiver.Config{Profile: "mosaicdeck"})
		eventInbox := database.openInbox(t, inbox.Config{Receiver: rcv})
		for range 2 {
			for hour, state := range []string{"firing", "firing", "resolved"} {
				e, err := rcv.ReadEvent(fmt.Appendf(nil, `{"id":"ae_1","state":%q,"at":"2026-03-01T0%d:00:00.000Z"}`, state, hour))
				testutil.RequireNoError(t, err)
				testutil.RequireNoError(t, eventInbox.Store(t.Context(), e))
			}
		}
		startProcessing(t, eventInbox, insertEffect)
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 3)
	})
}

func TestStore_KeyInvalidForTextColumn_Deduplicates(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		for _, key := range []string{"a\x00b", "a\x00c", "\xff", strings.Repeat("k", 9000), "a\x00b"} {
			testutil.RequireNoError(t, eventInbox.Store(t.Context(), receiver.Event{Key: key, ID: key, JSON: []byte("{}"), Delivery: receiver.Delivery{ID: key}}))
		}
		if eventInbox.Store(t.Context(), receiver.Event{JSON: []byte("{}")}) == nil {
			t.Error("Store accepted an event with an empty Key, expected an error")
		}
		startProcessing(t, eventInbox, insertEffect)
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 4)
	})
}

func TestOpen_DifferentNamesInOneDatabase_IsolatesInboxes(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		first, second := database.openInbox(t, inbox.Config{Name: "a"}), database.openInbox(t, inbox.Config{Name: "b"})
		testutil.RequireNoError(t, first.Advance(t.Context(), []receiver.Event{newEvent("e")}, "cursor of a"))
		storeEvents(t, second, "e")
		startProcessing(t, first, insertEffect)
		flushInbox(t, first)
		stats, err := second.Stats(t.Context())
		testutil.RequireNoError(t, err)
		cursor, err := second.Cursor(t.Context())
		testutil.RequireNoError(t, err)
		if stats.Pending != 1 || stats.OldestPending.IsZero() || cursor != "" {
			t.Errorf("second inbox: stats = %+v, cursor = %q; expected one pending message and no cursor", stats, cursor)
		}
	})
}

func TestRun_OneWorkerOneConnection_PreservesPageOrder(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		database.db.SetMaxOpenConns(1)
		eventInbox := database.openInbox(t, inbox.Config{DB: database.db, Workers: 1})
		testutil.RequireNoError(t, eventInbox.Advance(t.Context(), []receiver.Event{newEvent("c"), newEvent("a"), newEvent("b"), newEvent("c")}, "1"))
		var order string
		stop := startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error { order += m.ID; return insertEffect(ctx, m) })
		flushInbox(t, eventInbox)
		stop()
		testutil.AssertEqual(t, "processing order", order, "cab")
	})
}

func TestStore_ProcessFuncBlocked_DoesNotBlock(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		blocked := make(chan struct{})
		startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error {
			if m.ID != "slow" {
				return insertEffect(ctx, m)
			}
			if database.dialect == inbox.PostgreSQL { // on PostgreSQL an open transaction does not block Store either
				_, _ = m.Tx()
			}
			blocked <- struct{}{}
			<-blocked
			return insertEffect(ctx, m)
		})
		storeEvents(t, eventInbox, "slow")
		<-blocked
		storeEvents(t, eventInbox, "slow", "other")
		database.waitForRowCount(t, "state = 'processed'", 1)
		close(blocked)
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 2)
	})
}

func TestTx_TxTimeoutExceeded_RollsBack(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{TxTimeout: 50 * time.Millisecond, Delays: []time.Duration{}})
		storeEvents(t, eventInbox, "blocked")
		blocked := make(chan struct{})
		stop := startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error {
			if m.ID == "blocked" {
				_ = insertEffect(ctx, m)
				blocked <- struct{}{}
				<-blocked
			}
			return nil
		})
		<-blocked
		storeEvents(t, eventInbox, "other")
		_, err := database.db.Exec(`UPDATE tidings_inbox SET attempt = 1`) // waits for the transaction to end
		close(blocked)
		testutil.RequireNoError(t, err)
		stop()
		database.assertEffectCount(t, 0)
		if failures := testutil.CollectAll(t, eventInbox.SetAside(t.Context())); len(failures) != 1 || failures[0].Key != "blocked" {
			t.Errorf("dead letters = %+v, expected only the key \"blocked\"", failures)
		}
	})
}

func TestRun_LeaseExpired_DiscardsStaleAttempt(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		storeEvents(t, eventInbox, "e")
		stalled := make(chan struct{})
		stop := startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error {
			if m.Try == 1 {
				database.advanceClock(time.Minute)
				<-stalled
			}
			return insertEffect(ctx, m)
		})
		flushInbox(t, eventInbox)
		close(stalled)
		stop()
		database.assertEffectCount(t, 1)
		database.waitForRowCount(t, "state = 'processed' AND tries = 2", 1)
	})
}

func TestRun_ProcessFuncFails_RetriesAfterDelay(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{Workers: 1, Delays: []time.Duration{time.Hour}})
		startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error {
			if m.ID == "flaky" && m.Try == 1 {
				return errors.New("transient failure")
			}
			return insertEffect(ctx, m)
		})
		storeEvents(t, eventInbox, "flaky")
		database.waitForRowCount(t, "error = 'transient failure'", 1)
		database.advanceClock(50 * time.Minute)
		storeEvents(t, eventInbox, "later")
		database.waitForRowCount(t, "state = 'processed' AND event_key = 'later'", 1)
		database.assertEffectCount(t, 1)
		database.advanceClock(10 * time.Minute)
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 2)
	})
}

func TestRun_FailingMessages_DeadLettersThemAndProcessesOthers(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		var isRepaired atomic.Bool
		rcv := newReceiver(t, receiver.Config{Validate: func(e receiver.Event) error {
			if e.ID == "invalid" && !isRepaired.Load() {
				return errors.New("schema violation")
			}
			return nil
		}})
		eventInbox := database.openInbox(t, inbox.Config{Receiver: rcv, Workers: 1, Delays: []time.Duration{0, 0}})
		storeEvents(t, eventInbox, "fails", "panics", "permanent", "invalid", "good")
		startProcessing(t, eventInbox, func(ctx context.Context, m *inbox.Message) error {
			if err := insertEffect(ctx, m); err != nil || isRepaired.Load() {
				return err
			}
			switch m.ID {
			case "fails":
				return errors.New("broken\x00\xff" + strings.Repeat("é", 9000))
			case "panics":
				panic("test panic")
			case "permanent":
				return inbox.Permanent(errors.New("not retryable"))
			}
			return inbox.Permanent(nil)
		})
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 1)
		storeEvents(t, eventInbox, "fails") // a duplicate does not requeue the message
		if stats, err := eventInbox.Stats(t.Context()); err != nil || stats != (inbox.Stats{SetAside: 4}) {
			t.Errorf("Stats() = %+v, %v; expected only SetAside=4", stats, err)
		}

		expected := map[string]string{"fails": "3 broken", "panics": "3 panic: test panic", "permanent": "1 not retryable", "invalid": "1 invalid event: schema"}
		isRepaired.Store(true)
		testutil.RequireNoError(t, eventInbox.Discard(t.Context(), "permanent"))
		for _, f := range testutil.CollectAll(t, eventInbox.SetAside(t.Context())) {
			if actual := fmt.Sprint(f.Tries, " ", f.Error); !strings.HasPrefix(actual, expected[f.Key]) || string(f.Event) != string(newEvent(f.Key).JSON) {
				t.Errorf("%s: tries and error = %.60q, event = %s; expected the prefix %q and the stored event", f.Key, actual, f.Event, expected[f.Key])
			}
			testutil.RequireNoError(t, eventInbox.Retry(t.Context(), f.Key))
		}
		storeEvents(t, eventInbox, "permanent")
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 4)
		if err := eventInbox.Retry(t.Context(), "good"); !errors.Is(err, inbox.ErrNotSetAside) {
			t.Errorf("Retry of a processed message returned %v, expected ErrNotSetAside", err)
		}
	})
}

func TestSetAside_EqualTimestampsAcrossPages_ListsEachOnce(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		testutil.RequireNoError(t, eventInbox.Advance(t.Context(), newEvents(250), ""))
		_, err := database.db.Exec(`UPDATE tidings_inbox SET state = 'aside', due_at = 1`)
		testutil.RequireNoError(t, err)
		for f, err := range eventInbox.SetAside(t.Context()) {
			testutil.RequireNoError(t, err)
			testutil.RequireNoError(t, eventInbox.Retry(t.Context(), f.Key))
		}
		if stats, err := eventInbox.Stats(t.Context()); err != nil || stats.Pending != 250 {
			t.Errorf("Stats() = %+v, %v; expected Pending=250", stats, err)
		}
	})
}

func newEvents(count int) []receiver.Event {
	events := make([]receiver.Event, count)
	for i := range events {
		events[i] = newEvent(strconv.Itoa(i))
	}
	return events
}

func TestRun_RetentionElapsed_PrunesOnlyProcessedKeys(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{Retention: time.Hour})
		testutil.RequireNoError(t, eventInbox.Advance(t.Context(), newEvents(1100), "")) // exceeds pruneBatchSize
		_, err := database.db.Exec(`UPDATE tidings_inbox SET state = CASE event_key WHEN '1' THEN 'aside' ELSE 'processed' END`)
		testutil.RequireNoError(t, err)
		database.advanceClock(40 * time.Minute)
		storeEvents(t, eventInbox, "recent")
		stop := startProcessing(t, eventInbox, insertEffect)
		flushInbox(t, eventInbox)
		stop()

		database.advanceClock(40 * time.Minute)
		startProcessing(t, eventInbox, insertEffect)
		database.waitForRowCount(t, "1 = 1", 2)
		storeEvents(t, eventInbox, "0", "1", "recent")
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 2) // "recent", and "0", whose key was pruned
	})
}

func TestRun_ContextCancelled_CompletesInFlightAttempt(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		storeEvents(t, eventInbox, "e")
		ctx, cancel := context.WithCancel(t.Context())
		eventInbox.Run(ctx, func(ctx context.Context, m *inbox.Message) error { cancel(); return insertEffect(ctx, m) })
		database.assertEffectCount(t, 1)
	})
}

func TestStore_DatabaseOutage_FailsThenRecovers(t *testing.T) {
	server := pgtest.StartServer(t)
	database := newTestDatabase(t, inbox.PostgreSQL, server.CreateDatabase)
	eventInbox := database.openInbox(t, inbox.Config{Delays: make([]time.Duration, 9), Timeout: time.Second})
	startProcessing(t, eventInbox, insertEffect)
	server.StopServer(t)
	if eventInbox.Store(t.Context(), newEvent("e")) == nil {
		t.Error("Store succeeded while the database was stopped, expected an error")
	}
	server.RestartServer(t)
	for ctx := newTimeoutContext(t); eventInbox.Store(ctx, newEvent("e")) != nil || eventInbox.Flush(ctx) != nil; { // retries until the pool has dropped its broken connections
		testutil.RequireNoError(t, ctx.Err())
	}
	database.db = database.openPool(t)
	database.assertEffectCount(t, 1)
}

func TestOpen_InvalidConfig_ReturnsDescriptiveError(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "app.db"))
	testutil.RequireNoError(t, err)
	defer db.Close()
	rcv := newReceiver(t, receiver.Config{})
	for expected, c := range map[string]inbox.Config{
		"set DB":             {},
		"set Dialect":        {DB: db, Receiver: rcv},
		"negative":           {DB: db, Receiver: rcv, Dialect: inbox.SQLite, Delays: []time.Duration{-1}},
		"busy_timeout(5000)": {DB: db, Receiver: rcv, Dialect: inbox.SQLite},
		"open on PostgreSQL": {DB: db, Receiver: rcv, Dialect: inbox.PostgreSQL},
	} {
		if _, err := inbox.Open(t.Context(), c); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
}

// Every commit is fsynced, on both databases.
func BenchmarkInbox(b *testing.B) {
	body := []byte(`{"id":"e","type":"a.b","data":{"text":"` + strings.Repeat("x", 1000) + `"}}`)
	storeConcurrently := func(b *testing.B, eventInbox *inbox.Inbox, senderCount int) {
		var sequence atomic.Int64
		var senderGroup sync.WaitGroup
		for range senderCount {
			senderGroup.Go(func() {
				for i := sequence.Add(1); i <= int64(b.N); i = sequence.Add(1) {
					if err := eventInbox.Store(b.Context(), receiver.Event{Key: fmt.Sprintf("%036d", i), JSON: body}); err != nil {
						b.Error(err)
					}
				}
			})
		}
		senderGroup.Wait()
	}
	for _, dialect := range dialects {
		createDatabase := pgtest.CreateDatabase
		if dialect == inbox.PostgreSQL {
			createDatabase = pgtest.StartServer(b).CreateDatabase
		}
		runBenchmark := func(name string, workload func(*testing.B, *inbox.Inbox)) {
			b.Run(string(dialect)+"/"+name, func(b *testing.B) {
				eventInbox := newTestDatabase(b, dialect, createDatabase).openInbox(b, inbox.Config{})
				b.ResetTimer()
				workload(b, eventInbox)
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
			})
		}
		runBenchmark("store/senders=1", func(b *testing.B, eventInbox *inbox.Inbox) { storeConcurrently(b, eventInbox, 1) })
		runBenchmark("store/senders=32", func(b *testing.B, eventInbox *inbox.Inbox) { storeConcurrently(b, eventInbox, 32) })
		runBenchmark("process", func(b *testing.B, eventInbox *inbox.Inbox) {
			storeConcurrently(b, eventInbox, 256)
			b.ResetTimer()
			startProcessing(b, eventInbox, insertEffect)
			flushInbox(b, eventInbox)
		})
	}
}
