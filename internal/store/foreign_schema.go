package store

import (
	"errors"
	"fmt"
	"slices"
)

var errForeignSchema = errors.New("it holds another program's tables, and was not changed: " +
	"use an empty database, or an empty PostgreSQL schema with search_path=NAME in the URL")

// Each lists the columns in the schema in which tables are created, as table.column.
const (
	selectPostgresColumns = `SELECT c.relname::text || '.' || COALESCE(a.attname::text, '') FROM pg_class c
		JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
		WHERE n.nspname = current_schema() AND c.relname IN ('migrations', 'keyring')`
	selectSQLiteColumns = `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*' AND t.name NOT GLOB '_*'`
)

// checkSchemaOwner returns errForeignSchema if a table that Tidings did not create would conflict with its own.
// A PostgreSQL schema may have other tables; a conflict with one of those fails the first migration transaction.
func (tx *Tx) checkSchemaOwner() error {
	query := selectSQLiteColumns
	if tx.store.isPostgres() {
		query = selectPostgresColumns
	}
	columns, err := collectRows(tx.Reader, query, nil, scanValue[string])
	isInstalled := slices.Contains(columns, "migrations.version") && slices.Contains(columns, "keyring.wrapped")
	if err != nil || len(columns) == 0 || isInstalled {
		return err
	}
	return fmt.Errorf("%w (found the column %s)", errForeignSchema, columns[0])
}
