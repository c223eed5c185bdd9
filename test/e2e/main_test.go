// Package e2e contains black-box tests of the built binary.
package e2e

import (
	"os"
	"testing"

	"github.com/tidings/tidings/internal/testutil/binarytest"
)

func TestMain(m *testing.M) { os.Exit(binarytest.RunTests(m)) }
