// Package fixturetest loads databases that earlier releases wrote, inspects them with SQL, and compares recorded API responses.
package fixturetest

import (
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the "pgx" driver
	_ "modernc.org/sqlite"             // registers the "sqlite" driver

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// sqliteFileName is not taken from the store, so that tests fail if the store stops finding existing databases.
const sqliteFileName = "tidings.db"

// ExtractSQLite decompresses the gzipped SQLite file at path into a new data directory.
func ExtractSQLite(t testing.TB, path string) (dataDirectory string) {
	t.Helper()
	dataDirectory = t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dataDirectory, sqliteFileName), readGzipFile(t, path), 0o600))
	return dataDirectory
}

// RestorePostgres executes the gzipped SQL dump at path in a new database.
func RestorePostgres(t testing.TB, path string) (databaseURL string) {
	t.Helper()
	databaseURL = pgtest.CreateDatabase(t)
	db := OpenPostgres(t, databaseURL)
	testutil.RequireValue(db.ExecContext(t.Context(), string(readGzipFile(t, path))))(t)
	testutil.RequireNoError(t, db.Close())
	return databaseURL
}

func readGzipFile(t testing.TB, path string) []byte {
	t.Helper()
	file := testutil.RequireValue(os.Open(path))(t)
	defer file.Close()
	reader := testutil.RequireValue(gzip.NewReader(file))(t)
	return testutil.RequireValue(io.ReadAll(reader))(t)
}

// OpenSQLite opens the database in dataDirectory until the test ends. A server may be using it.
func OpenSQLite(t testing.TB, dataDirectory string) *sql.DB {
	t.Helper()
	return openDatabase(t, "sqlite", filepath.Join(dataDirectory, sqliteFileName)+"?_pragma=busy_timeout(60000)")
}

// OpenPostgres opens the database at databaseURL until the test ends.
func OpenPostgres(t testing.TB, databaseURL string) *sql.DB {
	t.Helper()
	return openDatabase(t, "pgx", databaseURL)
}

func openDatabase(t testing.TB, driverName, dataSourceName string) *sql.DB {
	t.Helper()
	db := testutil.RequireValue(sql.Open(driverName, dataSourceName))(t)
	t.Cleanup(func() { db.Close() })
	return db
}

// ListSQLiteTables returns the sorted table names of a SQLite database.
func ListSQLiteTables(t testing.TB, db *sql.DB) []string {
	t.Helper()
	return QueryRows(t, db, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
}

// ListEmptyTables returns the elements of tables that have no rows.
func ListEmptyTables(t testing.TB, db *sql.DB, tables []string) (emptyTables []string) {
	t.Helper()
	for _, table := range tables {
		if len(QueryRows(t, db, `SELECT 1 FROM `+table+` LIMIT 1`)) == 0 {
			emptyTables = append(emptyTables, table)
		}
	}
	return emptyTables
}

// QueryRows returns the rows of query as sorted lines, formatted identically for SQLite and PostgreSQL.
func QueryRows(t testing.TB, db *sql.DB, query string) (lines []string) {
	t.Helper()
	rows := testutil.RequireValue(db.QueryContext(t.Context(), query))(t)
	defer rows.Close()
	values := make([]any, len(testutil.RequireValue(rows.Columns())(t)))
	scanTargets := make([]any, len(values))
	for i := range values {
		scanTargets[i] = &values[i]
	}
	for rows.Next() {
		testutil.RequireNoError(t, rows.Scan(scanTargets...))
		columns := make([]string, len(values))
		for i, value := range values {
			columns[i] = formatColumn(value)
		}
		lines = append(lines, strings.Join(columns, " "))
	}
	testutil.RequireNoError(t, rows.Err())
	slices.Sort(lines)
	return lines
}

func formatColumn(value any) string {
	switch value := value.(type) {
	case bool: // SQLite stores booleans as integers
		if value {
			return "1"
		}
		return "0"
	case []byte:
		return string(value)
	default:
		return fmt.Sprint(value)
	}
}
