package recovery_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

var largeEventCount = flag.Int("large", 600, "number of 32 KiB events that the pruning test stores")

func withRetention(retention, failedRetention time.Duration) Option {
	return func(c *server.Config) {
		c.Retention, c.FailedRetention = server.Duration(retention), server.Duration(failedRetention)
	}
}

// runPruningJobs runs the event and record pruning jobs to completion.
func runPruningJobs(t *testing.T, s *Server) {
	t.Helper()
	runToCompletion(t, func() (bool, error) { return s.Maintenance.PruneEvents(t.Context()) })
	runToCompletion(t, func() (bool, error) { return s.Maintenance.PruneRecords(t.Context()) })
}

func TestRetention_FailedOrPendingDeliveries_AreRetainedLonger(t *testing.T) {
	newTest := func(retention, failedRetention time.Duration) func(*testing.T, *Server, *tidings.Client) {
		return func(t *testing.T, s *Server, acme *tidings.Client) {
			publishToNewDestination := func(eventType string, settings tidings.DestinationChange) {
				settings.EventTypes = &[]string{eventType}
				CreateReceiverDestination(t, acme, settings)
				PublishEvent(t, acme, tidings.Event{ID: eventType, Type: eventType})
			}
			publishToNewDestination("succeeded", activeSettings)
			WaitForEmptyQueue(t, acme)
			drainNode(t, s)
			publishWithIDs(t, acme, "unrouted")
			publishToNewDestination("failed", disabledSettings)
			publishToNewDestination("paused", pausedSettings)
			publishToNewDestination("pending", activeSettings)
			var age time.Duration
			assertEventsAtAge := func(targetAge time.Duration, expected ...string) {
				s.AdvanceClock(targetAge - age)
				age = targetAge
				runPruningJobs(t, s)
				assertIDs(t, fmt.Sprint("after ", targetAge), parseEventIDs(testutil.CollectAll(t, acme.Events(t.Context(), tidings.EventQuery{}))), expected...)
			}
			assertEventsAtAge(retention-time.Hour, "pending", "paused", "failed", "unrouted", "succeeded")
			assertEventsAtAge(retention+time.Hour, "pending", "paused", "failed")
			assertEventsAtAge(failedRetention-time.Hour, "pending", "paused", "failed")
			assertEventsAtAge(failedRetention+2*time.Hour, "pending", "paused")
			assertEventsAtAge(2*failedRetention, "pending", "paused")
			assertEventsAtAge(2*failedRetention+3*time.Hour, "pending")
			if counts := openDatabase(t, s).countRowsByTable(); counts["deliveries"] != 1 || counts["queue"] != 1 || counts["attempts"] != 0 {
				t.Errorf("row counts=%v, expected 1 delivery, 1 queue row and no attempts", counts)
			}
		}
	}
	t.Parallel()
	t.Run("default retention", func(t *testing.T) { runWithTenant(t, newTest(30*day, 90*day)) })
	t.Run("configured retention", func(t *testing.T) { runWithTenant(t, newTest(day, 3*day), withRetention(day, 3*day)) })
}

func TestPruneEvents_SteadyLoad_DeletesExpiredDeadLetters(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Disabled), EventTypes: &[]string{"failing"}})
		PublishEvent(t, acme, tidings.Event{ID: "dead-letter", Type: "failing"})
		// Every step finds a newly expired event.
		for range 6 {
			PublishEvent(t, acme, tidings.Event{})
			s.AdvanceClock(day + time.Hour)
			if testutil.RequireValue(s.Maintenance.PruneEvents(t.Context()))(t) {
				t.Error("PruneEvents returned more=true with no expired events left, expected false")
			}
		}
		assertProblem(t, getError(acme.Event(t.Context(), "dead-letter", "")), 404, tidings.CodeNotFound)
	}, withRetention(day, 3*day))
}

func TestPruneEvents_ManyLargeEvents_DoesNotBlockPublishing(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		CreateReceiverDestination(t, acme, tidings.DestinationChange{EventTypes: &[]string{"sent"}})
		publishCopies(t, acme, 50, tidings.Event{ID: "sent", Type: "sent", Subjects: []string{"ann"}})
		WaitForEmptyQueue(t, acme)
		publishCopies(t, acme, *largeEventCount, tidings.Event{ID: "large", Data: buildPaddedData(32 << 10)})
		drainNode(t, s)
		s.AdvanceClock(2 * day)
		db, otherTenant := openDatabase(t, s), s.Client.For("other")
		publishedCount := 0
		runToCompletion(t, func() (bool, error) {
			countBefore := db.countRows("events")
			hasMore, err := s.Maintenance.PruneEvents(t.Context())
			if deletedBytes := (countBefore - db.countRows("events")) * 32 << 10; deletedBytes > 10<<20 {
				t.Errorf("one step deleted %d bytes, expected at most 10 MiB", deletedBytes)
			}
			PublishEvent(t, otherTenant, tidings.Event{})
			publishedCount++
			return hasMore, err
		})
		runPruningJobs(t, s)
		if counts := db.countRowsByTable(); counts["events"] != publishedCount || counts["deliveries"]+counts["attempts"]+counts["subject_references"] > 0 {
			t.Errorf("row counts=%v, expected only the %d new events", counts, publishedCount)
		}
		if s.Config.Database == "" {
			// The file shrinks by 16 MiB per vacuum step, so each step has its own timeout.
			for pages := db.countPages(); pages >= 4096+*largeEventCount; pages = db.countPages() {
				testutil.WaitUntil(t, "the page count decreases", func() bool { return db.countPages() < pages })
			}
		}
	}, withRetention(day, day))
}

func (db database) countPages() int { return queryColumn[int](db, `PRAGMA page_count`)[0] }

func TestRetention_AllRecordsExpired_KeepsOnlyPermanentRows(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		populateTenant(t, s, "acme")
		testutil.RequireValue(acme.CloseCondition(t.Context(), "coverage", "open", tidings.Closing{}))(t)
		WaitForEmptyQueue(t, acme)
		testutil.RequireNoError(t, acme.DeleteDestination(t.Context(), testutil.CollectAll(t, acme.Destinations(t.Context(), tidings.Paging{}))[0].ID))
		drainNode(t, s)
		s.Stats.FlushCounts(t.Context())
		s.AdvanceClock(32 * day)
		runPruningJobs(t, s)
		counts := openDatabase(t, s).countRowsByTable()
		// The audit log has its own, longer retention.
		maps.DeleteFunc(counts, func(table string, _ int) bool {
			return table == "audit_log" || table == "nodes" || table == "migrations"
		})
		if expected := map[string]int{"installation": 1, "keyring": 1, "tenants": 1, "suppressions": 1, "novelty": 1, "subject_references": 1}; !maps.Equal(counts, expected) {
			t.Errorf("row counts=%v, expected %v", counts, expected)
		}
	})
}

func TestRetention_SteadyLoad_BoundsSQLiteFileSize(t *testing.T) {
	t.Parallel()
	s := StartServer(t, withRetention(3*day, 5*day))
	acme, db := s.Client.For("acme"), openDatabase(t, s)
	CreateReceiverDestination(t, acme, tidings.DestinationChange{EventTypes: &[]string{"sent"}})
	CreateReceiverDestination(t, acme, tidings.DestinationChange{EventTypes: &[]string{"failing"}, State: new(tidings.Disabled)})
	var pages []int
	for dayIndex := range 20 {
		for eventType, count := range map[string]int{"sent": 50, "failing": 20, "unrouted": 200} {
			publishCopies(t, acme, count, tidings.Event{ID: fmt.Sprint(eventType, dayIndex), Type: eventType, Data: buildPaddedData(1000),
				Subjects: []string{fmt.Sprint("user-", dayIndex)}, Novelty: map[string]string{"channel": "UC1"}})
		}
		WaitForEmptyQueue(t, acme)
		s.AdvanceClock(day)
		runPruningJobs(t, s)
		pages = append(pages, db.countPages())
	}
	if dailyGrowth := pages[1] - pages[0]; pages[19]-pages[9] > dailyGrowth/4 {
		t.Errorf("page counts by day=%v, expected growth over the last 10 days of at most a quarter of one day's", pages)
	}
	s.StopGracefully()
	db.Close()
	if size := testutil.RequireValue(os.Stat(getSQLitePath(s)))(t).Size(); size > 3<<20 {
		t.Errorf("file size=%d bytes after publishing 5.4 MB, expected at most 3 MiB", size)
	}
}
