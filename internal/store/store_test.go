package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func openTestStore(t *testing.T, url string) *Store {
	s := testutil.RequireValue(OpenStore(t.Context(), Config{Directory: t.TempDir(), URL: url, MasterKey: "a-master-key-that-is-only-for-tests",
		DefaultProfile: "standard", Now: time.Now, Log: slog.New(slog.DiscardHandler)}))(t)
	t.Cleanup(func() { testutil.RequireNoError(t, s.Close()) })
	return s
}

func requireCommit(t *testing.T, s *Store, body func(*Tx)) {
	t.Helper()
	testutil.RequireNoError(t, s.RunTransaction(t.Context(), func(tx *Tx) error {
		body(tx)
		return nil
	}))
}

func TestRunTransaction_DatabaseDefaultIsAsynchronous_CommitsDurably(t *testing.T) {
	for url, sql := range map[string]string{
		"": `SELECT synchronous = 2 AND journal_mode = 'wal' FROM pragma_synchronous, pragma_journal_mode`,
		pgtest.CreateDatabase(t) + "&synchronous_commit=off": `SELECT current_setting('synchronous_commit') = 'on'`,
	} {
		var isDurable bool
		requireCommit(t, openTestStore(t, url), func(tx *Tx) { testutil.RequireValue(tx.queryRow(sql, nil, &isDurable))(t) })
		testutil.AssertEqual(t, sql, isDurable, true)
	}
}

func TestBulkQueries_OneOrManyRows_GiveSameResults(t *testing.T) {
	insert := sqldb.BuildBulkInsertValues("items", `id, label`, `$1, lower($2)`, `ON CONFLICT DO NOTHING RETURNING label`)
	selectLabel := sqldb.BuildBulkSelect(`SELECT label FROM items WHERE id = $1 AND label <> $2`)
	deleteItem := sqldb.BuildBulkDelete("items", `id = $1`, `RETURNING label`)
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		requireCommit(t, openTestStore(t, url), func(tx *Tx) {
			assertLabels := func(query sqldb.Query, expected string, argRows ...sqldb.Args) {
				t.Helper()
				var actual string
				testutil.RequireNoError(t, tx.queryBulk(query, argRows, func(row sqldb.Row) error {
					label, err := scanValue[string](row)
					actual += label
					return err
				}))
				testutil.AssertEqual(t, query.SQL, actual, expected)
			}
			// The semicolon and newline inside the literal must not end the statement.
			testutil.RequireNoError(t, tx.runScript("CREATE TABLE items (id BIGINT PRIMARY KEY, label TEXT NOT NULL);\nINSERT INTO items VALUES (9, ';\n');"))
			assertLabels(insert, "a", sqldb.Args{1, "a"})
			assertLabels(insert, "bc", sqldb.Args{2, "b"}, sqldb.Args{1, "conflict"}, sqldb.Args{3, "c"}, sqldb.Args{4, ""})
			assertLabels(selectLabel, ";\n", sqldb.Args{9, ""})
			assertLabels(selectLabel, "cac", sqldb.Args{3, ""}, sqldb.Args{2, "b"}, sqldb.Args{1, ""}, sqldb.Args{3, ""})
			assertLabels(deleteItem, "a", sqldb.Args{1})
			assertLabels(deleteItem, "c", sqldb.Args{1}, sqldb.Args{3})
		})
	})
}

func TestRunTransaction_FailedStatement_RollsBackAndKeepsConnectionUsable(t *testing.T) {
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		s := openTestStore(t, url)
		insertVersions := func(versions ...int) error {
			// Sequential calls get the same connection, and so the same statement cache.
			return s.RunHeartbeatTransaction(t.Context(), func(tx *Tx) error {
				tx.bufferRepeatedWrite(`INSERT INTO migrations (version) VALUES ($1)`, buildSingleArgRows(versions))
				tx.bufferWrite(`DELETE FROM migrations WHERE version = $1`, -9)
				return nil
			})
		}
		if err := insertVersions(-1, -1); err == nil || errors.Is(err, ErrUnavailable) {
			t.Errorf("err=%v, expected a permanent error", err)
		}
		testutil.RequireNoError(t, insertVersions(-1))
	})
}

func TestNewReader_CancelledContext_ReturnsUnavailable(t *testing.T) {
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		s := openTestStore(t, url)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		const unboundedQuery = `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers) SELECT n FROM numbers`
		err := s.NewReader(ctx).queryRows(unboundedQuery, nil, func(sqldb.Row) error {
			cancel()
			return nil
		})
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("err=%v, expected ErrUnavailable", err)
		}
		testutil.RequireNoError(t, s.CheckReadable(t.Context()))
	})
}

func TestInstallationWrites_TenantLocked_DoNotWait(t *testing.T) {
	s := openTestStore(t, pgtest.CreateDatabase(t))
	requireCommit(t, s, func(tx *Tx) {
		tx.LockTenants("acme")
		testutil.RequireNoError(t, tx.flushStatements())
		// Waiting for the tenant's lock would end in a lock timeout.
		requireCommit(t, s, (*Tx).LockInstallation)
		testutil.RequireValue(s.PruneRecords(t.Context(), Retention{Finished: time.Now()}))(t)
	})
}

func TestListMigrations_EachDialect_HasConsecutiveVersions(t *testing.T) {
	sqlitePaths := testutil.RequireValue(listMigrations(sqldb.SQLite))(t)
	postgresPaths := testutil.RequireValue(listMigrations(sqldb.Postgres))(t)
	testutil.AssertEqual(t, "migration count", len(sqlitePaths), len(postgresPaths))
	for _, paths := range [][]string{sqlitePaths, postgresPaths} {
		for i, path := range paths {
			if prefix := fmt.Sprintf("migrations/%04d_", i+1); !strings.HasPrefix(path, prefix) {
				t.Errorf("path=%s, expected the prefix %s", path, prefix)
			}
		}
	}
}

func TestApplyMigrations_LaterMigrationFails_KeepsEarlierOnes(t *testing.T) {
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		s := newStore(testutil.RequireValue(openDatabase(t.Context(), Config{Directory: t.TempDir(), URL: url}))(t), Config{})
		defer s.Close()
		requireCommit(t, s, func(tx *Tx) {
			testutil.RequireValue(tx.advanceSchema([]string{"migrations/0001_schema.sql"}))(t)
			// Migration 3 creates an index with this name.
			tx.bufferWrite(`CREATE TABLE condition_recipients_by_destination (id BIGINT)`)
		})
		if err := s.applyMigrations(t.Context()); err == nil || !strings.Contains(err.Error(), "0003_") {
			t.Fatalf("err=%v, expected migration 3 to fail", err)
		}
		var version int
		testutil.RequireValue(s.NewReader(t.Context()).queryRow(`SELECT max(version) FROM migrations`, nil, &version))(t)
		testutil.AssertEqual(t, "version", version, 2)

		requireCommit(t, s, func(tx *Tx) { tx.bufferWrite(`DROP TABLE condition_recipients_by_destination`) })
		testutil.RequireNoError(t, s.applyMigrations(t.Context()))
	})
}
