package export

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

type testRow struct {
	Text string          `json:"text"`
	Data json.RawMessage `json:"data,omitzero"`
}

var testColumns = []Column[testRow]{
	NewTextColumn("text", func(row testRow) string { return row.Text }),
	NewIntegerColumn("length", func(row testRow) int { return len(row.Text) }),
}

// repeatRow yields row rowCount times, and then finalErr unless it is nil.
func repeatRow(row testRow, rowCount int, finalErr error) iter.Seq2[testRow, error] {
	return func(yield func(testRow, error) bool) {
		for range rowCount {
			if !yield(row, nil) {
				return
			}
		}
		if finalErr != nil {
			yield(testRow{}, finalErr)
		}
	}
}

func renderFile(t *testing.T, format Format, rows iter.Seq2[testRow, error]) string {
	var content strings.Builder
	testutil.RequireNoError(t, NewFile("rows", format, testColumns, rows).WriteContent(&content))
	return content.String()
}

func TestWriteContent_CSV_EscapesOnlyConvertibleCells(t *testing.T) {
	convertible := []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\u00a0=1", "＝1", "'a", "0012", "12345678901234567890",
		"1e5", "1.10", "1-2", "12:30", "1:30 PM", "50%", "$5", "(5)", "TRUE", "#N/A", "MARCH1", "1-Jan", "2027-01-08", "2027-01-08T10:00:00"}
	plain := []string{"", "order-1234", "a=b", "a,\"b\"\nc", "Zoë", `{"a":"=1"}`, "019b9e4a-7c1d-7e55-8a3f-0c2d4e6f8a1b", "order.created"}
	for prefix, texts := range map[string][]string{"'": convertible, "": plain} {
		for _, text := range texts {
			content, hasBOM := strings.CutPrefix(renderFile(t, CSV, repeatRow(testRow{Text: text}, 1, nil)), byteOrderMark)
			testutil.AssertEqual(t, "has a BOM", hasBOM, true)
			records := testutil.RequireValue(csv.NewReader(strings.NewReader(content)).ReadAll())(t)
			testutil.AssertEqual(t, "header", strings.Join(records[0], ","), "text,length")
			testutil.AssertEqual(t, "cell", records[1][0], prefix+text)
		}
	}
}

func TestWriteContent_JSONLines_KeepsSpellingOnOneLine(t *testing.T) {
	row := testRow{Text: "=1", Data: []byte("{\r\n \"a\": \"\\u00e9 <\\ud800\",\n \"n\": 1.0e400}")}
	testutil.AssertEqual(t, "content", renderFile(t, JSONLines, repeatRow(row, 2, nil)),
		strings.Repeat(`{"text":"=1","data":{"a":"\u00e9 <\ud800","n":1.0e400}}`+"\n", 2))
}

func TestServeContent_RowError_NeverLooksComplete(t *testing.T) {
	rowErr := errors.New("row error")
	for name, c := range map[string]struct {
		rows           iter.Seq2[testRow, error]
		expectedStatus int
		isAborted      bool
	}{
		"no error":                  {repeatRow(testRow{}, bufferSize, nil), http.StatusOK, false},
		"before the first write":    {repeatRow(testRow{}, 1, rowErr), http.StatusServiceUnavailable, false},
		"after the first write":     {repeatRow(testRow{}, bufferSize, rowErr), http.StatusOK, true},
		"no rows and also no error": {repeatRow(testRow{}, 0, nil), http.StatusOK, false},
	} {
		t.Run(name, func(t *testing.T) {
			reportedErrors := make(chan error, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if NewFile("rows", JSONLines, testColumns, c.rows).ServeContent(w, func(err error) { reportedErrors <- err }) != nil {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			}))
			defer server.Close()
			response, err := server.Client().Get(server.URL)
			testutil.RequireNoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			testutil.AssertEqual(t, "ends with failureLine", strings.HasSuffix(string(body), failureLine), c.isAborted)
			testutil.AssertEqual(t, "status", response.StatusCode, c.expectedStatus)
			testutil.AssertEqual(t, "is an attachment", response.Header.Get("Content-Disposition") == "attachment; filename=rows.jsonl", c.expectedStatus == http.StatusOK)
			testutil.AssertEqual(t, "is aborted", errors.Is(err, io.ErrUnexpectedEOF), c.isAborted)
			testutil.AssertEqual(t, "error is reported", len(reportedErrors) == 1, c.isAborted)
		})
	}
}
