package sqlite

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

func TestOpenDatabase_OtherPageSize_IsRejectedUntilConverted(t *testing.T) {
	directory := t.TempDir()
	runSQL := func(script string) {
		db := testutil.RequireValue(sql.Open("sqlite", filepath.Join(directory, FileName)))(t)
		defer db.Close()
		testutil.RequireValue(db.Exec(script))(t)
	}
	runSQL(`PRAGMA page_size = 8192; CREATE TABLE items (id INTEGER)`)
	_, err := OpenDatabase(t.Context(), directory)
	if err == nil || !strings.Contains(err.Error(), "page_size=8192, expected 4096") {
		t.Fatalf("err=%v, expected a page size error", err)
	}
	suggestedScript := strings.Split(err.Error(), `"`)[1]
	runSQL(suggestedScript)
	testutil.RequireNoError(t, testutil.RequireValue(OpenDatabase(t.Context(), directory))(t).Close())
}

func TestPurgeDeletedBytes_FileTooLargeToZero_ReturnsError(t *testing.T) {
	db := testutil.RequireValue(OpenDatabase(t.Context(), t.TempDir()))(t)
	defer db.Close()
	testutil.RequireNoError(t, db.PurgeDeletedBytes(t.Context()))

	db.maxZeroedSize = 4096
	if err := db.PurgeDeletedBytes(t.Context()); err == nil || !strings.Contains(err.Error(), "maxZeroedSize=4096") {
		t.Errorf("err=%v, expected a file size error", err)
	}
}
