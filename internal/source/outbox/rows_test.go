package outbox_test

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestDrainer_ValidRow_PreservesFieldsAndDataBytes(t *testing.T) {
	connectionModes := map[string]func(testing.TB, string) string{
		"direct":    func(_ testing.TB, url string) string { return url },
		"pgbouncer": pgtest.StartPgBouncer,
	}
	for name, getURL := range connectionModes {
		t.Run(name, func(t *testing.T) {
			app, publisher := newApplication(t), &fakePublisher{}
			app.execSQL(outbox.Schema) // the schema is idempotent
			database := app.queryText("SELECT current_database()")
			app.execSQL("ALTER DATABASE " + database + " SET DateStyle = German")
			app.execSQL("ALTER DATABASE " + database + " SET TimeZone = 'Asia/Kolkata'")
			expected := tidings.Event{
				Tenant: "acme", Type: "order.paid", ID: "one", Classification: tidings.Baseline, OrderingKey: "order-7",
				OccurredAt: time.Date(1890, 3, 4, 5, 6, 7, 123456000, time.UTC),
				Subjects:   []string{"a,b", `"c"`}, Novelty: map[string]string{"city": "Zürich"},
				Data: []byte(`{"z": 1, "a":2,"m":1.10,` + "\n" + `"s":"a<b&\u0000\\x41 🎉", "n":9007199254740995}`),
			}
			app.execSQL(`INSERT INTO tidings_outbox (tenant, type, id, classification, ordering_key, occurred_at, subjects, novelty, data)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`, expected.Tenant, expected.Type, expected.ID, expected.Classification,
				expected.OrderingKey, expected.OccurredAt, expected.Subjects, expected.Novelty, string(expected.Data))
			app.execSQL(`INSERT INTO tidings_outbox (tenant, type, data) VALUES ('acme', 'order.paid', jsonb_build_object('n', 1))`)
			node := startNode(t, getURL(t, app.url), publisher)
			app.waitUntilDrained()

			actual := publisher.listStoredEvents()
			if len(actual) != 2 || !reflect.DeepEqual(actual[0], expected) {
				t.Fatalf("stored %+v\nexpected 2 events, starting with %+v", actual, expected)
			}
			if actual[1].ID == "" || actual[1].OccurredAt.IsZero() || string(actual[1].Data) != `{"n": 1}` {
				t.Errorf("event=%+v, expected a default id and occurredAt, and unchanged data", actual[1])
			}
			if log := node.readLog(); log != "" {
				t.Errorf("log=%q, expected no output", log)
			}
		})
	}
}

func TestDrainer_InvalidRow_RecordsErrorAndContinues(t *testing.T) {
	app := newApplication(t)
	publisher := &fakePublisher{validateEvent: func(event tidings.Event) error {
		if event.Type == "bad type" {
			return &tidings.Problem{Status: 422, Code: tidings.CodeInvalid, Field: "type", Detail: "no \x00\xff" + strings.Repeat("é", 5000)}
		}
		return nil
	}}
	cases := []struct{ change, expected string }{
		{`type = 'bad type'`, "invalid: type: no ???"},
		{`id = ''`, "invalid: id:"},
		{`occurred_at = 'infinity'`, "invalid: occurred_at:"},
		{`occurred_at = '12000-01-01'`, "invalid: occurred_at:"},
		{`occurred_at = '0044-03-15 BC'`, "invalid: occurred_at:"},
		{`subjects = '{a,NULL}'`, "invalid: subjects:"},
		{`subjects = '{{a},{b}}'`, "invalid: subjects:"},
		{`novelty = '{"a": 1}'`, "invalid: novelty:"},
		{`novelty = '[]'`, "invalid: novelty:"},
		{`data = repeat('x', 1048577)`, "too_large: event:"},
		{`ordering_key = repeat('x', 1048577)`, "too_large: event:"},
		{`subjects = ARRAY[repeat('x', 1048577)]`, "too_large: event:"},
	}
	for i, testCase := range cases {
		app.insertRows(fmt.Sprint("bad", i))
		app.execSQL(`UPDATE tidings_outbox SET `+testCase.change+` WHERE position = $1`, i+1)
	}
	app.insertRows("good")
	node := startNode(t, app.url, publisher)
	app.waitUntilDrained()

	publisher.assertStoredIDs(t, "good")
	for i, testCase := range cases {
		actual := app.queryText(`SELECT error FROM tidings_outbox WHERE position = $1`, i+1)
		if !strings.HasPrefix(actual, testCase.expected) || len(actual) > 1000 {
			t.Errorf("%s: error=%q, expected at most 1000 bytes with the prefix %q", testCase.change, actual, testCase.expected)
		}
	}
	node.waitForMetric(t, fmt.Sprint("tidings_outbox_invalid_rows ", len(cases)))

	app.execSQL(`UPDATE tidings_outbox SET type = 'order.created', error = NULL WHERE id = 'bad0'`)
	app.waitUntilDrained()
	publisher.assertStoredIDs(t, "good", "bad0")
}

func TestDrainer_NonUTF8Database_PublishesRow(t *testing.T) {
	for encoding, expected := range map[string]string{"LATIN1": "caf\u00e9", "SQL_ASCII": "caf\xe9"} {
		adminApp := newApplication(t)
		name := adminApp.queryText("SELECT current_database()")
		adminApp.execSQL("CREATE DATABASE " + name + "_other TEMPLATE template0 ENCODING " + encoding)
		app, publisher := connectApplication(t, strings.Replace(adminApp.url, "/"+name, "/"+name+"_other", 1)), &fakePublisher{}
		app.execSQL(outbox.Schema)
		app.execSQL(`INSERT INTO tidings_outbox (tenant, type, data, id) VALUES ('acme', 'a', '{}', E'caf\xe9')`)
		startNode(t, app.url, publisher)
		app.waitUntilDrained()
		publisher.assertStoredIDs(t, expected)
	}
}

func TestDrainer_OversizedRow_IsNotLoaded(t *testing.T) {
	const size = 32 << 20
	app, publisher := newApplication(t), &fakePublisher{}
	app.insertNumberedRows(1, size)
	app.insertRows("next")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	startNode(t, app.url, publisher)
	app.waitUntilDrained()
	runtime.ReadMemStats(&after)

	publisher.assertStoredIDs(t, "next")
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/2 {
		t.Errorf("allocated %d bytes to reject a row of %d bytes, expected at most %d", allocated, size, size/2)
	}
}

func TestDrainer_LargeRows_LimitsBatchBytes(t *testing.T) {
	app, publisher := newApplication(t), &fakePublisher{}
	app.insertNumberedRows(20, 1_000_000)
	startNode(t, app.url, source.PublisherFunc(func(ctx context.Context, events []tidings.Event) []error {
		if len(events) > 9 {
			t.Errorf("the batch has %d events of 1 MB, expected at most 9", len(events))
		}
		return publisher.PublishEach(ctx, events)
	}))
	app.waitUntilDrained()
	publisher.assertNumberedEvents(t, 20)
}

// assertNumberedEvents checks that the rows of insertNumberedRows were stored once each, in order.
func (f *fakePublisher) assertNumberedEvents(t *testing.T, expectedCount int) {
	t.Helper()
	events := f.listStoredEvents()
	if len(events) != expectedCount {
		t.Fatalf("stored %d events, expected %d", len(events), expectedCount)
	}
	for i, event := range events {
		if !strings.HasPrefix(string(event.Data), fmt.Sprintf(`{"n":%d,`, i+1)) {
			t.Fatalf("event data=%.20s, expected n=%d", event.Data, i+1)
		}
	}
}

func BenchmarkDrain1KB(b *testing.B) {
	app := connectApplication(b, pgtest.StartServer(b).CreateDatabase(b))
	app.execSQL(outbox.Schema)
	app.insertNumberedRows(b.N, 1000)
	b.ReportAllocs()
	b.ResetTimer()
	startNode(b, app.url, source.PublisherFunc(func(_ context.Context, events []tidings.Event) []error {
		return make([]error, len(events))
	}))
	app.waitUntilDrained()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
	b.StopTimer()
}
