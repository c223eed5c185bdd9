package inbox_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/receiver"
	"github.com/tidings/tidings/receiver/inbox"
)

// The files in testdata/format1 were written by this package at commit 19f42fd, with its clock fixed
// at format1Time. They represent inbox databases in existing deployments, so they are never edited or regenerated.
// Each event id names the state of its row; "claimed" was being processed when the snapshot was taken.
var format1Time = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func buildFormat1JSON(id string) []byte {
	return fmt.Appendf(nil, `{"id":%q,"type":"order.paid","timestamp":"2026-03-01T11:00:00Z","data":{"z": 1.10,"a":"\u0000<é'"}}`, id)
}

// runOnEachFormat1Database runs test on a copy of each fixture, with the clock at format1Time.
func runOnEachFormat1Database(t *testing.T, test func(*testing.T, *testDatabase)) {
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			database := &testDatabase{dialect: dialect}
			database.advanceClock(time.Until(format1Time))
			if dialect == inbox.SQLite {
				path := filepath.Join(t.TempDir(), "app.db")
				testutil.RequireNoError(t, os.WriteFile(path, testutil.RequireValue(os.ReadFile("testdata/format1/sqlite.db"))(t), 0o600))
				database.dataSourceName = "file:" + path + "?_pragma=busy_timeout(10000)"
				database.db = database.openPool(t)
			} else {
				database.dataSourceName = pgtest.CreateDatabase(t)
				database.db = database.openPool(t)
				dump := testutil.RequireValue(os.ReadFile("testdata/format1/postgres.sql"))(t)
				testutil.RequireValue(database.db.Exec(string(dump)))(t)
			}
			test(t, database)
		})
	}
}

// processPending processes all pending messages, and returns them by key.
func processPending(t *testing.T, eventInbox *inbox.Inbox) map[string][]*inbox.Message {
	t.Helper()
	var mu sync.Mutex
	messages := map[string][]*inbox.Message{}
	stop := startProcessing(t, eventInbox, func(_ context.Context, m *inbox.Message) error {
		mu.Lock()
		defer mu.Unlock()
		messages[m.Key] = append(messages[m.Key], m)
		return nil
	})
	flushInbox(t, eventInbox)
	stop()
	return messages
}

func TestOpen_Format1_ReadsStatsCursorAndDeadLetters(t *testing.T) {
	runOnEachFormat1Database(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		stats := testutil.RequireValue(eventInbox.Stats(t.Context()))(t)
		testutil.AssertEqual(t, "Pending", stats.Pending, 5)
		testutil.AssertEqual(t, "SetAside", stats.SetAside, 1)
		testutil.AssertEqual(t, "OldestPending", stats.OldestPending.UTC(), format1Time)
		testutil.AssertEqual(t, "cursor", testutil.RequireValue(eventInbox.Cursor(t.Context()))(t), "cursor-of-default")

		failures := testutil.CollectAll(t, eventInbox.SetAside(t.Context()))
		if len(failures) != 1 {
			t.Fatalf("dead letters = %+v, expected one", failures)
		}
		failure := failures[0]
		testutil.AssertEqual(t, "Key", failure.Key, "dead-letter")
		testutil.AssertEqual(t, "Event", string(failure.Event), string(buildFormat1JSON("dead-letter")))
		testutil.AssertEqual(t, "Tries", failure.Tries, 1)
		testutil.AssertEqual(t, "Error", failure.Error, "order not found")
		testutil.AssertEqual(t, "ReceivedAt", failure.ReceivedAt.UTC(), format1Time)
		testutil.AssertEqual(t, "SetAsideAt", failure.SetAsideAt.UTC(), format1Time)
	})
}

func TestRun_Format1_ProcessesEachUnprocessedMessageOnce(t *testing.T) {
	runOnEachFormat1Database(t, func(t *testing.T, database *testDatabase) {
		eventInbox := database.openInbox(t, inbox.Config{})
		// All but "new" are duplicates. The long key is stored as a digest.
		for _, id := range []string{"processed", "processed-" + strings.Repeat("k", 1024), "discarded", "dead-letter", "pending", "new"} {
			testutil.RequireNoError(t, eventInbox.Store(t.Context(), receiver.Event{Key: id, ID: id, JSON: buildFormat1JSON(id)}))
		}
		testutil.RequireNoError(t, eventInbox.Retry(t.Context(), "dead-letter"))
		database.advanceClock(time.Hour) // past the lease of "claimed" and the delay of "retrying"

		messages := processPending(t, eventInbox)
		expectedTries := map[string]int{"pending": 1, "from-feed": 1, "requeued": 1, "dead-letter": 1, "new": 1, "claimed": 2, "retrying": 3}
		testutil.AssertEqual(t, "processed key count", len(messages), len(expectedTries))
		for key, expectedTry := range expectedTries {
			if len(messages[key]) != 1 {
				t.Fatalf("%s was processed %d times, expected once", key, len(messages[key]))
			}
			expectedDelivery := receiver.Delivery{ID: "delivery-1", Attempt: 2}
			if slices.Contains([]string{"from-feed", "new"}, key) {
				expectedDelivery = receiver.Delivery{}
			}
			m := messages[key][0]
			testutil.AssertEqual(t, key+": ID", m.ID, key)
			testutil.AssertEqual(t, key+": Try", m.Try, expectedTry)
			testutil.AssertEqual(t, key+": JSON", string(m.JSON), string(buildFormat1JSON(key)))
			testutil.AssertEqual(t, key+": Delivery", m.Delivery, expectedDelivery)
		}
		testutil.AssertEqual(t, "stats", testutil.RequireValue(eventInbox.Stats(t.Context()))(t), inbox.Stats{})
	})
}

func TestRun_Format1NamedInbox_KeepsCompositeKeyAndAdvancesCursor(t *testing.T) {
	runOnEachFormat1Database(t, func(t *testing.T, database *testDatabase) {
		rcv := newReceiver(t, receiver.Config{Profile: "mosaicdeck"})
		eventInbox := database.openInbox(t, inbox.Config{Name: "alerts", Receiver: rcv})
		testutil.AssertEqual(t, "stored cursor", testutil.RequireValue(eventInbox.Cursor(t.Context()))(t), "cursor-of-alerts")
		testutil.AssertEqual(t, "Pending", testutil.RequireValue(eventInbox.Stats(t.Context()))(t).Pending, 1)

		duplicate := testutil.RequireValue(rcv.ReadEvent([]byte(`{"id":"ae_1","state":"firing","at":"2026-03-01T11:00:00.000Z"}`)))(t)
		testutil.RequireNoError(t, eventInbox.Advance(t.Context(), []receiver.Event{duplicate}, "next"))
		testutil.AssertEqual(t, "advanced cursor", testutil.RequireValue(eventInbox.Cursor(t.Context()))(t), "next")

		messages := processPending(t, eventInbox)
		if len(messages) != 1 || len(messages[duplicate.Key]) != 1 {
			t.Errorf("processed messages = %v, expected one with key %s", messages, duplicate.Key)
		}
	})
}
