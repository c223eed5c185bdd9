package e2e

import (
	"database/sql"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// assertStartFails runs serve with the flags of s, and checks that it exits with code 1 and prints expectedMessage.
func assertStartFails(t *testing.T, s *binarytest.Server, expectedMessage string, env ...string) {
	t.Helper()
	command := binarytest.NewCommand(t, append([]string{"serve"}, s.Flags...)...)
	var output strings.Builder
	command.Env, command.Stderr = append(command.Env, env...), &output
	testutil.RequireNoError(t, command.Start())
	defer time.AfterFunc(testutil.DefaultTimeout, func() { _ = command.Process.Kill() }).Stop()
	if err := command.Wait(); command.ProcessState.ExitCode() != 1 || !strings.Contains(output.String(), expectedMessage) {
		t.Errorf("err=%v, stderr=%q; expected exit code 1 and %q", err, output.String(), expectedMessage)
	}
}

func TestServe_NoSettings_GeneratesKeysAndDataDirectory(t *testing.T) {
	binarytest.GetBinaryPath(t)
	t.Chdir(t.TempDir())
	s := binarytest.NewServer(t)
	// The default port may be in use. An empty variable is treated as unset.
	s.Flags, s.Env = nil, []string{"TIDINGS_LISTEN=127.0.0.1:0", "TIDINGS_DATA=", "TIDINGS_RETENTION=", "TIDINGS_ALLOW_NETWORK="}
	s.StartProcess()
	adminFile, masterFile := filepath.Join("tidings-data", server.AdminKeyFile), filepath.Join("tidings-data", server.MasterKeyFile)
	admin, master := testutil.RequireValue(server.ReadKeyFile(adminFile))(t), testutil.RequireValue(server.ReadKeyFile(masterFile))(t)
	id := servertest.PublishEvent(t, tidings.NewClient(s.URL, admin).For("acme"), tidings.Event{})
	testutil.RequireNoError(t, filepath.Walk("tidings-data", func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
		return err
	}))
	s.StopGracefully()
	s.StartProcess()
	testutil.RequireValue(tidings.NewClient(s.URL, admin).For("acme").Event(t.Context(), id, ""))(t)
	if log := s.GetLog(); strings.Count(log, adminFile) != 1 || strings.Count(log, masterFile) != 1 || strings.Contains(log, admin) || strings.Contains(log, master) {
		t.Error("expected the log to contain each key file path exactly once, and no key value")
	}
	s.StopGracefully()
	testutil.RequireNoError(t, os.Remove(masterFile))
	assertStartFails(t, s, "restore "+masterFile, s.Env...)
}

func TestServe_KeyVariables_RejectsInvalidAndReadsFiles(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		_, receiver := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		s.StopGracefully()
		admin, directory := "TIDINGS_ADMIN_KEY="+servertest.AdminKey, t.TempDir()
		writeKeyFile := func(variable, key string) string {
			testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, variable), []byte(key+"\r\n"), 0o600))
			return variable + "_FILE=" + filepath.Join(directory, variable)
		}
		assertStartFails(t, s, "the master key is not the one", admin, "TIDINGS_MASTER_KEY=another-"+servertest.MasterKey)
		assertStartFails(t, s, "at least 32 characters", admin, "TIDINGS_MASTER_KEY=short")
		assertStartFails(t, s, "TIDINGS_MASTER_KEY", admin)
		assertStartFails(t, s, "both set", append(slices.Clone(s.Env), writeKeyFile("TIDINGS_ADMIN_KEY", servertest.AdminKey))...)
		assertStartFails(t, s, "missing.key", admin, "TIDINGS_MASTER_KEY_FILE="+filepath.Join(directory, "missing.key"))

		s.Env = []string{writeKeyFile("TIDINGS_ADMIN_KEY", servertest.AdminKey), writeKeyFile("TIDINGS_MASTER_KEY", servertest.MasterKey)}
		s.StartProcess()
		servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		receiver.WaitForRequest()
		if written := testutil.RequireValue(filepath.Glob(filepath.Join(s.DataDirectory, "*.key")))(t); len(written) > 0 {
			t.Errorf("key files were generated although the keys were configured: %v", written)
		}
	})
}

func TestServe_DirectoryOrPortInUse_FailsToStart(t *testing.T) {
	t.Parallel()
	first := binarytest.StartServer(t)
	assertStartFails(t, first, "another server is using", first.Env...)
	assertStartFails(t, binarytest.NewServer(t, "--listen", strings.TrimPrefix(first.URL, "http://")), "--listen", first.Env...)
	servertest.PublishEvent(t, first.Client.For("acme"), tidings.Event{})
	if url := testutil.RequireValue(os.ReadFile(filepath.Join(first.DataDirectory, server.URLFile)))(t); string(url) != first.URL+"\n" {
		t.Errorf("the URL file was overwritten with %s", url)
	}
}

func TestServe_NewerSchemaVersion_FailsToStart(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		s.StopGracefully()
		driver, source := "sqlite", filepath.Join(s.DataDirectory, sqlite.FileName)
		if i := slices.Index(s.Flags, "--database"); i >= 0 {
			driver, source = "pgx", s.Flags[i+1]
		}
		db := testutil.RequireValue(sql.Open(driver, source))(t)
		testutil.RequireValue(db.Exec(`INSERT INTO migrations (version) VALUES (999)`))(t)
		testutil.RequireNoError(t, db.Close())
		assertStartFails(t, s, "run a newer release", s.Env...)
	})
}

func TestServe_SIGTERM_DrainsInFlightAttempts(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		client := s.Client.For("acme")
		_, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{MaxInFlight: new(1)})
		release := receiver.BlockResponses()
		servertest.PublishEvent(t, client, tidings.Event{ID: "in-flight"})
		servertest.PublishEvent(t, client, tidings.Event{ID: "waiting"})
		receiver.WaitForRequest()
		testutil.RequireNoError(t, s.Process.Signal(syscall.SIGTERM))
		testutil.WaitUntil(t, "the server stops accepting requests", func() bool {
			response, err := http.Get(s.URL + "/healthz")
			return err != nil || response.Body.Close() != nil
		})
		release()
		s.WaitForExit()

		s.StartProcess()
		servertest.WaitForDelivery(t, s.Client, tidings.DeliveryQuery{Event: "waiting", State: tidings.Succeeded}, 1)
		drained := servertest.WaitForDelivery(t, s.Client, tidings.DeliveryQuery{Event: "in-flight"}, 1)
		if drained.State != tidings.Succeeded || len(drained.Attempts) != 1 || len(receiver.ListRequests()) != 2 {
			t.Errorf("requestCount=%d, delivery=%+v; expected 2 requests and one successful attempt", len(receiver.ListRequests()), drained)
		}
	})
}
