package pgtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// RequireProgram returns the path of a program. If it is not installed the test is
// skipped, or with CI=true fails.
func RequireProgram(t testing.TB, program string) string {
	t.Helper()
	// Debian puts daemons in /usr/sbin, which only root has on its PATH.
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	skipOrFailTest(t, program+" is not on PATH: install it to run this test")
	return ""
}

func skipOrFailTest(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s (with CI=true, no test may be skipped)", reason)
	}
	t.Skip(reason)
}

func requirePostgreSQL(t testing.TB) (binDirectory string) {
	t.Helper()
	binDirectory, err := findPostgreSQL()
	if err != nil {
		skipOrFailTest(t, err.Error())
	}
	return binDirectory
}

var findPostgreSQL = sync.OnceValues(func() (string, error) {
	if runtime.GOOS == "windows" {
		return "", errors.New("tests cannot start PostgreSQL on Windows: run them under WSL")
	}
	for _, binDirectory := range listCandidateDirectories() {
		// Client-only packages have initdb or pg_config, but no server.
		if _, err := exec.LookPath(filepath.Join(binDirectory, "postgres")); err == nil {
			return binDirectory, nil
		}
	}
	return "", errors.New("PostgreSQL is not installed: install its server, or put initdb on PATH, to run this test")
})

func listCandidateDirectories() []string {
	var directories []string
	if link, err := exec.LookPath("initdb"); err == nil {
		if path, err := filepath.EvalSymlinks(link); err == nil {
			directories = append(directories, filepath.Dir(path))
		}
	}
	if output, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		directories = append(directories, strings.TrimSpace(string(output)))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
	} {
		versions, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		slices.Reverse(versions)              // newest first
		directories = append(directories, versions...)
	}
	return directories
}
