// Package operations tests backup, copy, master key rotation, serving options, metrics, logs and traces.
package operations

import (
	"os"
	"testing"

	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }
