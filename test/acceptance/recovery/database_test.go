package recovery_test

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

// A database is a separate connection pool to a server's database, for inspecting stored rows.
type database struct {
	*sql.DB
	t               testing.TB
	listTablesQuery string
}

func getSQLitePath(s *Server) string { return filepath.Join(s.Config.Data, sqlite.FileName) }

func openDatabase(t testing.TB, s *Server) database {
	t.Helper()
	if s.Config.Database == "" {
		return database{fixturetest.OpenSQLite(t, s.Config.Data), t, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'`}
	}
	return database{fixturetest.OpenPostgres(t, s.Config.Database), t, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`}
}

func queryColumn[T any](db database, query string) (values []T) {
	db.t.Helper()
	rows := testutil.RequireValue(db.Query(query))(db.t)
	defer rows.Close()
	for rows.Next() {
		var value T
		testutil.RequireNoError(db.t, rows.Scan(&value))
		values = append(values, value)
	}
	testutil.RequireNoError(db.t, rows.Err())
	return values
}

func (db database) countRows(rows string) int {
	db.t.Helper()
	return queryColumn[int](db, `SELECT count(*) FROM `+rows)[0]
}

// countRowsByTable returns the row count of each non-empty table.
func (db database) countRowsByTable() map[string]int {
	db.t.Helper()
	counts := map[string]int{}
	for _, table := range queryColumn[string](db, db.listTablesQuery) {
		if count := db.countRows(table); count > 0 {
			counts[table] = count
		}
	}
	return counts
}

// saveReplay stores a replay of all stored events without running a step, like a request that was interrupted by a crash.
func saveReplay(t testing.TB, s *Server, tenant string, replayRange tidings.ReplayRange) (id string) {
	t.Helper()
	id, replayRange.Since, replayRange.Until = domain.NewID(), distantPast, s.Service.GetTime()
	runTenantTransaction(t, s, tenant, func(tx *store.Tx, tenantKey domain.TenantKey) error {
		return tx.SaveReplay(store.Replay{TenantKey: tenantKey,
			ID: id, ReplayRange: replayRange, State: tidings.Running, CreatedAt: replayRange.Until})
	})
	return id
}

// saveSuppression stores a suppression without running a step of its sweep.
func saveSuppression(t testing.TB, s *Server, tenant string, request tidings.NewSuppression) (id string) {
	t.Helper()
	id = domain.NewID()
	runTenantTransaction(t, s, tenant, func(tx *store.Tx, tenantKey domain.TenantKey) error {
		return getError(tx.SaveSuppression(store.Suppression{TenantKey: tenantKey, Subject: s.Store.HashSubject(request.Subject),
			ID: id, Erase: request.Erase}))
	})
	return id
}

func runTenantTransaction(t testing.TB, s *Server, name string, write func(*store.Tx, domain.TenantKey) error) {
	t.Helper()
	testutil.RequireNoError(t, s.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
		tx.LockTenants(name)
		tenant, err := tx.GetTenant(name)
		if err != nil {
			return err
		}
		return write(tx, tenant.Key)
	}))
}
