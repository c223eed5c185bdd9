package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// Each script in testdata/commands runs with the binary on PATH.
func TestCommands_EachScript_Passes(t *testing.T) {
	t.Parallel()
	scripts := testutil.RequireValue(filepath.Glob("testdata/commands/*.txtar"))(t)
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			fixture := &scriptFixture{t: t, receiver: servertest.NewReceiver(t)}
			testscript.Run(t, testscript.Params{Files: []string{script}, Setup: fixture.setUpEnvironment, Cmds: map[string]func(*testscript.TestScript, bool, []string){
				"assert-exit-code":   assertExitCode,
				"assert-no-requests": fixture.assertNoRequests,
				"capture-output":     captureOutput,
				"print-next-request": fixture.printNextRequest,
				"start-server":       fixture.startServer,
				"wait-for-output":    waitForOutput,
			}})
		})
	}
}

// A scriptFixture provides a receiver at $RECEIVER_URL, one that responds with 500 at $FAILING_RECEIVER_URL, and a client
// certificate.
type scriptFixture struct {
	t        *testing.T
	receiver *servertest.Receiver
}

func (s *scriptFixture) setUpEnvironment(env *testscript.Env) error {
	failingReceiver := servertest.NewReceiver(s.t)
	failingReceiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		http.Error(w, "\x1b[2Jout of\norder", http.StatusInternalServerError)
	})
	env.Setenv("PATH", filepath.Dir(binarytest.GetBinaryPath(s.t))+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("RECEIVER_URL", s.receiver.URL)
	env.Setenv("FAILING_RECEIVER_URL", failingReceiver.URL)
	client := egresstest.NewCA(s.t).IssueCertificate("client")
	return errors.Join(os.WriteFile(filepath.Join(env.WorkDir, "client.pem"), []byte(client.PEM), 0o600),
		os.WriteFile(filepath.Join(env.WorkDir, "client.key"), []byte(client.KeyPEM), 0o600))
}

// startServer implements "start-server DIRECTORY [FLAG...]". It starts a server that generates its keys, and sets $SERVER to
// its URL.
func (s *scriptFixture) startServer(ts *testscript.TestScript, _ bool, args []string) {
	server := binarytest.NewServer(s.t, append([]string{"--data", ts.MkAbs(args[0])}, args[1:]...)...)
	server.Env = nil
	server.StartProcess()
	ts.Setenv("SERVER", server.URL)
}

// assertNoRequests implements "assert-no-requests". It fails if $RECEIVER_URL has received a request.
func (s *scriptFixture) assertNoRequests(ts *testscript.TestScript, _ bool, _ []string) {
	if requests := s.receiver.ListRequests(); len(requests) > 0 {
		ts.Fatalf("unexpected request with headers %v", requests[0].Header)
	}
}

// printNextRequest implements "print-next-request". It prints the next request to $RECEIVER_URL in the input format of tidings verify.
func (s *scriptFixture) printNextRequest(ts *testscript.TestScript, _ bool, _ []string) {
	r := s.receiver.WaitForRequest()
	fmt.Fprintf(ts.Stdout(), "POST %s HTTP/1.1\r\n", r.Target)
	ts.Check(r.Header.Write(ts.Stdout()))
	fmt.Fprintf(ts.Stdout(), "\r\n%s", r.Body)
}

// assertExitCode implements "assert-exit-code CODE COMMAND...". The command must fail with that exit code.
func assertExitCode(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exitErr.ExitCode()) != args[0] {
		ts.Fatalf("err=%v, expected exit status %s", err, args[0])
	}
}

// captureOutput implements "capture-output VARIABLE PATTERN". It sets the variable to the pattern's first group in the last
// stdout.
func captureOutput(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("the output does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// waitForOutput implements "wait-for-output PATTERN COMMAND...". It repeats the command until its stdout matches.
func waitForOutput(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(testutil.DefaultTimeout); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		ts.Check(ts.Exec(args[1], args[2:]...))
		if regexp.MustCompile("(?m)" + args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("timed out waiting for stdout to match %s", args[0])
}
