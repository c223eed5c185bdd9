package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

// runMainVariable makes the test binary run main, so that tests can start and kill the example as a child process.
const runMainVariable = "RUN_AS_RECEIVER"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// A switchableProxy is a reverse proxy with a fixed URL and a replaceable target. Without a target it responds with 502.
type switchableProxy struct {
	URL    string
	target atomic.Pointer[url.URL]
}

func newSwitchableProxy(t *testing.T) *switchableProxy {
	p := &switchableProxy{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		target := p.target.Load()
		if target == nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

func (p *switchableProxy) setTarget(t *testing.T, address string) {
	p.target.Store(testutil.RequireValue(url.Parse(address))(t))
}

func (p *switchableProxy) clearTarget() { p.target.Store(nil) }

// A receiverProcess runs the example as a child process, with the same database across restarts.
type receiverProcess struct {
	t            *testing.T
	databasePath string
	env          []string
	url          string
	command      *exec.Cmd
	exited       chan struct{}
}

func newReceiverProcess(t *testing.T, env ...string) *receiverProcess {
	return &receiverProcess{t: t, databasePath: filepath.Join(t.TempDir(), "matches.db"), env: append(env, runMainVariable+"=1")}
}

func (p *receiverProcess) startProcess() {
	p.t.Helper()
	p.command = exec.Command(os.Args[0], "-listen", "127.0.0.1:0", "-db", p.databasePath, "-destination", destinationID, "-interval", "50ms")
	p.command.Env = append(os.Environ(), p.env...)
	stderr := bufio.NewScanner(testutil.RequireValue(p.command.StderrPipe())(p.t))
	testutil.RequireNoError(p.t, p.command.Start())
	stderr.Scan()
	_, address, isListening := strings.Cut(stderr.Text(), "listening on ")
	if !isListening {
		p.t.Fatalf("the receiver did not start: %s", stderr.Text())
	}
	command, exited := p.command, make(chan struct{})
	p.url, p.exited = address, exited
	go func() {
		defer close(exited)
		for stderr.Scan() {
			p.t.Log(stderr.Text())
		}
		_ = command.Wait() // always an error, because the process is killed
	}()
	p.t.Cleanup(p.killProcess)
}

func (p *receiverProcess) killProcess() {
	_ = p.command.Process.Kill() // fails if the process has already exited
	<-p.exited
}

// getMatches returns the active matches as space-separated address=stage entries, and the response's warning.
func (p *receiverProcess) getMatches() (list, warning string) {
	p.t.Helper()
	resp, err := http.Get(p.url + "/matches")
	testutil.RequireNoError(p.t, err)
	defer resp.Body.Close()
	var response struct {
		Active  []match
		Warning string `json:"doubt"`
	}
	testutil.RequireNoError(p.t, json.NewDecoder(resp.Body).Decode(&response))
	if (resp.StatusCode == http.StatusOK) != (response.Warning == "") {
		p.t.Fatalf("status = %d with warning %q, expected 200 if and only if the warning is empty", resp.StatusCode, response.Warning)
	}
	var entries []string
	for _, m := range response.Active {
		entries = append(entries, fmt.Sprintf("%s=%s", m.Address, m.Stage))
	}
	return strings.Join(entries, " "), response.Warning
}

// waitForMatches waits until the receiver returns the expected list with no warning.
func (p *receiverProcess) waitForMatches(expected string) {
	p.t.Helper()
	testutil.WaitUntil(p.t, "the list is "+expected, func() bool {
		list, warning := p.getMatches()
		return list == expected && warning == ""
	})
}

// waitForEmptyInbox waits until no event is pending, and returns the list and any remaining warning.
func (p *receiverProcess) waitForEmptyInbox() (list, warning string) {
	p.t.Helper()
	testutil.WaitUntil(p.t, "the inbox is empty", func() bool {
		list, warning = p.getMatches()
		return !strings.Contains(warning, "pending")
	})
	return list, warning
}
