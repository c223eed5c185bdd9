package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// assertCommandResult runs a command, and stops the test unless it exits with expectedCode and prints expectedOutput.
func assertCommandResult(t *testing.T, expectedCode int, expectedOutput string, env []string, arguments ...string) {
	t.Helper()
	command := binarytest.NewCommand(t, arguments...)
	command.Env = append(command.Env, env...)
	output, _ := command.CombinedOutput()
	if actual := command.ProcessState.ExitCode(); actual != expectedCode || !strings.Contains(string(output), expectedOutput) {
		t.Fatalf("tidings %s exited with %d, expected %d and %q:\n%s", arguments[0], actual, expectedCode, expectedOutput, output)
	}
}

func TestInstallation_BackupRestoreCopyAndKeyRotation_KeepsPendingDelivery(t *testing.T) {
	t.Parallel()
	s := binarytest.NewServer(t)
	s.Env = []string{"TIDINGS_ADMIN_KEY=" + servertest.AdminKey}
	s.StartProcess()
	destination, receiver := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{State: new(tidings.Paused)})
	id := servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{})

	restoreDirectory := filepath.Join(t.TempDir(), "it's 100% #new?")
	testutil.RequireNoError(t, os.Mkdir(restoreDirectory, 0o700))
	assertCommandResult(t, 0, "Changed the master key", nil, "rotate-master-key", "--data", s.DataDirectory)
	assertCommandResult(t, 0, "Keep the master key too", nil, "backup", "--data", s.DataDirectory, filepath.Join(restoreDirectory, "tidings.db"))
	url := pgtest.CreateDatabase(t)
	assertCommandResult(t, 1, "server is using", nil, "copy", "--data", s.DataDirectory, "--database", url)
	s.KillProcess()

	// The killed server's latest commits are only in its write-ahead log.
	assertCommandResult(t, 0, "events         1 of 1 rows", nil, "copy", "--data", s.DataDirectory, "--database", url)
	for _, arguments := range [][]string{{"backup", filepath.Join(restoreDirectory, "stale.db")}, {"rotate-master-key"}, {"serve", "--listen", "127.0.0.1:0"}} {
		assertCommandResult(t, 1, "was copied to PostgreSQL", nil, append(arguments, "--data", s.DataDirectory)...)
	}
	testutil.RequireNoError(t, os.Remove(filepath.Join(s.DataDirectory, sqlite.MovedFileName)))
	assertCommandResult(t, 0, "Wrote", nil, "backup", "--data", s.DataDirectory, filepath.Join(restoreDirectory, "stale.db"))
	previousKeyPath := filepath.Join(s.DataDirectory, server.MasterKeyFile)
	node := binarytest.NewServer(t, "--database", url)
	node.Env = []string{"TIDINGS_ADMIN_KEY=" + servertest.AdminKey, "TIDINGS_MASTER_KEY_FILE=" + previousKeyPath}
	node.StartProcess()
	rotationEnv := []string{"TIDINGS_DATABASE=" + url, "TIDINGS_MASTER_KEY=" + servertest.MasterKey, "TIDINGS_PREVIOUS_MASTER_KEY_FILE=" + previousKeyPath}
	assertCommandResult(t, 0, "Changed the master key", rotationEnv, "rotate-master-key")
	assertCommandResult(t, 0, "already has", rotationEnv, "rotate-master-key")
	assertCommandResult(t, 1, "master key is not the one", node.Env, "serve", "--listen", "127.0.0.1:0", "--database", url)
	binarytest.StartServer(t, "--database", url)

	assertCommandResult(t, 1, "needs the master key", nil, "serve", "--listen", "127.0.0.1:0", "--data", restoreDirectory)
	s.Flags, s.Env = append(s.Flags, "--data", restoreDirectory), node.Env
	s.StartProcess()
	assertCommandResult(t, 0, "true", []string{"TIDINGS_URL=" + s.URL, "TIDINGS_KEY=" + servertest.AdminKey}, "dispatch")
	assertCommandResult(t, 0, "false", []string{"TIDINGS_URL=" + s.URL, "TIDINGS_KEY=" + servertest.AdminKey}, "dispatch", "resume")
	for _, migratedServer := range []*binarytest.Server{node, s} {
		testutil.RequireValue(migratedServer.Client.For("acme").ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{State: new(tidings.Active)}))(t)
		if actual := receiver.WaitForRequest().Header.Get("Webhook-Id"); actual != id {
			t.Errorf("delivered %s, expected %s", actual, id)
		}
	}
}

func TestMaintenanceCommands_InvalidArguments_ReportCause(t *testing.T) {
	t.Parallel()
	emptyDirectory := t.TempDir()
	file, key := filepath.Join(emptyDirectory, "backup.db"), "TIDINGS_MASTER_KEY="+servertest.MasterKey
	assertCommandResult(t, 1, "--data", nil, "backup", "--data", emptyDirectory, file)
	assertCommandResult(t, 1, "names no file", nil, "backup", "--data", emptyDirectory, filepath.Join(emptyDirectory, "backups")+"/")
	assertCommandResult(t, 1, "names no file", nil, "backup", "--data", emptyDirectory, "")
	assertCommandResult(t, 1, "pg_dump", []string{"TIDINGS_DATABASE=" + pgtest.CreateDatabase(t)}, "backup", "--data", emptyDirectory, file)
	assertCommandResult(t, 2, "--database", nil, "copy", "--data", emptyDirectory)
	assertCommandResult(t, 1, "postgres://", nil, "copy", "--data", emptyDirectory, "--database", "tidings.db")
	assertCommandResult(t, 1, "postgres://", nil, "copy", "--data", emptyDirectory, "--database", "")
	assertCommandResult(t, 1, "TIDINGS_PREVIOUS_MASTER_KEY", []string{key}, "rotate-master-key", "--data", emptyDirectory)
	assertCommandResult(t, 1, "at least 32 characters", []string{key, "TIDINGS_PREVIOUS_MASTER_KEY=short"}, "rotate-master-key")
	assertCommandResult(t, 1, "first start", []string{key, "TIDINGS_PREVIOUS_MASTER_KEY=" + servertest.AdminKey}, "rotate-master-key", "--database", pgtest.CreateDatabase(t))
	if remainingFiles := testutil.RequireValue(os.ReadDir(emptyDirectory))(t); len(remainingFiles) > 0 {
		t.Errorf("unexpected files: %v", remainingFiles)
	}
}

func TestBackup_FileSizeLimitExceeded_LeavesNoFile(t *testing.T) {
	t.Parallel()
	s, directory := binarytest.StartServer(t), t.TempDir()
	command := binarytest.NewCommand(t, "backup", "--data", s.DataDirectory, filepath.Join(directory, "backup.db"))
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 128; exec "$@"`, "sh"}, command.Args...)
	if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), "has space") {
		t.Errorf("err=%v, output=%s; expected a disk space error", err, output)
	}
	if remainingFiles := testutil.RequireValue(os.ReadDir(directory))(t); len(remainingFiles) > 0 {
		t.Errorf("unexpected files: %v", remainingFiles)
	}
}

func TestServe_LogFlags_SelectJSONAndRejectUnknownLevel(t *testing.T) {
	t.Parallel()
	s := binarytest.StartServer(t, "--log-format", "json")
	servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
	s.StopGracefully()
	var record struct{ Level, Msg, URL string }
	if err := json.Unmarshal([]byte(s.GetLog()), &record); err != nil || record.Level != "INFO" || record.URL != s.URL {
		t.Errorf("log=%s, expected one JSON record with the listen URL", s.GetLog())
	}
	assertCommandResult(t, 2, "--log-level", nil, "serve", "--log-level", "loud")
}

func TestOperationsPage_EachServerSetting_IsListed(t *testing.T) {
	t.Parallel()
	page := string(testutil.RequireValue(os.ReadFile("../../docs/operations.md"))(t))
	for _, flag := range kong.Must(&server.Settings{}, kong.NoDefaultHelp()).Model.Flags {
		row := "| `--" + flag.Name + "` | "
		if flag.Default != "" {
			row += "`" + flag.Default + "` |"
		}
		if !strings.Contains(page, row) {
			t.Errorf("docs/operations.md lacks the row %s", row)
		}
		if expected := []string{"TIDINGS_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}; !reflect.DeepEqual(flag.Envs, expected) {
			t.Errorf("the variable of --%s is %v, expected %v", flag.Name, flag.Envs, expected)
		}
	}
}

// A blockingFinalByte is a reader that returns the last byte of a body after unblock is closed.
type blockingFinalByte struct {
	onRead  func()
	unblock <-chan struct{}
}

func (b blockingFinalByte) Read(p []byte) (int, error) {
	b.onRead()
	<-b.unblock
	return copy(p, "}"), io.EOF
}

func TestServe_ManyLargeBodies_BoundsMemory(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	t.Parallel()
	const clientCount, paddingBytes = 48, 12 << 20
	s := binarytest.StartServer(t)
	bodyPrefix := append([]byte(`{"events":[{"type":"a","data":{}}]`), bytes.Repeat([]byte(" "), paddingBytes)...)
	unblock, finalByteReached := make(chan struct{}), make(chan struct{}, clientCount)
	var senders sync.WaitGroup
	var acceptedCount atomic.Int64
	for i := range clientCount {
		senders.Go(func() {
			body := io.MultiReader(bytes.NewReader(bodyPrefix), blockingFinalByte{func() { finalByteReached <- struct{}{} }, unblock})
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/v1/events/batch?tenant=bulk", body)
			request.Header.Set("Authorization", "Bearer "+servertest.AdminKey)
			if i%2 == 0 { // the others are chunked
				request.ContentLength = int64(len(bodyPrefix) + 1)
			}
			// On a slow machine some requests time out waiting for body memory and get 503, which can abort their upload.
			if response, err := s.Client.HTTP.Do(request); err == nil {
				response.Body.Close()
				if response.StatusCode == http.StatusAccepted {
					acceptedCount.Add(1)
				} else if response.StatusCode != http.StatusServiceUnavailable {
					t.Errorf("status=%d, expected 202 or 503", response.StatusCode)
				}
			}
		})
	}
	// Wait until the server stops reading request bodies.
	<-finalByteReached
	for isServerReading := true; isServerReading; {
		select {
		case <-finalByteReached:
		case <-time.After(time.Second):
			isServerReading = false
		}
	}
	_, err := s.Client.For("small").Publish(t.Context(), tidings.Event{Type: "a", Data: []byte(`{}`)})
	close(unblock)
	senders.Wait()
	testutil.RequireNoError(t, err)

	peakMiB := testutil.RequireValue(s.ReadPeakMemory())(t) >> 20
	t.Logf("%d MiB sent, %d of %d accepted, peak memory %d MiB", clientCount*paddingBytes>>20, acceptedCount.Load(), clientCount, peakMiB)
	if peakMiB > 400 || acceptedCount.Load() == 0 {
		t.Error("expected peak memory of at most 400 MiB, and at least one accepted request")
	}
}
