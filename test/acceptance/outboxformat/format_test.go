// Package outboxformat tests that the server drains an outbox created by an earlier release.
//
// The fixture in testdata/format1 represents outbox tables in existing deployments, so it is never edited or regenerated.
package outboxformat

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// generatedID is the id that the column default gave to the fixture's first pending row.
const generatedID = "01a2f50f-758e-7602-ad25-838aaee89da1"

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// loadFixture returns the URL of a new database that holds the fixture, and a connection to it.
func loadFixture(t *testing.T) (string, *pgx.Conn) {
	url := pgtest.CreateDatabase(t)
	conn := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
	t.Cleanup(func() { conn.Close(context.Background()) })
	executeSQL(t, conn, string(testutil.RequireValue(os.ReadFile("testdata/format1/outbox.sql"))(t)))
	return url, conn
}

func executeSQL(t *testing.T, conn *pgx.Conn, script string) {
	t.Helper()
	testutil.RequireValue(conn.Exec(t.Context(), script))(t)
}

// waitForDrain waits until no row is pending, and returns the error column of the remaining rows by id.
func waitForDrain(t *testing.T, conn *pgx.Conn) (errorsByID map[string]string) {
	t.Helper()
	testutil.WaitUntil(t, "the outbox has no pending row", func() (isDrained bool) {
		row := conn.QueryRow(t.Context(), `SELECT count(*) = count(error), json_object_agg(id, error) FROM tidings_outbox`)
		errorsByID = nil
		testutil.RequireNoError(t, row.Scan(&isDrained, &errorsByID))
		return isDrained
	})
	return errorsByID
}

func assertDeliveredIDs(t *testing.T, receiver *servertest.Receiver, expectedIDs ...string) {
	t.Helper()
	for _, expected := range expectedIDs {
		testutil.AssertEqual(t, "delivered event id", receiver.WaitForRequest().Header.Get("Webhook-Id"), expected)
	}
}

func assertStoredEvents(t *testing.T, client *tidings.Client) {
	t.Helper()
	acme := client.For("acme")
	getRecord := func(id string) tidings.EventRecord {
		return testutil.RequireValue(acme.EventRecord(t.Context(), id))(t)
	}
	testutil.AssertEqual(t, "occurredAt", getRecord("all-columns").OccurredAt.UTC(), time.Date(2026, time.March, 1, 12, 0, 0, 123456000, time.UTC))
	testutil.AssertEqual(t, "classification", getRecord("baseline").Classification, tidings.Baseline)
	testutil.AssertEqual(t, "withheld", getRecord("suppressed").Withheld, true)
	testutil.RequireValue(client.For("globex").EventRecord(t.Context(), "other-tenant"))(t)

	for id, expectedSuffix := range map[string]string{
		generatedID:   `"type":"order.created","timestamp":"2026-03-01T11:00:00Z","data":{"z": 1.10,"a":"<é>"}}`,
		"all-columns": `"data":{"total":9},"novelty":[{"grain":"channel","value":"web","label":"first"}]}`,
	} {
		if actual := testutil.RequireValue(acme.Event(t.Context(), id, ""))(t); !strings.HasSuffix(string(actual), expectedSuffix) {
			t.Errorf("event %s = %s, expected the suffix %s", id, actual, expectedSuffix)
		}
	}
}

func TestOutbox_Format1_PublishesPendingRowsAndKeepsInvalidRows(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme := s.Client.For("acme")
		_, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Ordered: new(true)})
		testutil.RequireValue(acme.Suppress(t.Context(), tidings.NewSuppression{Subject: "person:3"}))(t)
		url, conn := loadFixture(t)
		s.Config.Outbox = url
		s.RestartServer()

		errorsByID := waitForDrain(t, conn)
		testutil.AssertEqual(t, "invalid row count", len(errorsByID), 2)
		testutil.AssertEqual(t, "stored error", errorsByID["invalid-data"], "invalid: data: must be valid JSON, with no name twice in an object")
		if actual := errorsByID["invalid.id"]; !strings.HasPrefix(actual, "invalid: id: ") {
			t.Errorf(`error of row invalid.id = %q, expected the prefix "invalid: id: "`, actual)
		}
		// The data of pending-invalid is an array, which the release that created the fixture rejected.
		assertDeliveredIDs(t, receiver, generatedID, "all-columns", "pending-invalid")
		assertStoredEvents(t, s.Client)

		executeSQL(t, conn, `UPDATE tidings_outbox SET data = '{}', error = NULL WHERE id = 'invalid-data';
			INSERT INTO tidings_outbox (tenant, type, id, data) VALUES ('acme', 'order.paid', 'new', '{}')`)
		testutil.AssertEqual(t, "invalid row count after a repair", len(waitForDrain(t, conn)), 1)
		assertDeliveredIDs(t, receiver, "invalid-data", "new")
		servertest.WaitForEmptyQueue(t, s.Client)
		testutil.AssertEqual(t, "request count", len(receiver.ListRequests()), 5)
	})
}

// An index or table that was renamed in outbox.Schema would be created a second time.
func TestSchema_AppliedToFormat1_AddsNoRelation(t *testing.T) {
	_, conn := loadFixture(t)
	listRelations := func() string {
		var names []string
		testutil.RequireNoError(t, conn.QueryRow(t.Context(),
			`SELECT array_agg(relname::text ORDER BY relname) FROM pg_class WHERE relnamespace = 'public'::regnamespace`).Scan(&names))
		return fmt.Sprint(names)
	}
	expected := listRelations()
	executeSQL(t, conn, outbox.Schema)
	testutil.AssertEqual(t, "relations", listRelations(), expected)
}
