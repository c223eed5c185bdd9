package e2e

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
)

func TestCommands_KilledServerPortReused_DoNotSendAdminKey(t *testing.T) {
	t.Parallel()
	s := binarytest.NewServer(t)
	s.Env = nil
	s.StartProcess()
	// The command locates the server while it is running, and publishes again after it is killed.
	publishCommand := binarytest.NewCommand(t, "publish", "--data", s.DataDirectory, "--tenant", "acme")
	stdin := testutil.RequireValue(publishCommand.StdinPipe())(t)
	testutil.RequireNoError(t, publishCommand.Start())
	defer stdin.Close()
	writeEvent := func() { testutil.RequireValue(stdin.Write([]byte(`{"type":"a","data":{}}` + "\n")))(t) }
	writeEvent()
	testutil.WaitUntil(t, "the first event is stored", func() bool {
		return strings.Contains(string(testutil.RequireValue(binarytest.NewCommand(t, "events", "--data", s.DataDirectory).Output())(t)), "acme")
	})

	s.KillProcess()
	foreignServer := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the foreign server received %s with an Authorization header of %d bytes", r.URL, len(r.Header.Get("Authorization")))
	}))
	foreignServer.Listener.Close()
	foreignServer.Listener = testutil.RequireValue(net.Listen("tcp", strings.TrimPrefix(s.URL, "http://")))(t)
	foreignServer.Start()
	defer foreignServer.Close()

	writeEvent()
	stdin.Close()
	if err := publishCommand.Wait(); publishCommand.ProcessState.ExitCode() != 7 {
		t.Errorf("publish after the server was killed: err=%v, expected exit code 7", err)
	}
	if output, _ := binarytest.NewCommand(t, "tenants", "--data", s.DataDirectory).CombinedOutput(); !strings.Contains(string(output), "no server is running") {
		t.Errorf("output=%s, expected a no-server error", output)
	}
	s.StartProcess()
	testutil.RequireValue(binarytest.NewCommand(t, "tenants", "--data", s.DataDirectory).Output())(t)
}
