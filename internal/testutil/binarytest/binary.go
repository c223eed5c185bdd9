// Package binarytest builds the tidings binary for a package's tests, and runs it as a subprocess.
package binarytest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings/internal/testutil/pgtest"
)

var buildDirectory string

// RunTests runs a package's tests, as pgtest.RunTests does, and then removes the binary:
//
//	func TestMain(m *testing.M) { os.Exit(binarytest.RunTests(m)) }
func RunTests(m *testing.M) int {
	defer func() { os.RemoveAll(buildDirectory) }()
	return pgtest.RunTests(m)
}

var buildBinary = sync.OnceValues(func() (path string, err error) {
	if buildDirectory, err = os.MkdirTemp("", "tidings-binary-"); err != nil {
		return "", err
	}
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tidings/tidings").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	command := exec.Command("go", "build", "-buildvcs=false", "-o", buildDirectory, "./cmd/tidings")
	command.Dir = strings.TrimSpace(string(root))
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the binary: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(buildDirectory, "tidings"))
})

// GetBinaryPath returns the path of the binary, which the first call builds.
func GetBinaryPath(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// NewCommand returns a command that runs the binary without inherited TIDINGS_* and OTEL_* environment variables.
func NewCommand(t testing.TB, arguments ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(GetBinaryPath(t), arguments...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TIDINGS_") || strings.HasPrefix(variable, "OTEL_")
	})
	return command
}
