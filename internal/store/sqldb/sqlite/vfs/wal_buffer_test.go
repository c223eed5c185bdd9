package vfs_test

import (
	"database/sql"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
	"github.com/tidings/tidings/internal/testutil"
)

// The small cache makes each transaction spill pages to the WAL before it commits or rolls back.
func TestWALBuffer_AlternatingWritersWithRollbacks_KeepEveryCommit(t *testing.T) {
	t.Parallel()
	uri := "file:" + filepath.ToSlash(filepath.Join(t.TempDir(), "test.db")) + "?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(5)"
	openConnection := func(parameters string) *sql.DB {
		db := testutil.RequireValue(sql.Open("sqlite", uri+parameters))(t)
		db.SetMaxOpenConns(1)
		t.Cleanup(func() { db.Close() })
		return db
	}
	connections := []*sql.DB{openConnection("&vfs=" + vfs.RegisterVFS()), openConnection("&vfs=" + vfs.RegisterVFS()), openConnection("")}
	testutil.RequireValue(connections[0].Exec(`CREATE TABLE t (value BLOB)`))(t)
	random, expectedSize := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
		size, tx := random.IntN(2<<random.IntN(18)), testutil.RequireValue(connections[random.IntN(len(connections))].Begin())(t)
		testutil.RequireValue(tx.Exec(`INSERT INTO t VALUES (randomblob($1 + 1))`, size))(t)
		if random.IntN(2) == 0 {
			testutil.RequireNoError(t, tx.Rollback())
			continue
		}
		testutil.RequireNoError(t, tx.Commit())
		expectedSize += size + 1
		for _, db := range connections {
			var integrity string
			var actualSize int
			testutil.RequireNoError(t, db.QueryRow(`SELECT (SELECT * FROM pragma_integrity_check), sum(length(value)) FROM t`).Scan(&integrity, &actualSize))
			if integrity != "ok" || actualSize != expectedSize {
				t.Fatalf("integrity=%s size=%d, expected ok and %d", integrity, actualSize, expectedSize)
			}
		}
	}
}
