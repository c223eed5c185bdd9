package operations

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// createBackup returns a new data directory that contains only a backup of the database of s.
func createBackup(t *testing.T, s *st.Server) (directory string) {
	directory = t.TempDir()
	testutil.RequireNoError(t, sqlite.BackUpDatabase(t.Context(), s.Config.Data, filepath.Join(directory, sqlite.FileName)))
	return directory
}

// A loadGenerator publishes until stopPublishing is called, and fails the test if a publish fails.
type loadGenerator struct {
	mu              sync.Mutex
	acknowledgedIDs []string
	stopPublishing  func()
}

func startLoadGenerator(t *testing.T, client *tidings.Client) *loadGenerator {
	const publisherCount, maxEventCount = 4, 20_000
	ctx, cancel := context.WithCancel(t.Context())
	var publisherGroup sync.WaitGroup
	load := &loadGenerator{stopPublishing: func() { cancel(); publisherGroup.Wait() }}
	t.Cleanup(load.stopPublishing)
	for range publisherCount {
		publisherGroup.Go(func() {
			for n := 0; n < maxEventCount && ctx.Err() == nil; n++ {
				receipt, err := client.Publish(context.WithoutCancel(ctx), tidings.Event{Type: "tick", Data: []byte(`{}`)})
				if err != nil {
					t.Errorf("publish: %v", err)
					return
				}
				load.mu.Lock()
				load.acknowledgedIDs = append(load.acknowledgedIDs, receipt.ID)
				load.mu.Unlock()
			}
		})
	}
	load.waitForMoreEvents(t)
	return load
}

// waitForMoreEvents waits for 20 more events, and returns the ids of all acknowledged events.
func (g *loadGenerator) waitForMoreEvents(t *testing.T) (acknowledgedIDs []string) {
	minCount := len(g.listAcknowledgedIDs()) + 20
	testutil.WaitUntil(t, "20 more events are acknowledged", func() bool {
		acknowledgedIDs = g.listAcknowledgedIDs()
		return len(acknowledgedIDs) >= minCount
	})
	return acknowledgedIDs
}

func (g *loadGenerator) listAcknowledgedIDs() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.acknowledgedIDs)
}

func TestBackup_UnderLoad_RestoresConsistentSnapshot(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	expected := populateServer(t, s)
	st.CreateReceiverDestination(t, s.Client.For("busy"), tidings.DestinationChange{State: new(tidings.Paused)})
	load := startLoadGenerator(t, s.Client.For("busy"))
	idsBeforeBackup := load.waitForMoreEvents(t)
	directory := createBackup(t, s)
	load.waitForMoreEvents(t)
	load.stopPublishing()

	files := testutil.RequireValue(os.ReadDir(directory))(t)
	if mode := testutil.RequireValue(files[0].Info())(t).Mode(); len(files) != 1 || (mode != 0o600 && runtime.GOOS != "windows") {
		t.Errorf("backup files=%v with mode %v, expected one file with mode 0600", files, mode)
	}
	restored := st.StartServer(t, st.WithDataDirectory(directory))
	if actual := fixturetest.QueryRows(t, fixturetest.OpenSQLite(t, directory), `SELECT * FROM pragma_integrity_check, pragma_auto_vacuum, pragma_journal_mode`); actual[0] != "ok 2 wal" {
		t.Errorf("integrity_check, auto_vacuum and journal_mode=%v, expected \"ok 2 wal\"", actual)
	}
	loadClient := restored.Client.For("busy")
	restoredIDs, allIDs := readFeedIDs(t, loadClient, ""), readFeedIDs(t, s.Client.For("busy"), "")
	if len(restoredIDs) < len(idsBeforeBackup) || !slices.Equal(restoredIDs, allIDs[:len(restoredIDs)]) {
		t.Errorf("the backup has %d events, expected a prefix of the feed that includes the %d events acknowledged before the backup", len(restoredIDs), len(idsBeforeBackup))
	}
	if pending := testutil.CollectAll(t, loadClient.Deliveries(t.Context(), tidings.DeliveryQuery{State: tidings.Pending})); len(pending) != len(restoredIDs) {
		t.Errorf("%d events have %d pending deliveries, expected one each", len(restoredIDs), len(pending))
	}
	testutil.RequireValue(restored.Client.ResumeDispatch(t.Context()))(t)
	expected.assertPreserved(t, restored)
}

func TestRestore_CursorNewerThanBackup_Returns410(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	publishAndGetCursor := func(tenant string) string {
		st.PublishEvent(t, s.Client.For(tenant), tidings.Event{})
		return testutil.RequireValue(s.Client.For(tenant).Feed(t.Context(), tidings.FeedQuery{}))(t).NextCursor
	}
	cursorBeforeBackup := publishAndGetCursor("acme")
	directory := createBackup(t, s)
	cursorsAfterBackup := map[string]string{"acme": publishAndGetCursor("acme"), "newcomer": publishAndGetCursor("newcomer")}
	s.StopGracefully()

	restored := st.StartServer(t, st.WithDataDirectory(directory))
	var publishedIDs []string
	for round := range 3 {
		for tenant, cursor := range cursorsAfterBackup {
			if response := restored.SendRequest("GET /v1/feed?tenant="+tenant+"&cursor="+cursor, ""); response.Status != http.StatusGone {
				t.Errorf("after %d new events, the response to the cursor of tenant %s is %v, expected status 410", round, tenant, response)
			}
		}
		publishedIDs = append(publishedIDs, st.PublishEvent(t, restored.Client.For("acme"), tidings.Event{}))
		st.PublishEvent(t, restored.Client.For("newcomer"), tidings.Event{})
	}
	if actual := readFeedIDs(t, restored.Client.For("acme"), cursorBeforeBackup); !slices.Equal(actual, publishedIDs) {
		t.Errorf("feed after a cursor issued before the backup=%v, expected %v", actual, publishedIDs)
	}
}

func TestBackup_Failure_WritesNoFile(t *testing.T) {
	t.Parallel()
	source, target := extractFixture(t), t.TempDir()
	file := filepath.Join(target, "backup.db")
	assertErrorContains(t, sqlite.BackUpDatabase(t.Context(), t.TempDir(), file), "there is no database")
	assertErrorContains(t, sqlite.BackUpDatabase(t.Context(), source, filepath.Join(source, sqlite.FileName)), "exists")
	assertErrorContains(t, sqlite.BackUpDatabase(t.Context(), source, filepath.Join(target, "missing", "backup.db")), "back up to")
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	assertErrorContains(t, sqlite.BackUpDatabase(cancelledCtx, source, file), "canceled")

	database := filepath.Join(source, sqlite.FileName)
	content := testutil.RequireValue(os.ReadFile(database))(t)
	clear(content[len(content)/2:])
	testutil.RequireNoError(t, os.WriteFile(database, content, 0o600))
	assertErrorContains(t, sqlite.BackUpDatabase(t.Context(), source, file), "malformed")
	if remainingEntries := testutil.RequireValue(os.ReadDir(target))(t); len(remainingEntries) > 0 {
		t.Errorf("the target directory contains %v, expected no files", remainingEntries)
	}
}
