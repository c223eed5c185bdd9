package search_test

import (
	"encoding/csv"
	"io"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func exportEvents(t *testing.T, client *tidings.Client, query tidings.EventExport) string {
	t.Helper()
	var content strings.Builder
	testutil.RequireNoError(t, client.ExportEvents(t.Context(), &content, query))
	return content.String()
}

func checkExport(t *testing.T, s *st.Server, tenant string) {
	const data = "{\n \"order\": \"=1+1\", \"name\": \"Chlo\\u00eb\"\n}"
	client := s.Client.For(tenant)
	st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	publishData(t, client, "0012", data)
	publishData(t, client, "other", `{}`)
	st.WaitForEmptyQueue(t, client)

	records := testutil.RequireValue(csv.NewReader(strings.NewReader(exportEvents(t, client, tidings.EventExport{Text: "chloë", Format: tidings.ExportCSV}))).ReadAll())(t)
	testutil.AssertEqual(t, "record count", len(records), 2)
	testutil.AssertEqual(t, "id cell", records[1][0], "'0012")
	testutil.AssertEqual(t, "data cell", records[1][len(records[1])-1], data)
	if line := exportEvents(t, client, tidings.EventExport{Text: "chloë"}); !strings.HasSuffix(line, `"data":{"order":"=1+1","name":"Chlo\u00eb"}}`+"\n") {
		t.Errorf("line=%s, expected the data on one line", line)
	}
	testutil.AssertEqual(t, "row count with limit=1", strings.Count(exportEvents(t, client, tidings.EventExport{Limit: 1}), "\n"), 1)

	publishData(t, client, "semicolons", `{"name":"a;=1+1;; @b\\;-2;c"}`)
	records = testutil.RequireValue(csv.NewReader(strings.NewReader(exportEvents(t, client, tidings.EventExport{Limit: 1, Format: tidings.ExportCSV}))).ReadAll())(t)
	testutil.AssertEqual(t, "data cell with formulas after semicolons", records[1][len(records[1])-1], `{"name":"a\u003b=1+1;\u003b @b\\\u003b-2;c"}`)

	var content strings.Builder
	testutil.RequireNoError(t, client.ExportDeliveries(t.Context(), &content, tidings.DeliveryExport{Text: "chloë", State: tidings.Succeeded, Format: tidings.ExportCSV}))
	if actual := content.String(); strings.Count(actual, "\n") != 2 || !strings.Contains(actual, ",'0012,order.created,") {
		t.Errorf("deliveries=%s, expected the delivery of 0012", actual)
	}
	for _, query := range []tidings.DeliveryExport{{Format: "xlsx"}, {State: "lost"}, {Limit: -1}} {
		if err := client.ExportDeliveries(t.Context(), io.Discard, query); !tidings.HasCode(err, tidings.CodeInvalid) {
			t.Errorf("%+v: error=%v, expected a validation error", query, err)
		}
	}
}
