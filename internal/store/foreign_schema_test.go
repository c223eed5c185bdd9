package store

import (
	"errors"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestApplyMigrations_ConflictingTable_IsRejectedWithoutChanges(t *testing.T) {
	for name, script := range map[string]string{
		"other columns":           `CREATE TABLE migrations (id BIGINT, batch BIGINT)`,
		"same columns":            `CREATE TABLE migrations (version BIGINT); INSERT INTO migrations VALUES (1)`,
		"name in first migration": `CREATE TABLE events (id BIGINT)`,
		"name in later migration": `CREATE TABLE idempotency_records (id BIGINT)`,
	} {
		t.Run(name, func(t *testing.T) {
			pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
				s := newStore(testutil.RequireValue(openDatabase(t.Context(), Config{Directory: t.TempDir(), URL: url}))(t), Config{})
				defer s.Close()
				requireCommit(t, s, func(tx *Tx) { testutil.RequireNoError(t, tx.runScript(script)) })
				if err := s.applyMigrations(t.Context()); !errors.Is(err, errForeignSchema) {
					t.Errorf("err=%v, expected %v", err, errForeignSchema)
				}
				query := `SELECT name FROM sqlite_schema`
				if url != "" {
					query = `SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'`
				}
				if tables := testutil.RequireValue(collectRows(s.NewReader(t.Context()), query, nil, scanValue[string]))(t); len(tables) != 1 {
					t.Errorf("tables=%v, expected only the other program's", tables)
				}
			})
		})
	}
}

func TestOpenStore_EmptySchemaInUsedDatabase_Opens(t *testing.T) {
	url := pgtest.CreateDatabase(t)
	s := newStore(testutil.RequireValue(openDatabase(t.Context(), Config{URL: url}))(t), Config{})
	defer s.Close()
	requireCommit(t, s, func(tx *Tx) {
		testutil.RequireNoError(t, tx.runScript(`CREATE TABLE migrations (id BIGINT); CREATE TABLE events (id BIGINT); CREATE SCHEMA tidings`))
	})
	for range 2 {
		testutil.RequireNoError(t, openTestStore(t, url+"&search_path=tidings").CheckWritable(t.Context()))
	}
}
