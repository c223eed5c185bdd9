package docgentest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// A language describes how to run one of a page's example servers.
type language struct {
	name, extension string
	newCommand      func(t *testing.T, directory string) *exec.Cmd
}

var languages = []language{
	{"Node.js", "mjs", func(t *testing.T, _ string) *exec.Cmd {
		return exec.CommandContext(t.Context(), pgtest.RequireProgram(t, "node"), "server.mjs")
	}},
	{"Python", "py", func(t *testing.T, directory string) *exec.Cmd {
		// Only the system interpreter can import the python3-cryptography package.
		python := pgtest.RequireProgram(t, "/usr/bin/python3")
		source, _ := os.ReadFile(filepath.Join(directory, "verify.py"))
		if bytes.Contains(source, []byte("from cryptography")) && exec.Command(python, "-c", "import cryptography").Run() != nil {
			pgtest.RequireProgram(t, "python3-cryptography") // not a program, so this skips or fails the test with the package's name
		}
		return exec.CommandContext(t.Context(), python, "server.py")
	}},
	{"Go", "go", func(t *testing.T, directory string) *exec.Cmd {
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", "server.exe", "server.go", "verify.go")
		build.Dir = directory
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("go build: %v\n%s", err, output)
		}
		return exec.CommandContext(t.Context(), filepath.Join(directory, "server.exe"))
	}},
}

// A Receiver is a page's example server, running on loopback.
type Receiver struct {
	url    string
	events *json.Decoder
}

// RunForEachLanguage runs test against the page's server in each language. key is the secret or public key.
func RunForEachLanguage(t *testing.T, page []byte, key string, test func(*testing.T, *Receiver)) {
	blocks := ExtractCodeBlocks(page)
	for _, language := range languages {
		t.Run(language.name, func(t *testing.T) {
			directory := t.TempDir()
			for _, file := range []string{"verify." + language.extension, "server." + language.extension} {
				source := blocks["`"+file+"`"]
				if len(source) != 1 {
					t.Fatalf("the page has %d blocks under %s", len(source), file)
				}
				testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, file), []byte(source[0]), 0o600))
			}
			test(t, startReceiver(t, language.newCommand(t, directory), directory, key))
		})
	}
}

func startReceiver(t *testing.T, server *exec.Cmd, directory, key string) *Receiver {
	server.Dir, server.Stderr = directory, t.Output()
	server.Env = append(os.Environ(), "PORT=0", "WEBHOOK_SECRET="+key, "WEBHOOK_PUBLIC_KEY="+key)
	stdout, err := server.StdoutPipe()
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // cancellation of t.Context has killed the process
	output := bufio.NewReader(stdout)
	url, err := output.ReadString('\n')
	testutil.RequireNoError(t, err)
	return &Receiver{url: strings.TrimSpace(url), events: json.NewDecoder(output)}
}

// PostRequest sends request to the server and returns the response status.
func (r *Receiver) PostRequest(t *testing.T, request Request) int {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, r.url+request.Target, bytes.NewReader(request.Body))
	testutil.RequireNoError(t, err)
	req.Header, req.Close = request.Header, true
	resp, err := http.DefaultClient.Do(req)
	testutil.RequireNoError(t, err)
	defer resp.Body.Close()
	return resp.StatusCode
}

// AssertAccepted checks that the server accepts request and extracts the same event as p does.
func (r *Receiver) AssertAccepted(t *testing.T, p *profile.Profile, request Request) {
	t.Helper()
	if status := r.PostRequest(t, request); status != http.StatusNoContent {
		t.Fatalf("status=%d for a valid request, expected 204; body=%s", status, request.Body)
	}
	received, err := p.UnwrapEvent(request.Header, request.Body)
	testutil.RequireNoError(t, err)
	if p.HasDataBody() {
		received.Event = received.Data
	}
	var actual, expected any
	testutil.RequireNoError(t, json.Unmarshal(received.Event, &expected))
	testutil.RequireNoError(t, r.events.Decode(&actual))
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("extracted event=%v, expected %v", actual, expected)
	}
}

// AssertForgeriesRejected checks that the server responds to each forgery of a valid request with 400 or 401.
func (r *Receiver) AssertForgeriesRejected(t *testing.T, p *profile.Profile, validRequest Request) {
	t.Helper()
	for name, forged := range BuildForgeries(p, validRequest) {
		if status := r.PostRequest(t, forged); status != http.StatusBadRequest && status != http.StatusUnauthorized {
			t.Errorf("%s: status=%d, expected 400 or 401", name, status)
		}
	}
}
