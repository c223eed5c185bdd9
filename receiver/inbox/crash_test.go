package inbox_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/receiver/inbox"
)

const crashVariable = "INBOX_TEST_CRASH"

// This is the child process of runCrashingChild. It stores an event, and kills itself at the crash point in crashVariable.
func TestCrashingChild_StartedByParentTest_KillsItself(t *testing.T) {
	arguments := strings.SplitN(os.Getenv(crashVariable), " ", 3)
	if len(arguments) < 3 {
		t.Skip("runs only as the child process of runCrashingChild")
	}
	killProcess := func() {
		self, _ := os.FindProcess(os.Getpid())
		testutil.RequireNoError(t, self.Kill())
		select {}
	}
	database := &testDatabase{dialect: inbox.Dialect(arguments[1]), dataSourceName: arguments[2]}
	eventInbox := database.openInbox(t, inbox.Config{})
	storeEvents(t, eventInbox, "e")
	if arguments[0] == "stored" {
		killProcess()
	}
	eventInbox.Run(newTimeoutContext(t), func(ctx context.Context, m *inbox.Message) error {
		testutil.RequireNoError(t, insertEffect(ctx, m))
		killProcess()
		return nil
	})
}

func (d *testDatabase) runCrashingChild(t *testing.T, crashPoint string) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCrashingChild_")
	child.Env = append(os.Environ(), crashVariable+"="+crashPoint+" "+string(d.dialect)+" "+d.dataSourceName)
	if out, err := child.CombinedOutput(); err == nil || len(out) > 0 {
		t.Fatalf("child process error = %v, expected it to be killed with no output:\n%s", err, out)
	}
	d.assertEffectCount(t, 0)
	d.advanceClock(2 * time.Minute) // expires the lease
}

func TestRun_AfterCrash_ProcessesMessageOnce(t *testing.T) {
	for _, crashPoint := range []string{"stored", "processing"} {
		t.Run(crashPoint, func(t *testing.T) {
			runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
				database.runCrashingChild(t, crashPoint)
				eventInbox := database.openInbox(t, inbox.Config{})
				startProcessing(t, eventInbox, insertEffect)
				flushInbox(t, eventInbox)
				database.assertEffectCount(t, 1)
			})
		})
	}
}

func TestRun_MessageCrashesProcess_DeadLettersMessage(t *testing.T) {
	runOnEachDialect(t, func(t *testing.T, database *testDatabase) {
		database.runCrashingChild(t, "processing")
		eventInbox := database.openInbox(t, inbox.Config{Delays: []time.Duration{}})
		startProcessing(t, eventInbox, insertEffect)
		flushInbox(t, eventInbox)
		database.assertEffectCount(t, 0)
		failures := testutil.CollectAll(t, eventInbox.SetAside(t.Context()))
		if len(failures) != 1 || failures[0].Tries != 1 || !strings.Contains(failures[0].Error, "the process crashed") {
			t.Errorf("dead letters = %+v, expected one with Tries=1 and a crash error", failures)
		}
	})
}
