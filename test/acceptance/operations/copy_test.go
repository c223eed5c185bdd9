package operations

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func copyWithoutProgress(t *testing.T, directory, url string) error {
	return store.CopyToPostgres(t.Context(), directory, url, func(store.CopyProgress) {})
}

func assertErrorContains(t *testing.T, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) {
		t.Fatalf("error=%v, expected it to contain %q", err, substring)
	}
}

func TestCopyToPostgres_PopulatedDatabase_PreservesEveryRow(t *testing.T) {
	t.Parallel()
	s, url := st.StartServer(t), pgtest.CreateDatabase(t)
	expected := populateServer(t, s)
	s.StopGracefully()
	copiedRowCounts := map[string]int{}
	testutil.RequireNoError(t, store.CopyToPostgres(t.Context(), s.Config.Data, url, func(p store.CopyProgress) {
		if p.Copied == p.Rows {
			copiedRowCounts[p.Table] = int(p.Rows)
		}
	}))
	source, target := fixturetest.OpenSQLite(t, s.Config.Data), fixturetest.OpenPostgres(t, url)
	for _, table := range fixturetest.ListSQLiteTables(t, source) {
		sourceRows, targetRows := fixturetest.QueryRows(t, source, `SELECT * FROM `+table), fixturetest.QueryRows(t, target, `SELECT * FROM `+table)
		if table == "audit_log" { // the target also records the copy
			targetRows = slices.DeleteFunc(targetRows, func(row string) bool { return strings.Contains(row, " database.copy ") })
		}
		if !slices.Equal(sourceRows, targetRows) {
			t.Errorf("rows of table %s differ:\nsource: %.500q\ntarget: %.500q", table, sourceRows, targetRows)
		}
		if table != "migrations" && copiedRowCounts[table] != len(sourceRows) {
			t.Errorf("progress reported %d rows of table %s, expected %d", copiedRowCounts[table], table, len(sourceRows))
		}
	}
	expected.assertPreserved(t, st.StartServer(t, st.WithDatabase(url)))
}

func TestCopyToPostgres_CancelledOrFailed_CopiesNoRows(t *testing.T) {
	t.Parallel()
	directory, url := extractFixture(t), pgtest.CreateDatabase(t)
	source, target := fixturetest.OpenSQLite(t, directory), fixturetest.OpenPostgres(t, url)
	assertTargetEmpty := func() {
		t.Helper()
		if rows := fixturetest.QueryRows(t, target, `SELECT seq FROM events UNION ALL SELECT id FROM keyring`); len(rows) > 0 {
			t.Fatalf("the target has %d rows after a failed copy, expected 0", len(rows))
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assertErrorContains(t, store.CopyToPostgres(ctx, directory, url, func(p store.CopyProgress) {
		if p.Table == "queue" {
			cancel()
		}
	}), "nothing was copied")
	assertTargetEmpty()

	testutil.RequireValue(source.Exec(`UPDATE tenants SET profile = profile || x'ff'`))(t)
	assertErrorContains(t, copyWithoutProgress(t, directory, url), "nothing was copied, because of the table tenants")
	assertTargetEmpty()

	testutil.RequireNoError(t, copyWithoutProgress(t, extractFixture(t), url))
	assertErrorContains(t, copyWithoutProgress(t, extractFixture(t), url), "already holds an installation")
}

func TestCopyToPostgres_UnsafeSourceOrTarget_ReturnsError(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	t.Run("a source in use", func(t *testing.T) {
		s := st.StartServer(t)
		assertErrorContains(t, copyWithoutProgress(t, s.Config.Data, url), "server is using")
		st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
	})
	t.Run("no source", func(t *testing.T) {
		directory := t.TempDir()
		assertErrorContains(t, copyWithoutProgress(t, directory, url), "there is no database")
		if remainingEntries := testutil.RequireValue(os.ReadDir(directory))(t); len(remainingEntries) > 0 {
			t.Errorf("the source directory contains %v, expected no files", remainingEntries)
		}
	})
	t.Run("a source from a newer release", func(t *testing.T) {
		directory := extractFixture(t)
		testutil.RequireValue(fixturetest.OpenSQLite(t, directory).Exec(`INSERT INTO migrations VALUES (1000)`))(t)
		assertErrorContains(t, copyWithoutProgress(t, directory, url), "run a newer release")
	})
	t.Run("a target in use", func(t *testing.T) {
		st.StartServer(t, st.WithDatabase(url))
		assertErrorContains(t, copyWithoutProgress(t, extractFixture(t), url), "already holds an installation")
	})
}
