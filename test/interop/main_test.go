package interop

import (
	"os"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
)

func TestMain(m *testing.M) { os.Exit(binarytest.RunTests(m)) }

// runCommand runs the tidings binary and returns its standard output.
func runCommand(t *testing.T, arguments ...string) []byte {
	t.Helper()
	command := binarytest.NewCommand(t, arguments...)
	command.Stderr = t.Output()
	output, err := command.Output()
	testutil.RequireNoError(t, err)
	return output
}
