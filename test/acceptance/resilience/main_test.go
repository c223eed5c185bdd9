// Package resilience tests that the server recovers by itself from a full disk, corrupt pages and dropped database connections.
package resilience

import (
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"os"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// buildRandomData returns a JSON object of about size bytes, which PostgreSQL cannot compress.
func buildRandomData(size int) []byte {
	content := make([]byte, size*3/4)
	rand.Read(content)
	return []byte(`{"pad":"` + base64.StdEncoding.EncodeToString(content) + `"}`)
}

func openPostgres(t *testing.T, url string) *sql.DB {
	db := testutil.RequireValue(sql.Open("pgx", url))(t)
	t.Cleanup(func() { db.Close() })
	return db
}

func executeSQL(t *testing.T, db *sql.DB, statement string, arguments ...any) {
	t.Helper()
	testutil.RequireValue(db.Exec(statement, arguments...))(t)
}

func queryText(t *testing.T, db *sql.DB, query string) (value string) {
	t.Helper()
	testutil.RequireNoError(t, db.QueryRow(query).Scan(&value))
	return value
}

// createOutbox returns the URL of a new database that has an outbox table, and a connection to it.
func createOutbox(t *testing.T) (url string, db *sql.DB) {
	url = pgtest.CreateDatabase(t)
	db = openPostgres(t, url)
	executeSQL(t, db, outbox.Schema)
	return url, db
}

func withOutbox(url string) servertest.Option { return func(c *server.Config) { c.Outbox = url } }

func insertOutboxRow(t *testing.T, db *sql.DB, id string, data []byte) {
	t.Helper()
	executeSQL(t, db, `INSERT INTO tidings_outbox (tenant, type, id, data) VALUES ('acme', 'order.created', $1, $2)`, id, string(data))
}

func waitForEmptyOutbox(t *testing.T, db *sql.DB) {
	t.Helper()
	testutil.WaitUntil(t, "no outbox row is pending", func() bool {
		return queryText(t, db, `SELECT count(*) FROM tidings_outbox WHERE error IS NULL`) == "0"
	})
}

func waitForLog(t *testing.T, s *servertest.Server, text string) {
	t.Helper()
	testutil.WaitUntil(t, "the log contains "+text, func() bool { return strings.Contains(s.GetLog(), text) })
}
