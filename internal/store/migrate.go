package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/postgres"
)

// A migration is NNNN_name.sql, or the pair NNNN_name.sqlite.sql and NNNN_name.postgres.sql.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// listMigrations returns the migration files of dialect. The file at index i produces schema version i+1.
func listMigrations(dialect sqldb.Dialect) ([]string, error) {
	paths, err := fs.Glob(migrationFiles, "migrations/*.sql")
	return slices.DeleteFunc(paths, func(filePath string) bool {
		fileDialect := path.Ext(strings.TrimSuffix(filePath, ".sql"))
		return fileDialect != "" && fileDialect != "."+string(dialect)
	}), err
}

// applyMigrations applies the missing migrations, with no timeout.
func (s *Store) applyMigrations(ctx context.Context) error {
	paths, err := listMigrations(s.db.GetDialect())
	for version := 0; err == nil && version < len(paths); {
		err = s.runPoolTransaction(ctx, sqldb.WritePool, func(tx *Tx) (err error) {
			version, err = tx.advanceSchema(paths)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("prepare the database: %w", err)
	}
	return nil
}

// advanceSchema applies the next migration, and returns the resulting schema version.
// On a new database it applies all of them, so that a conflict with another program's table changes nothing.
func (tx *Tx) advanceSchema(paths []string) (version int, err error) {
	tx.lockSchema()
	if err := tx.checkSchemaOwner(); err != nil {
		return 0, err
	}
	tx.bufferWrite(`CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)`)
	if _, err := tx.queryRow(`SELECT COALESCE(max(version), 0) FROM migrations`, nil, &version); err != nil {
		return 0, err
	}
	switch {
	case version > len(paths):
		return 0, fmt.Errorf("its schema is version %d, but this release knows only %d: run a newer release", version, len(paths))
	case version == len(paths):
		return version, nil
	case version > 0:
		return version + 1, tx.applyMigration(paths[version], version+1)
	}
	for i := 0; err == nil && i < len(paths); i++ {
		err = tx.applyMigration(paths[i], i+1)
	}
	if postgres.IsNameConflict(err) {
		return 0, fmt.Errorf("%w (%w)", errForeignSchema, err)
	}
	return len(paths), err
}

func (tx *Tx) applyMigration(filePath string, version int) error {
	script, err := renderMigration(filePath, tx.store.isPostgres())
	if err == nil {
		err = tx.runScript(script)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filePath, err)
	}
	tx.bufferWrite(`INSERT INTO migrations (version) VALUES ($1)`, version)
	return nil
}

// lockSchema waits for as long as another node's migration takes.
func (tx *Tx) lockSchema() {
	if tx.store.isPostgres() {
		const setLockTimeout = `SELECT set_config('lock_timeout', $1, true)`
		tx.bufferWrite(setLockTimeout, "0")
		tx.acquireLocks(schemaLock)
		tx.bufferWrite(setLockTimeout, postgres.LockTimeout)
	}
}

// renderMigration expands the template functions that produce each dialect's column types.
func renderMigration(filePath string, isPostgres bool) (string, error) {
	selectByDialect := func(sqliteText, postgresText string) func() string {
		if isPostgres {
			return func() string { return postgresText }
		}
		return func() string { return sqliteText }
	}
	source, err := template.New(path.Base(filePath)).Funcs(template.FuncMap{
		"postgres":  func() bool { return isPostgres },
		"key":       selectByDialect("INTEGER PRIMARY KEY", "BIGINT PRIMARY KEY"),
		"bytes":     selectByDialect("BLOB", "BYTEA"),
		"name":      selectByDialect("TEXT", `TEXT COLLATE "C"`),
		"clustered": selectByDialect("WITHOUT ROWID", ""),
	}).ParseFS(migrationFiles, filePath)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	err = source.Execute(&script, nil)
	return script.String(), err
}
