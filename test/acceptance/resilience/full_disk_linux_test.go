package resilience

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// startOnTmpfs starts a server whose data directory is a file system of 64 MiB. It skips the test if mounting is refused.
func startOnTmpfs(t *testing.T) *servertest.Server {
	t.Parallel()
	directory := t.TempDir()
	if err := syscall.Mount("tmpfs", directory, "tmpfs", 0, "size=64m,mode=0700"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { testutil.RequireNoError(t, syscall.Unmount(directory, syscall.MNT_DETACH)) })
	return servertest.StartServer(t, servertest.WithDataDirectory(directory))
}

func publishLargeEvent(t *testing.T, s *servertest.Server, tenant string) error {
	_, err := s.Client.For(tenant).Publish(t.Context(), tidings.Event{Type: "order.created", Data: buildRandomData(512 << 10)})
	if err != nil && !tidings.HasCode(err, tidings.CodeUnavailable) {
		t.Fatal(err)
	}
	return err
}

func isReady(s *servertest.Server) bool {
	return s.SendRequest("GET /readyz", "").Status == http.StatusOK
}

// publishUntilFull continues after a rejected publish for as long as the server is ready, because a checkpoint may free space.
func publishUntilFull(t *testing.T, s *servertest.Server) {
	t.Helper()
	testutil.WaitUntil(t, "publishes fail and the server is unready", func() bool {
		for range 200 {
			if publishLargeEvent(t, s, "acme") != nil {
				return !isReady(s)
			}
		}
		t.Fatal("100 MiB were accepted on a file system of 64 MiB")
		return false
	})
}

func assertPublishingResumes(t *testing.T, s *servertest.Server) {
	t.Helper()
	testutil.WaitUntil(t, "the server is ready and accepts a publish", func() bool { return isReady(s) && publishLargeEvent(t, s, "other") == nil })
}

func TestFullDisk_EventsExpire_PublishingResumes(t *testing.T) {
	s := startOnTmpfs(t)
	publishUntilFull(t, s)
	s.RestartServer()
	publishUntilFull(t, s)
	waitForLog(t, s, "publishes are rejected")
	s.AdvanceClock(time.Duration(s.Config.Retention) + time.Hour)
	assertPublishingResumes(t, s)
}

func TestFullDisk_TenantIsDeleted_PublishingResumes(t *testing.T) {
	s := startOnTmpfs(t)
	publishUntilFull(t, s)
	testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
	assertPublishingResumes(t, s)
}

func TestFullDisk_FilledByAnotherProgram_DeliversAndDeletes(t *testing.T) {
	s := startOnTmpfs(t)
	client := s.Client.For("acme")
	destination, _ := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{State: new(tidings.Paused)})
	for range 24 {
		testutil.RequireNoError(t, publishLargeEvent(t, s, "acme"))
	}
	err := os.WriteFile(filepath.Join(s.Config.Data, "other"), make([]byte, 64<<20), 0o600)
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("err=%v, expected ENOSPC", err)
	}
	testutil.WaitUntil(t, "the server is unready", func() bool { return !isReady(s) })

	client.Retries = 10
	testutil.RequireValue(client.ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{State: new(tidings.Active)}))(t)
	servertest.WaitForEmptyQueue(t, client)
	testutil.RequireNoError(t, s.Client.DeleteTenant(t.Context(), "acme"))
	assertPublishingResumes(t, s)
}
