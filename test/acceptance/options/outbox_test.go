package options

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// An outboxWriter is an application's connection to the database that has the outbox table.
type outboxWriter struct {
	*pgx.Conn
	t testing.TB
}

func connectOutboxWriter(t testing.TB, url string) outboxWriter {
	conn := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return outboxWriter{conn, t}
}

func (w outboxWriter) execSQL(sql string, arguments ...any) {
	w.t.Helper()
	testutil.RequireValue(w.Exec(w.t.Context(), sql, arguments...))(w.t)
}

func (w outboxWriter) insertRow(id, data string) {
	w.t.Helper()
	w.execSQL(`INSERT INTO tidings_outbox (tenant, type, id, data) VALUES ('acme', 'order.paid', $1, $2)`, id, data)
}

// waitForRowErrors waits until no row is pending, and returns the id and error of each remaining row.
func (w outboxWriter) waitForRowErrors() (rowErrors []string) {
	w.t.Helper()
	testutil.WaitUntil(w.t, "the outbox is drained", func() (isDrained bool) {
		testutil.RequireNoError(w.t, w.QueryRow(w.t.Context(), `SELECT count(*) = count(error), array_agg(id || ' ' || error ORDER BY position)
			FILTER (WHERE error IS NOT NULL) FROM tidings_outbox`).Scan(&isDrained, &rowErrors))
		return isDrained
	})
	return rowErrors
}

// runWithOutboxOnEachDatabase runs a test with a server on each database, an outbox in a separate database, and an ordered destination.
func runWithOutboxOnEachDatabase(t *testing.T, test func(*testing.T, *st.Server, outboxWriter, *st.Receiver), options ...st.Option) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		s.Config.Outbox = pgtest.CreateDatabase(t)
		writer, receiver := connectOutboxWriter(t, s.Config.Outbox), st.NewReceiver(t)
		writer.execSQL(outbox.Schema)
		s.RestartServer()
		createDestination(t, s, "d", receiver.URL, `"ordered":true`)
		test(t, s, writer, receiver)
	}, options...)
}

func TestOutbox_LateCommitAndRollback_SendsOnlyCommittedRows(t *testing.T) {
	t.Parallel()
	runWithOutboxOnEachDatabase(t, func(t *testing.T, s *st.Server, writer outboxWriter, receiver *st.Receiver) {
		lateWriter, rollbackWriter := connectOutboxWriter(t, s.Config.Outbox), connectOutboxWriter(t, s.Config.Outbox)
		lateWriter.execSQL("BEGIN")
		lateWriter.insertRow("late", `{}`)
		rollbackWriter.execSQL("BEGIN")
		rollbackWriter.insertRow("rolled-back", `{}`)
		const data = `{"z": 1, "a":2,"m":1.10}`
		writer.insertRow("immediate", data)
		testutil.AssertEqual(t, "data is byte-identical", strings.HasSuffix(string(receiver.WaitForRequest().Body), `"data":`+data+`}`), true)
		rollbackWriter.execSQL("ROLLBACK")
		lateWriter.execSQL("COMMIT")
		receiver.WaitForRequest()
		testutil.AssertEqual(t, "remaining row count", len(writer.waitForRowErrors()), 0)
		st.WaitForEmptyQueue(t, s.Client)
		testutil.AssertEqual(t, "received event ids", fmt.Sprint(listEventIDs(receiver.ListRequests())), "[immediate late]")
	})
}

func TestOutbox_InvalidRow_RemainsWithErrorWithoutBlocking(t *testing.T) {
	t.Parallel()
	runWithOutboxOnEachDatabase(t, func(t *testing.T, s *st.Server, writer outboxWriter, receiver *st.Receiver) {
		writer.execSQL("BEGIN")
		for _, row := range [][2]string{{"1", `{}`}, {"syntax", `{"a":`}, {"scalar", `1`}, {"duplicate", `{"a":1,"a":2}`}, {"a.b", `{}`}, {"1", `{"other":1}`},
			{"1", `{}`}, {"schema", `{"total":"9"}`}, {"large", `{"a":"` + strings.Repeat("a", 1<<20) + `"}`}, {"2", `{}`}} {
			writer.insertRow(row[0], row[1])
		}
		writer.execSQL(`INSERT INTO tidings_outbox (tenant, type, id, data) VALUES ('', 't', 'no-tenant', '{}'), ('acme', 'tidings.x', 'reserved', '{}')`)
		writer.execSQL("COMMIT")
		rowErrors := writer.waitForRowErrors()
		expected := []string{"syntax invalid: data: ", "scalar invalid: data: ", "duplicate invalid: data: ", "a.b invalid: id: ", "1 conflict: id: ",
			"schema schema_violation: data.total: ", "large too_large: ", "no-tenant invalid: tenant: ", "reserved invalid: type: "}
		if len(rowErrors) != len(expected) {
			t.Fatalf("rowErrors=%q, expected %d", rowErrors, len(expected))
		}
		for i, rowError := range rowErrors {
			if parts := strings.Split(rowError, ": "); !strings.HasPrefix(rowError, expected[i]) || parts[1] == parts[2] || strings.Contains(rowError, "?tenant") {
				t.Errorf("rowError=%q, expected prefix %q and a detail that applies to an outbox row", rowError, expected[i])
			}
		}
		testutil.WaitUntil(t, "tidings_outbox_invalid_rows is 9", func() bool {
			return strings.Contains(s.SendRequest("GET /metrics", "").Body, "tidings_outbox_invalid_rows 9")
		})

		writer.execSQL(`UPDATE tidings_outbox SET data = '{"total":9}', error = NULL WHERE id = 'schema'`)
		testutil.AssertEqual(t, "remaining row count", len(writer.waitForRowErrors()), 8)
		st.WaitForEmptyQueue(t, s.Client)
		testutil.AssertEqual(t, "received event ids", fmt.Sprint(listEventIDs(receiver.ListRequests())), "[1 2 schema]")
	}, st.WithCatalog(t, "eventTypes: {order.paid: {schema: {properties: {total: {type: number}}}}}"))
}

func TestOutbox_AllColumnsSet_PublishesThemWithoutRateLimit(t *testing.T) {
	t.Parallel()
	runWithOutboxOnEachDatabase(t, func(t *testing.T, s *st.Server, writer outboxWriter, receiver *st.Receiver) {
		client := s.Client.For("acme")
		testutil.RequireValue(client.Suppress(t.Context(), tidings.NewSuppression{Subject: "person:1"}))(t)
		writer.execSQL(`INSERT INTO tidings_outbox (tenant, type, id, data, occurred_at, classification, subjects, novelty) VALUES
			('acme', 't', 'baseline', '{}', NULL, 'baseline', NULL, NULL),
			('acme', 't', 'suppressed', '{}', NULL, NULL, '{person:1}', NULL),
			('acme', 't', 'full', '{}', '2026-09-26 14:00:00+02', 'live', '{person:2}', '{"channel":"c1"}')`)
		testutil.AssertEqual(t, "remaining row count", len(writer.waitForRowErrors()), 0)
		st.WaitForEmptyQueue(t, client)
		testutil.AssertEqual(t, "received event ids", fmt.Sprint(listEventIDs(receiver.ListRequests())), "[full]")
		testutil.AssertEqual(t, "event", string(testutil.RequireValue(client.Event(t.Context(), "full", ""))(t)),
			`{"id":"full","type":"t","timestamp":"2026-09-26T12:00:00Z","data":{},"novelty":[{"grain":"channel","value":"c1","label":"first"}]}`)
	}, func(c *server.Config) { c.Limits.PublishRate = 0.001 })
}
