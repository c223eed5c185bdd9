package outbox_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestDrainer_RollbackAndLateCommit_PublishesOnlyCommittedRows(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	startNode(t, app.url, publisher)
	late, rolledBack := connectApplication(t, app.url), connectApplication(t, app.url)
	late.execSQL("BEGIN")
	late.insertRows("late")
	rolledBack.execSQL("BEGIN")
	rolledBack.insertRows("rolled-back")
	app.insertRows("committed")
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "committed")

	rolledBack.execSQL("ROLLBACK")
	late.execSQL("COMMIT")
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "committed", "late")
}

func TestDrainer_MultipleNodes_PublishesOnceInOrder(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	url := pgtest.StartPgBouncer(t, app.url)
	for range 3 {
		startNode(t, url, publisher)
	}
	app.insertNumberedRows(9000, 10)
	app.waitUntilDrained()
	publisher.assertNumberedEvents(t, 9000)
	if publisher.duplicateCount > 0 {
		t.Errorf("duplicateCount=%d, expected 0", publisher.duplicateCount)
	}
}

func TestDrainer_DatabaseCrashBeforeDelete_CreatesNoDuplicateEvent(t *testing.T) {
	server := pgtest.StartServer(t)
	app, publisher := connectApplication(t, server.CreateDatabase(t)), &fakePublisher{}
	app.execSQL(outbox.Schema)
	app.insertNumberedRows(100, 10)
	blocking := newBlockingPublisher(t, publisher)
	node := startNode(t, app.url, blocking)
	<-blocking.entered
	server.StopServer(t)
	blocking.unblock()
	node.waitForLog(t, "delete published rows")
	server.RestartServer(t)

	app = connectApplication(t, app.url)
	app.waitUntilDrained()
	publisher.assertNumberedEvents(t, 100)
	if publisher.duplicateCount != 100 {
		t.Errorf("duplicateCount=%d, expected 100", publisher.duplicateCount)
	}
	node.waitForLog(t, "has recovered")

	server.TerminateConnections(t)
	app = connectApplication(t, app.url)
	app.insertRows("after")
	app.waitUntilDrained()
}

// A blockingPublisher blocks in PublishEach until unblock is called.
type blockingPublisher struct {
	source.Publisher
	entered chan struct{} // closed by the first call
	unblock func()
}

func newBlockingPublisher(t *testing.T, delegate source.Publisher) blockingPublisher {
	entered := make(chan struct{})
	signalEntered := sync.OnceFunc(func() { close(entered) })
	blockCtx, unblock := context.WithCancel(t.Context())
	return blockingPublisher{source.PublisherFunc(func(ctx context.Context, events []tidings.Event) []error {
		signalEntered()
		<-blockCtx.Done()
		return delegate.PublishEach(ctx, events)
	}), entered, unblock}
}

func TestDrainer_StalledNode_FailsOverWithoutReordering(t *testing.T) {
	t.Parallel()
	app, publisher := newApplication(t), &fakePublisher{}
	app.insertRows("1", "2")
	blocking := newBlockingPublisher(t, publisher)
	stalledNode := startNode(t, app.url, blocking)
	<-blocking.entered
	startNode(t, app.url, publisher)
	app.insertRows("3")
	app.waitUntilDrained()
	blocking.unblock()
	stalledNode.stopDrainer()
	publisher.assertStoredIDs(t, "1", "2", "3")
}

func TestDrainer_RowUpdatedDuringPublish_IsNotMarkedOrDeleted(t *testing.T) {
	app := newApplication(t)
	publisher := &fakePublisher{validateEvent: func(event tidings.Event) error {
		if event.ID == "bad" {
			return &tidings.Problem{Status: 422, Code: tidings.CodeInvalid}
		}
		return nil
	}}
	app.insertRows("bad", "old")
	blocking := newBlockingPublisher(t, publisher)
	startNode(t, app.url, blocking)
	<-blocking.entered
	app.execSQL(`UPDATE tidings_outbox SET id = CASE id WHEN 'bad' THEN 'repaired' ELSE 'new' END`)
	blocking.unblock()
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "old", "repaired", "new")
}

func TestDrainer_PublisherOutage_LosesNoRows(t *testing.T) {
	for name, testCase := range map[string]struct {
		err                error
		expectedErrorCount int
	}{
		"error": {errors.New("disk full"), 1},
		"503":   {&tidings.Problem{Status: 503, Code: tidings.CodeUnavailable}, 1},
		"429":   {&tidings.Problem{Status: 429, Code: tidings.CodeRateLimited}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			app, failureCount := newApplication(t), 0
			publisher := &fakePublisher{validateEvent: func(event tidings.Event) error {
				if event.ID == "2" && failureCount < 3 {
					failureCount++
					return testCase.err
				}
				return nil
			}}
			app.insertRows("1", "2", "3")
			node := startNode(t, app.url, publisher)
			app.waitUntilDrained()
			publisher.assertStoredIDs(t, "1", "2", "3")
			if publisher.duplicateCount > 0 {
				t.Errorf("duplicateCount=%d, expected 0: the stored rows of a failed batch must be deleted", publisher.duplicateCount)
			}
			if actual := strings.Count(node.readLog(), "level=ERROR"); actual != testCase.expectedErrorCount {
				t.Errorf("logged %d errors, expected %d:\n%s", actual, testCase.expectedErrorCount, node.readLog())
			}
		})
	}
}

func TestDrainer_PublishFailsOnOneNode_OtherNodeDrains(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	app.insertRows("1")
	startNode(t, app.url, source.PublisherFunc(func(_ context.Context, events []tidings.Event) []error {
		return repeatError(events, errors.New("connection lost"))
	})).waitForLog(t, "connection lost")
	startNode(t, app.url, publisher)
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "1")
}

func TestDrainer_Shutdown_DeletesStoredRowsAndReleasesLease(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	app.insertRows("1")
	entered := make(chan struct{})
	node := startNode(t, app.url, source.PublisherFunc(func(ctx context.Context, events []tidings.Event) []error {
		close(entered)
		<-ctx.Done()
		return publisher.PublishEach(ctx, events)
	}))
	<-entered
	node.stopDrainer()
	if remainingCount := app.queryText(`SELECT ((SELECT count(*) FROM tidings_outbox) + (SELECT count(*) FROM tidings_outbox_lease))::text`); remainingCount != "0" {
		t.Errorf("remaining rows and leases=%s, expected 0", remainingCount)
	}
}

func TestDrainer_MissingTable_LogsSchemaCommandOnce(t *testing.T) {
	t.Parallel()
	app, publisher := connectApplication(t, pgtest.CreateDatabase(t)), &fakePublisher{}
	node := startNode(t, app.url, publisher)
	node.waitForMetric(t, `tidings_job_failures_total{task="outbox"} 4`)
	app.execSQL(outbox.Schema)
	app.insertRows("1")
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "1")
	if actual := strings.Count(node.readLog(), "tidings outbox schema"); actual != 1 {
		t.Errorf("the schema command was logged %d times, expected 1:\n%s", actual, node.readLog())
	}
}

func TestDrainer_DocumentedGrants_DrainsRows(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	role := app.queryText("SELECT current_database()") + "_drainer"
	app.execSQL("CREATE ROLE " + role + " LOGIN PASSWORD 'secret'")
	app.insertRows("1", "")
	startNode(t, app.url+"&user="+role+"&password=secret", publisher).waitForLog(t, "lacks a privilege")
	app.execSQL("GRANT SELECT, UPDATE, DELETE ON tidings_outbox TO " + role)
	app.execSQL("GRANT SELECT, INSERT, UPDATE, DELETE ON tidings_outbox_lease TO " + role)
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "1")
}

func TestDrainer_InvalidURLOrPassword_OmitsPasswordFromErrors(t *testing.T) {
	for _, url := range []string{
		"",
		"postgres://app:CANARY@127.0.0.1:port/app",
		"postgres://app:CANARY%zz@127.0.0.1/app",
		"postgres://app:12/CANARY@127.0.0.1/app",
		"postgres://app:x@CANARY@127.0.0.1/app",
		"postgres://app@127.0.0.1/app?password=CANARY&sslmode=sometimes",
		"mysql://app:CANARY@127.0.0.1/app",
	} {
		_, err := outbox.New(url, maxEventBytes, nil, slog.New(slog.DiscardHandler))
		if err == nil || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("New(%q) error=%v, expected an error without the password", url, err)
		}
	}

	node := startNode(t, pgtest.CreateDatabase(t)+"&password=CANARY", &fakePublisher{})
	node.waitForLog(t, "password authentication failed")
	if strings.Contains(node.readLog(), "CANARY") {
		t.Errorf("the log contains the password: %s", node.readLog())
	}
}
