package binarytest

import (
	"bufio"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var listenURLPattern = regexp.MustCompile(`listening.*?(https?://[\d.:]+)`)

// A Server is a tidings serve process on loopback that may send to loopback addresses. It is killed when its test ends.
type Server struct {
	URL           string
	DataDirectory string
	// Client has the admin key.
	Client *tidings.Client
	// Flags and Env are read by StartProcess. Later flags override earlier ones.
	Flags, Env []string
	// FileLimit, if not 0, is the limit on open files that StartProcess sets.
	FileLimit int
	Process   *os.Process

	t       testing.TB
	exited  chan struct{}
	exitErr error
	mu      sync.Mutex
	log     strings.Builder
}

// RunOnEachDatabase runs a test twice, with a server on each database.
func RunOnEachDatabase(t *testing.T, test func(*testing.T, *Server), flags ...string) {
	t.Run("sqlite", func(t *testing.T) { test(t, StartServer(t, flags...)) })
	t.Run("postgres", func(t *testing.T) {
		test(t, StartServer(t, append([]string{"--database", pgtest.CreateDatabase(t)}, flags...)...))
	})
}

// NewServer returns a server that has not been started.
func NewServer(t testing.TB, flags ...string) *Server {
	s := &Server{DataDirectory: t.TempDir(), t: t,
		Env: []string{"TIDINGS_ADMIN_KEY=" + servertest.AdminKey, "TIDINGS_MASTER_KEY=" + servertest.MasterKey}}
	s.Flags = append([]string{"--listen", "127.0.0.1:0", "--data", s.DataDirectory, "--allow-network", "127.0.0.0/8"}, flags...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("server log:\n%s", s.GetLog())
		}
	})
	return s
}

// StartServer starts a server, and returns once it listens.
func StartServer(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := NewServer(t, flags...)
	s.StartProcess()
	return s
}

// StartProcess starts a server that is not running, on a new port unless Flags name one.
func (s *Server) StartProcess() {
	s.t.Helper()
	command := NewCommand(s.t, append([]string{"serve"}, s.Flags...)...)
	command.Env = append(command.Env, s.Env...)
	if s.FileLimit != 0 {
		command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(s.FileLimit)}, command.Args...)
	}
	output, err := command.StderrPipe()
	testutil.RequireNoError(s.t, err)
	testutil.RequireNoError(s.t, command.Start())
	exited, url := make(chan struct{}), make(chan string, 1)
	s.Process, s.exited = command.Process, exited
	s.t.Cleanup(func() {
		_ = command.Process.Kill() // fails if the process has exited
		<-exited
	})
	go s.captureLog(command, bufio.NewScanner(output), url, exited)
	select {
	case s.URL = <-url:
	case <-exited:
		s.t.Fatalf("the server did not start: %v", s.exitErr)
	case <-time.After(testutil.DefaultTimeout):
		s.t.Fatalf("the server did not start within %s", testutil.DefaultTimeout)
	}
	s.Client = tidings.NewClient(s.URL, servertest.AdminKey)
	s.t.Cleanup(s.Client.HTTP.CloseIdleConnections)
}

func (s *Server) captureLog(command *exec.Cmd, lines *bufio.Scanner, url chan<- string, exited chan<- struct{}) {
	defer close(exited)
	for lines.Scan() {
		s.mu.Lock()
		s.log.WriteString(lines.Text() + "\n")
		s.mu.Unlock()
		if match := listenURLPattern.FindStringSubmatch(lines.Text()); match != nil && url != nil {
			url <- match[1]
			url = nil
		}
	}
	s.exitErr = command.Wait()
}

// KillProcess sends SIGKILL, and waits for the process to exit.
func (s *Server) KillProcess() {
	_ = s.Process.Kill() // fails if the process has exited
	<-s.exited
}

// StopGracefully sends SIGTERM, and fails the test unless the process then exits with status 0.
func (s *Server) StopGracefully() {
	s.t.Helper()
	testutil.RequireNoError(s.t, s.Process.Signal(syscall.SIGTERM))
	s.WaitForExit()
}

// WaitForExit waits for the process to exit, and fails the test unless its status is 0.
func (s *Server) WaitForExit() {
	s.t.Helper()
	<-s.exited
	testutil.RequireNoError(s.t, s.exitErr)
}

// GetLog returns the server's stderr output, across restarts.
func (s *Server) GetLog() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}
