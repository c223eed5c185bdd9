// Package pgtest starts PostgreSQL servers for tests, in a temporary directory and on a loopback port.
package pgtest

import (
	"fmt"
	"os"
	"sync"
	"testing"
)

// sharedServer is the server on which the function CreateDatabase creates databases.
var sharedServer struct {
	once   sync.Once
	server *Server
	err    error
}

// RunTests runs a package's tests and then stops its shared server:
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }
func RunTests(m *testing.M) int {
	code := m.Run()
	if sharedServer.server == nil {
		return code
	}
	if err := sharedServer.server.removeServer(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

// CreateDatabase returns the URL of a new, empty database on a server that the package's tests
// share, and drops it when the test ends. That server does not fsync.
func CreateDatabase(t testing.TB) string {
	t.Helper()
	binDirectory := requirePostgreSQL(t)
	sharedServer.once.Do(func() {
		sharedServer.server, sharedServer.err = newServer(binDirectory, "fsync=off", "full_page_writes=off")
	})
	requireNoError(t, sharedServer.err)
	name := sharedServer.server.createDatabase(t)
	t.Cleanup(func() { requireNoError(t, sharedServer.server.execSQL("DROP DATABASE "+name+" WITH (FORCE)")) })
	return sharedServer.server.buildURL(name)
}

// StartServer returns a dedicated server, which the test may stop and restart.
// Commits are fsynced.
func StartServer(t testing.TB) *Server {
	t.Helper()
	s, err := newServer(requirePostgreSQL(t))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, s.removeServer()) })
	return s
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
}
