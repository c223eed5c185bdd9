package operations

import (
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// The first release's version of populateServer created these files. Never regenerate them.
const (
	fixtureDatabasePath = "testdata/first-schema.db.gz"
	fixtureSnapshotPath = "testdata/first-schema.json"
)

func TestUpgrade_FirstSchema_PreservesAllState(t *testing.T) {
	t.Parallel()
	var expected stateSnapshot
	testutil.RequireNoError(t, json.Unmarshal(testutil.RequireValue(os.ReadFile(fixtureSnapshotPath))(t), &expected))
	// With the real time, retention would eventually delete the fixture's events.
	withFixtureClock := st.WithStartTime(expected.RecordedAt)

	t.Run("sqlite", func(t *testing.T) {
		directory := extractFixture(t)
		unmigrated := fixturetest.OpenSQLite(t, directory)
		for _, table := range fixturetest.ListEmptyTables(t, unmigrated, fixturetest.ListSQLiteTables(t, unmigrated)) {
			// Cluster membership is stored only on PostgreSQL.
			if table != "nodes" {
				t.Errorf("table %s of the fixture has no rows", table)
			}
		}
		testutil.RequireNoError(t, unmigrated.Close())
		s := st.StartServer(t, st.WithDataDirectory(directory), withFixtureClock)
		fixturetest.AssertSchemasEqual(t, fixturetest.DescribeSQLiteSchema(t, directory), fixturetest.DescribeSQLiteSchema(t, st.StartServer(t).Config.Data))
		expected.assertPreserved(t, s)
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.CreateDatabase(t)
		testutil.RequireNoError(t, copyWithoutProgress(t, extractFixture(t), url))
		expected.assertPreserved(t, st.StartServer(t, st.WithDatabase(url), withFixtureClock))
	})
}

func extractFixture(t *testing.T) (dataDirectory string) {
	t.Helper()
	return fixturetest.ExtractSQLite(t, fixtureDatabasePath)
}
