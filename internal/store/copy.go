package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/postgres"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// CopyProgress is the progress of copying one table.
type CopyProgress struct {
	Table        string
	Copied, Rows int64
}

// CopyToPostgres copies the SQLite database in directory, which no server may be using, to a PostgreSQL database that no server has used.
// It copies all rows and marks directory as moved, or copies none. It calls reportProgress after each row.
func CopyToPostgres(ctx context.Context, directory, url string, reportProgress func(CopyProgress)) error {
	source, err := sqlite.OpenWithoutFileLock(directory)
	if err != nil {
		return err
	}
	defer source.Close()
	lockedSource, err := sqlite.OpenDatabase(ctx, directory)
	if err != nil {
		return err
	}
	defer lockedSource.Close()
	target, err := postgres.OpenDatabase(ctx, url)
	if err != nil {
		return err
	}
	defer target.Close()
	pool := target.GetPool()

	// Also checked before migrating, so that a wrong URL cannot upgrade an existing installation.
	if err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return lockUnusedDatabase(ctx, tx) }); err != nil {
		return err
	}
	for _, db := range []sqldb.Database{lockedSource, target} {
		if err := newStore(db, Config{}).applyMigrations(ctx); err != nil {
			return err
		}
	}
	// The marker of a backup is in no table, so it must become a pause before the rows are copied.
	if err := newStore(lockedSource, Config{Now: time.Now}).detectRestore(ctx); err != nil {
		return err
	}
	tables, err := listTables(ctx, source)
	if err != nil {
		return fmt.Errorf("read the schema: %w", err)
	}
	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if err := lockUnusedDatabase(ctx, tx); err != nil {
			return err
		}
		for _, table := range tables {
			if err := copyTable(ctx, source, tx, table, reportProgress); err != nil {
				return fmt.Errorf("nothing was copied, because of the table %s: %w", table, err)
			}
		}
		_, err := tx.Exec(ctx, insertAuditEntry, buildCommandAuditArgs("database.copy")...)
		return err
	})
	if err != nil {
		return err
	}
	if err := sqlite.MarkAsMoved(directory); err != nil {
		return fmt.Errorf("everything was copied, but the data directory could not be marked as moved, so do not use it again: %w", err)
	}
	return nil
}

// lockUnusedDatabase prevents servers from starting until tx ends, and fails if one has ever started.
func lockUnusedDatabase(ctx context.Context, tx pgx.Tx) error {
	var isMigrated, isUsed bool
	_, err := tx.Exec(ctx, `SELECT set_config('statement_timeout', '0', true), set_config('synchronous_commit', 'on', true),
		pg_advisory_xact_lock($1)`, int64(schemaLock))
	if err == nil {
		err = tx.QueryRow(ctx, `SELECT to_regclass('keyring') IS NOT NULL`).Scan(&isMigrated)
	}
	if err == nil && isMigrated {
		err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM keyring)`).Scan(&isUsed)
	}
	if isUsed {
		return errors.New("the PostgreSQL database already holds an installation: copy to a new database, before any server starts on it")
	}
	return err
}

// listTables queries the schema, so that a new migration needs no change here.
func listTables(ctx context.Context, source *sql.DB) (tables []string, err error) {
	rows, err := source.QueryContext(ctx, `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name <> 'migrations' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_*' ORDER BY name`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		if err := appendEachRow(&tables, scanValue[string])(sqldb.Row{Source: rows}); err != nil {
			return nil, err
		}
	}
	return tables, rows.Err()
}

// copyTable streams the rows, so only one is in memory at a time.
func copyTable(ctx context.Context, source *sql.DB, target pgx.Tx, table string, reportProgress func(CopyProgress)) error {
	quotedName, progress := pgx.Identifier{table}.Sanitize(), CopyProgress{Table: table}
	if err := source.QueryRowContext(ctx, `SELECT count(*) FROM `+quotedName).Scan(&progress.Rows); err != nil {
		return err
	}
	rows, err := source.QueryContext(ctx, `SELECT * FROM `+quotedName)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, values, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], targets[i] = column.Name(), &values[i]
	}
	copiedCount, err := target.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(targets...)
		for i, column := range columns {
			values[i] = convertToColumnType(column, values[i])
		}
		progress.Copied++
		reportProgress(progress)
		return values, err
	}))
	if err != nil {
		return err
	}
	if copiedCount != progress.Rows {
		return fmt.Errorf("copiedCount=%d differs from rowCount=%d", copiedCount, progress.Rows)
	}
	_, err = target.Exec(ctx, `ANALYZE `+quotedName)
	return err
}

// convertToColumnType converts value to its column's declared type, which SQLite does not enforce.
func convertToColumnType(column *sql.ColumnType, value any) any {
	switch v := value.(type) {
	case int64:
		if column.DatabaseTypeName() == "BOOLEAN" {
			return v != 0
		}
	case string:
		if column.DatabaseTypeName() == "BLOB" {
			return []byte(v)
		}
	case []byte:
		return sqldb.ToDriverValue(v) // the driver reads empty bytes as nil
	}
	return value
}
