package pgtest

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings/internal/testutil/daemontest"
)

// StartStandby returns a streaming standby of s, which has the same databases and credentials.
func (s *Server) StartStandby(t testing.TB) *Server {
	t.Helper()
	w, err := daemontest.NewUnprivilegedWorkspace()
	requireNoError(t, err)
	standby := &Server{workspace: w, binDirectory: s.binDirectory, password: s.password, settings: s.settings}
	t.Cleanup(func() { requireNoError(t, standby.removeServer()) })
	output, err := w.NewCommand(filepath.Join(s.binDirectory, "pg_basebackup"), "--pgdata=data", "--no-sync",
		"--checkpoint=fast", "--write-recovery-conf", "--dbname="+s.buildURL("postgres")).CombinedOutput()
	if err != nil {
		requireNoError(t, fmt.Errorf("pg_basebackup: %w\n%s", err, output))
	}
	requireNoError(t, standby.startOnFreePort())
	return standby
}

// StartSynchronousStandby is StartStandby, after which each commit on s waits for the standby.
func (s *Server) StartSynchronousStandby(t testing.TB) *Server {
	t.Helper()
	standby := s.StartStandby(t)
	requireNoError(t, s.execSQL(`ALTER SYSTEM SET synchronous_standby_names = '*'`))
	s.RestartServer(t) // a reload is asynchronous
	return standby
}

// PromoteStandby returns once the standby s accepts writes.
func (s *Server) PromoteStandby(t testing.TB) {
	t.Helper()
	requireNoError(t, s.execSQL(`SELECT pg_promote()`))
}

// GetAddress returns the server's host:port.
func (s *Server) GetAddress() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

// CancelStandbyWaits cancels each commit's wait for the synchronous standby. PostgreSQL reports such a commit as successful.
func (s *Server) CancelStandbyWaits(t testing.TB) {
	t.Helper()
	requireNoError(t, s.execSQL(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`))
}

// MakeReadOnly makes s reject writes and keep its connections, as a demoted primary behind a proxy does. It takes effect asynchronously.
func (s *Server) MakeReadOnly(t testing.TB) {
	t.Helper()
	requireNoError(t, s.execSQL(`ALTER SYSTEM SET default_transaction_read_only = on`))
	requireNoError(t, s.execSQL(`SELECT pg_reload_conf()`))
}
