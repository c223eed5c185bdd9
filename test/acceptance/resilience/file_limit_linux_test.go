package resilience

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestDispatch_MoreHungDestinationsThanFiles_ServesAnotherTenant(t *testing.T) {
	const fileLimit, destinationCount, childVariable = 256, 300, "RESILIENCE_TEST_CHILD"
	t.Parallel()
	// The limit applies to the whole process, so the test runs in one of its own.
	if os.Getenv(childVariable) == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childVariable+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %.3000s", err, output)
		}
		return
	}
	testutil.RequireNoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: fileLimit, Max: fileLimit}))
	s := servertest.StartServer(t, func(c *server.Config) { c.Limits.MaxDestinations = destinationCount })
	servertest.PublishEvent(t, createHungDestinations(t, s, destinationCount), tidings.Event{})
	testutil.WaitUntil(t, "attempts are in flight", func() bool { return len(testutil.RequireValue(os.ReadDir("/proc/self/fd"))(t)) > fileLimit/3 })
	assertNewDestinationIsServed(t, s, []byte(`{}`))
}
