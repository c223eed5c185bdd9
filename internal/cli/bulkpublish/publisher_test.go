package bulkpublish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

func buildEventLine(n int) string { return fmt.Sprintf(`{"type":"a","data":{"n":%d}}`, n) }

func buildEventLines(count int) (file []string) {
	for n := range count {
		file = append(file, buildEventLine(n%700)) // includes identical events
	}
	return file
}

// publishLines publishes file in a run that all calls share.
func publishLines(t *testing.T, client *tidings.Client, file []string) (Summary, error) {
	return publishRun(t, client, Run{ID: "test"}, file)
}

func publishRun(t *testing.T, client *tidings.Client, run Run, file []string) (Summary, error) {
	return (&Publisher{Client: client, Run: run}).PublishFile(t.Context(), strings.NewReader(strings.Join(file, "\n")))
}

func assertPublishCounts(t *testing.T, client *tidings.Client, file []string, expectedPublished, expectedSkipped int) {
	t.Helper()
	if summary, err := publishLines(t, client, file); err != nil || summary.Published != expectedPublished || summary.Skipped != expectedSkipped {
		t.Fatalf("summary=%+v, err=%v; expected %d published and %d skipped", summary, err, expectedPublished, expectedSkipped)
	}
}

// assertStoredEvents checks that the tenant has the file's events, each once and in order.
func assertStoredEvents(t *testing.T, client *tidings.Client, file []string) {
	t.Helper()
	stored := testutil.CollectAll(t, client.EventRecords(t.Context(), tidings.EventQuery{Limit: 1000}))
	if len(stored) != len(file) {
		t.Fatalf("%d events are stored, expected %d", len(stored), len(file))
	}
	for i, expected := range file {
		if actual := fmt.Sprintf(`{"type":"a","data":%s}`, stored[len(file)-1-i].Data); actual != expected {
			t.Fatalf("event %d is %s, expected %s", i, actual, expected)
		}
	}
}

func TestPublishFile_CorrectedFileDaysLater_ResumesWithoutDuplicates(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client, file := s.Client.For("acme"), buildEventLines(1300)
		for _, testCase := range []struct {
			line, expectedPublished int
			text, expectedError     string
		}{
			{1101, 1100, `{"type":"no spaces","data":{}}`, "line 1101: type: must be"},
			{1201, 100, `{"type":"a","data":`, "line 1201: not an event"},
		} {
			invalidFile := append(append(buildEventLines(testCase.line-1), testCase.text), file[testCase.line:]...)
			if summary, err := publishLines(t, client, invalidFile); summary.Published != testCase.expectedPublished || !strings.HasPrefix(fmt.Sprint(err), testCase.expectedError) {
				t.Fatalf("summary=%+v, err=%v; expected %d published and %s", summary, err, testCase.expectedPublished, testCase.expectedError)
			}
		}
		s.AdvanceClock(72 * time.Hour) // longer than the idempotency key retention
		assertPublishCounts(t, client, file, 100, 1200)
		assertStoredEvents(t, client, file)
		assertPublishCounts(t, s.Client.For("other"), file[:3], 3, 0)
	})
}

func TestPublishFile_SeveralInvalidEvents_ReportsFirst(t *testing.T) {
	t.Parallel()
	client := servertest.StartServer(t).Client.For("acme")
	summary, err := publishLines(t, client, []string{`{"type":"a","id":"x","data":{}}`, `{"type":"b","id":"x","data":{}}`, `{"data":{}}`, `oops`})
	if summary.Published != 1 || !tidings.HasCode(err, tidings.CodeConflict) || !strings.HasPrefix(err.Error(), "line 2: id") {
		t.Errorf("unexpected result: summary=%+v, err=%v", summary, err)
	}
}

func TestPublishFile_LowServerLimits_SplitsBatchesAndBacksOff(t *testing.T) {
	t.Parallel()
	client := servertest.StartServer(t, func(c *server.Config) {
		c.Limits.MaxEvent, c.Limits.MaxBatch, c.Limits.PublishRate = 1<<10, 8<<10, 200
	}).Client.For("acme")
	file := buildEventLines(400)
	assertPublishCounts(t, client, file, 400, 0)
	assertStoredEvents(t, client, file)
	for _, size := range []int{2 << 10, 20 << 10} {
		largeEvent := fmt.Sprintf(`{"type":"a","data":{"s":%q}}`, strings.Repeat("a", size))
		if _, err := publishLines(t, client, []string{buildEventLine(0), largeEvent}); !tidings.HasCode(err, tidings.CodeTooLarge) || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("size=%d: err=%v, expected too_large at line 2", size, err)
		}
	}
}

// A responseDroppingTransport discards one response, after the server has processed the request.
type responseDroppingTransport struct {
	http.RoundTripper
	requestsUntilDrop atomic.Int32
}

func (d *responseDroppingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := d.RoundTripper.RoundTrip(r)
	if err == nil && d.requestsUntilDrop.Add(-1) == 0 {
		return nil, errors.Join(io.ErrUnexpectedEOF, resp.Body.Close())
	}
	return resp, err
}

func TestPublishFile_ResponseLost_CreatesNoDuplicates(t *testing.T) {
	t.Parallel()
	client, file := servertest.StartServer(t).Client.For("acme"), buildEventLines(2100)
	transport := &responseDroppingTransport{RoundTripper: client.HTTP.Transport}
	transport.requestsUntilDrop.Store(2)
	client.HTTP = &http.Client{Transport: transport}
	interruptedSummary, err := publishLines(t, client, file)
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("unexpected result: summary=%+v, err=%v", interruptedSummary, err)
	}
	if resumedSummary := testutil.RequireValue(publishLines(t, client, file))(t); resumedSummary.Skipped <= interruptedSummary.Published {
		t.Errorf("after %+v, the batch whose response was lost is not skipped: %+v", interruptedSummary, resumedSummary)
	}
	assertStoredEvents(t, client, file)
}

func TestPublishFile_SlowPipe_FlushesPartialBatch(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	pipe, writer := io.Pipe()
	defer writer.Close()
	go fmt.Fprintln(writer, buildEventLine(1))
	publisher := Publisher{Client: servertest.StartServer(t).Client.For("acme"), OnProgress: func(Summary) { interrupt() }}
	if summary, err := publisher.PublishFile(ctx, pipe); summary.Published != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("unexpected result: summary=%+v, err=%v", summary, err)
	}
}

func TestPublishFile_IdenticalEventsInNewRun_PublishesAll(t *testing.T) {
	t.Parallel()
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client, file := s.Client.For("acme"), []string{buildEventLine(1), buildEventLine(1), buildEventLine(2)}
		for range 2 {
			testutil.RequireValue(publishRun(t, client, Run{ID: NewRunID()}, file))(t)
		}
		assertStoredEvents(t, client, append(file, file...))
	})
}

func TestPublishFile_ExplicitID_IsSkippedUnlessReplaced(t *testing.T) {
	t.Parallel()
	const eventWithID = `{"type":"a","id":"x","data":{}}`
	client := servertest.StartServer(t).Client.For("acme")
	for _, step := range []struct {
		run               Run
		expectedPublished int
	}{
		{Run{ID: "one"}, 2},
		{Run{ID: "two"}, 1},
		{Run{ID: "three", ReplacesIDs: true}, 2},
		{Run{ID: "three", ReplacesIDs: true}, 0},
		{Run{ID: "four", ReplacesIDs: true}, 2},
	} {
		summary := testutil.RequireValue(publishRun(t, client, step.run, []string{eventWithID, buildEventLine(1), eventWithID}))(t)
		testutil.AssertEqual(t, fmt.Sprintf("published count of %+v", step.run), summary.Published, step.expectedPublished)
	}
}

func TestPublishFile_ResumedWithDifferentInput_ReturnsConflict(t *testing.T) {
	t.Parallel()
	client, file := servertest.StartServer(t).Client.For("acme"), buildEventLines(2)
	assertPublishCounts(t, client, file, 2, 0)
	if _, err := publishLines(t, client, []string{file[0], buildEventLine(9), file[1]}); !tidings.HasCode(err, tidings.CodeConflict) || !strings.HasPrefix(err.Error(), "line 2: ") {
		t.Errorf("err=%v, expected a conflict at line 2", err)
	}
	assertStoredEvents(t, client, file)
}

func TestPublishFile_NonTidingsResponse_ReturnsError(t *testing.T) {
	foreignServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"ok":true}`) }))
	defer foreignServer.Close()
	if _, err := publishLines(t, tidings.NewClient(foreignServer.URL, "key"), buildEventLines(2)); !strings.Contains(fmt.Sprint(err), "not from a Tidings server") {
		t.Errorf("err=%v, expected a non-Tidings response error", err)
	}
}
