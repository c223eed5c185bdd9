package operations

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// restoreBackup backs up the database of s, and returns the option that starts a server on its restore.
func restoreBackup(t *testing.T, s *st.Server) st.Option {
	if s.Config.Database == "" {
		return st.WithDataDirectory(createBackup(t, s))
	}
	dumpPath, url := filepath.Join(t.TempDir(), "tidings.dump"), pgtest.CreateDatabase(t)
	for _, command := range [][]string{
		{"pg_dump", "--format=custom", "--file=" + dumpPath, s.Config.Database},
		{"pg_restore", "--no-owner", "--single-transaction", "--dbname=" + url, dumpPath},
	} {
		if output, err := exec.CommandContext(t.Context(), pgtest.RequireProgram(t, command[0]), command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, output)
		}
	}
	return st.WithDatabase(url)
}

func assertDispatchPaused(t *testing.T, s *st.Server, expected bool) {
	t.Helper()
	testutil.AssertEqual(t, "paused", testutil.RequireValue(s.Client.Dispatch(t.Context()))(t).Paused, expected)
	testutil.WaitUntil(t, "the metric matches the stored state", func() bool {
		return strings.Contains(s.SendRequest("GET /metrics", "").Body, "\ntidings_dispatch_paused 1\n") == expected
	})
}

func TestRestore_PendingRetry_IsNotSentUntilResume(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		acme := s.Client.For("acme")
		_, receiver := st.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: st.NewRetrySchedule(10*time.Minute, time.Hour)})
		receiver.SetStatus(http.StatusInternalServerError)
		for _, id := range []string{"erased", "kept"} {
			st.PublishEvent(t, acme, tidings.Event{ID: id, Subjects: []string{id}})
			st.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: id}, 1)
		}
		s.StopGracefully()
		receiver.SetStatus(http.StatusOK)

		restored := st.StartServer(t, restoreBackup(t, s))
		restored.AdvanceClock(30 * time.Minute)
		restored.RestartServer()
		nodes := []*st.Server{restored}
		if s.Config.Database != "" {
			nodes = append(nodes, restored.StartPeer())
		}
		acme = restored.Client.For("acme")
		st.PublishEvent(t, acme, tidings.Event{ID: "new"})
		erasure := testutil.RequireValue(acme.Suppress(t.Context(), tidings.NewSuppression{Subject: "erased", Erase: true}))(t)
		testutil.WaitUntil(t, "the erasure is done", func() bool {
			return testutil.RequireValue(acme.Suppression(t.Context(), erasure.ID))(t).State == tidings.Done
		})
		for _, node := range nodes {
			assertDispatchPaused(t, node, true)
			testutil.AssertEqual(t, "readiness status", node.SendRequest("GET /readyz", "").Status, http.StatusOK)
		}
		testutil.AssertEqual(t, "the log names the command", strings.Contains(restored.GetLog(), "tidings dispatch resume"), true)
		testutil.AssertEqual(t, "request count while paused", len(receiver.ListRequests()), 2)

		testutil.RequireValue(restored.Client.ResumeDispatch(t.Context()))(t)
		st.WaitForEmptyQueue(t, acme)
		for _, node := range nodes {
			assertDispatchPaused(t, node, false)
		}
		testutil.AssertEqual(t, "request count after the resume", len(receiver.ListRequests()), 4)
		for _, request := range receiver.ListRequests()[2:] {
			testutil.AssertEqual(t, "the erased event was sent", request.Header.Get("Webhook-Id") == "erased", false)
		}
		restored.RestartServer()
		assertDispatchPaused(t, restored, false)
		s.StartStoppedServer()
		assertDispatchPaused(t, s, false)
	})
}

func TestRestore_Flag_PausesUntilResume(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		s.Config.Restored = false
		s.RestartServer()
		assertDispatchPaused(t, s, true)
		testutil.RequireValue(s.Client.ResumeDispatch(t.Context()))(t)
		assertDispatchPaused(t, s, false)
	}, func(c *server.Config) { c.Restored = true })
}

func TestRestore_BackupOfFirstSchemaCopiedToPostgres_StartsPaused(t *testing.T) {
	t.Parallel()
	directory, url := t.TempDir(), pgtest.CreateDatabase(t)
	testutil.RequireNoError(t, sqlite.BackUpDatabase(t.Context(), extractFixture(t), filepath.Join(directory, sqlite.FileName)))
	testutil.RequireNoError(t, copyWithoutProgress(t, directory, url))
	// The fixture's destinations are not this test's servers, so no address is allowed.
	assertDispatchPaused(t, st.StartServer(t, st.WithDatabase(url), func(c *server.Config) { c.AllowNetwork = nil }), true)
}

func TestRestore_PromotedStandby_IsNotPaused(t *testing.T) {
	t.Parallel()
	primary := pgtest.StartServer(t)
	url := primary.CreateDatabase(t)
	s := st.StartServer(t, st.WithDatabase(url))
	st.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "replicated"})
	s.StopGracefully()
	standby := primary.StartStandby(t)
	standby.PromoteStandby(t)
	promoted := st.StartServer(t, st.WithDatabase(strings.Replace(url, primary.GetAddress(), standby.GetAddress(), 1)))
	testutil.AssertEqual(t, "event count", len(readFeedIDs(t, promoted.Client.For("acme"), "")), 1)
	assertDispatchPaused(t, promoted, false)
}
