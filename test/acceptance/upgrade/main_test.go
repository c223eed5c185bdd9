// Package upgrade tests that the server opens databases that earlier releases wrote, with no loss of data or behavior.
// It names no table or column, so that a migration needs no change here.
//
// The format-1 files in testdata were created through the API and the console of the binary built from commit 19f42fd,
// with servertest's admin and master keys and a loopback receiver: a SQLite file, a pg_dump of PostgreSQL 15 taken
// after the node was killed, and for each a JSON file with the responses of that binary.
// Never regenerate or edit them. Add new files for a later format.
package upgrade

import (
	"os"
	"testing"

	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }
