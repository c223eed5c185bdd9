package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/testutil/daemontest"
)

const operationTimeout = time.Minute

// A Server is a PostgreSQL cluster. Its URLs stay valid through restarts.
type Server struct {
	workspace     *daemontest.Workspace
	binDirectory  string
	settings      []string
	password      string
	port          int
	databaseCount atomic.Int64

	mu     sync.Mutex
	daemon *daemontest.Daemon
}

func newServer(binDirectory string, settings ...string) (*Server, error) {
	w, err := daemontest.NewUnprivilegedWorkspace()
	if err != nil {
		return nil, err
	}
	s := &Server{workspace: w, binDirectory: binDirectory, password: rand.Text(), settings: append(settings,
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=320",
		"logging_collector=off",
		"dynamic_shared_memory_type=mmap", // in the data directory, so that an immediate stop leaks nothing
	)}
	err = s.initDataDirectory()
	if err == nil {
		err = s.startOnFreePort()
	}
	if err != nil {
		return nil, errors.Join(err, w.RemoveDirectory())
	}
	return s, nil
}

// CreateDatabase returns the URL of a new, empty database.
func (s *Server) CreateDatabase(t testing.TB) string {
	t.Helper()
	return s.buildURL(s.createDatabase(t))
}

// StopServer stops the server in immediate mode, so that the next start runs crash recovery.
// It is a no-op on a stopped server.
func (s *Server) StopServer(testing.TB) {
	s.stopProcess()
}

// RestartServer stops the server if it is running, and returns once it accepts
// connections again.
func (s *Server) RestartServer(t testing.TB) {
	t.Helper()
	s.stopProcess()
	requireNoError(t, s.startProcess())
}

// TerminateConnections closes every client connection and leaves the server running.
func (s *Server) TerminateConnections(t testing.TB) {
	t.Helper()
	requireNoError(t, s.execSQL(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`))
}

func (s *Server) initDataDirectory() error {
	// Without a password, any local user could run programs as the server's user.
	if err := s.workspace.WriteFile("password", s.password); err != nil {
		return err
	}
	output, err := s.workspace.NewCommand(filepath.Join(s.binDirectory, "initdb"), "--pgdata=data", "--no-sync",
		"--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C",
	).CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) startOnFreePort() error {
	return daemontest.StartOnFreePort(func(port int) error {
		s.port = port
		return s.startProcess()
	})
}

func (s *Server) startProcess() (err error) {
	argv := []string{filepath.Join(s.binDirectory, "postgres"), "-D", "data", "-p", strconv.Itoa(s.port)}
	for _, setting := range s.settings {
		argv = append(argv, "-c", setting)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.daemon, err = s.workspace.StartDaemon("database system is ready to accept", "QUIT", argv...)
	return err
}

func (s *Server) stopProcess() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.daemon != nil {
		s.daemon.StopProcess()
		s.daemon = nil
	}
}

func (s *Server) removeServer() error {
	s.stopProcess()
	return s.workspace.RemoveDirectory()
}

func (s *Server) createDatabase(t testing.TB) (name string) {
	t.Helper()
	name = fmt.Sprintf("test%d", s.databaseCount.Add(1))
	requireNoError(t, s.execSQL("CREATE DATABASE "+name))
	return name
}

func (s *Server) buildURL(database string) string {
	return buildLoopbackURL("postgres", s.password, s.port, database)
}

func buildLoopbackURL(user, password string, port int, database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, password, port, database)
}

func (s *Server) execSQL(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), operationTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.buildURL("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, sql).Close()
}
