package vfs_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
	"github.com/tidings/tidings/internal/testutil"
)

// insertAndDeleteRows fills a file past several pointer maps and deletes half of its rows. It returns the file and the remaining rows.
func insertAndDeleteRows(t *testing.T, parameters string) (path string, kept map[string][]byte) {
	path, kept = filepath.Join(t.TempDir(), "test.db"), map[string][]byte{}
	db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(path)+parameters)
	testutil.RequireNoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	runSQL := func(query string, arguments ...any) {
		_, err := db.Exec(query, arguments...)
		testutil.RequireNoError(t, err)
	}
	runSQL(`PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
		CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT UNIQUE, value BLOB); BEGIN`)
	random := rand.New(rand.NewPCG(1, 2))
	for i, id := range random.Perm(6000) {
		// At any offset where an overflow page splits this value, the following bytes resemble a page header.
		name, value := fmt.Sprintf("deleted-%06d", id), bytes.Repeat([]byte{0, 13, 2}, random.IntN(2<<random.IntN(13)))
		if i%2 == 0 {
			name = fmt.Sprintf("kept-%06d", id)
			kept[name] = value
		}
		runSQL(`INSERT INTO t VALUES ($1, $2, $3)`, id, name, value)
	}
	runSQL(`COMMIT; DELETE FROM t WHERE name LIKE 'deleted-%'; PRAGMA incremental_vacuum(100)`)
	return path, kept
}

func countDeletedNames(t *testing.T, path string) int {
	content, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	return len(regexp.MustCompile(`deleted-\d+`).FindAll(content, -1))
}

func TestDefaultVFS_SecureDelete_LeavesDeletedBytes(t *testing.T) {
	t.Parallel()
	if path, _ := insertAndDeleteRows(t, ""); countDeletedNames(t, path) == 0 {
		t.Error("the default VFS left no deleted bytes: either vfs is no longer needed, or its test cannot fail")
	}
}

func TestZeroing_AfterDelete_LeavesOnlyRemainingRows(t *testing.T) {
	t.Parallel()
	path, kept := insertAndDeleteRows(t, "?vfs="+vfs.RegisterVFS())
	if count := countDeletedNames(t, path); count > 0 {
		t.Errorf("the file contains %d names of deleted rows, expected 0", count)
	}
	db, err := sql.Open("sqlite", path)
	testutil.RequireNoError(t, err)
	defer db.Close()
	var integrity string
	var pageCount int
	testutil.RequireNoError(t, db.QueryRow(`SELECT * FROM pragma_integrity_check, pragma_page_count`).Scan(&integrity, &pageCount))
	if integrity != "ok" || pageCount < 2*820+2 {
		t.Fatalf("pageCount=%d integrity_check=%s, expected at least two pointer maps and ok", pageCount, integrity)
	}
	for name, expected := range kept {
		var value []byte
		testutil.RequireNoError(t, db.QueryRow(`SELECT value FROM t WHERE name = $1`, name).Scan(&value))
		if !bytes.Equal(value, expected) {
			t.Fatalf("the value of %s has changed", name)
		}
	}
}
