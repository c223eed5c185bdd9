package upgrade

import (
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const format1TableCount = 19

func TestFixture_BeforeMigration_HasRowsInEveryTable(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		db := fixturetest.OpenSQLite(t, fixturetest.ExtractSQLite(t, sqliteFixturePath))
		tables := fixturetest.ListSQLiteTables(t, db)
		testutil.AssertEqual(t, "table count", len(tables), format1TableCount)
		// Cluster membership is stored only on PostgreSQL.
		testutil.AssertEqual(t, "empty table count", len(fixturetest.ListEmptyTables(t, db, tables)), 1)
	})
	t.Run("postgres", func(t *testing.T) {
		db := fixturetest.OpenPostgres(t, fixturetest.RestorePostgres(t, postgresFixturePath))
		tables := fixturetest.QueryRows(t, db, `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`)
		testutil.AssertEqual(t, "table count", len(tables), format1TableCount)
		testutil.AssertEqual(t, "empty table count", len(fixturetest.ListEmptyTables(t, db, tables)), 0)
	})
}

func TestUpgrade_MigratedSchema_EqualsNewSchema(t *testing.T) {
	runOnEachFixture(t, func(t *testing.T, f *fixture) {
		config := f.server.Config
		if config.Database == "" {
			newConfig := servertest.StartServer(t).Config
			fixturetest.AssertSchemasEqual(t, fixturetest.DescribeSQLiteSchema(t, config.Data), fixturetest.DescribeSQLiteSchema(t, newConfig.Data))
			return
		}
		newConfig := servertest.StartServer(t, servertest.WithDatabase(pgtest.CreateDatabase(t))).Config
		fixturetest.AssertSchemasEqual(t, fixturetest.DescribePostgresSchema(t, config.Database), fixturetest.DescribePostgresSchema(t, newConfig.Database))
	})
}
