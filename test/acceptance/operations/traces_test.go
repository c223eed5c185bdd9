package operations

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	traceID           = "0af7651916cd43dd8448eb211c80319c"
	publisherSpanID   = "b7ad6b7169203331"
	traceparentHeader = "Traceparent: 00-" + traceID + "-" + publisherSpanID + "-01"
)

type span struct {
	Name, TraceID, SpanID, ParentSpanID string
	Attributes                          jsontext.Value
}

func listExportedSpans(t *testing.T, collector *st.Receiver) (spans []span) {
	for _, request := range collector.ListRequests() {
		var export struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		testutil.RequireNoError(t, json.Unmarshal(request.Body, &export, json.MatchCaseInsensitiveNames(true)))
		for _, resource := range export.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				spans = append(spans, scope.Spans...)
			}
		}
	}
	return spans
}

// startTraceCollector sets OTEL_* environment variables, so tests that call it cannot be parallel.
func startTraceCollector(t *testing.T) *st.Receiver {
	collector := st.NewReceiver(t)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	return collector
}

func TestTracing_RetriedDelivery_LinksAttemptSpansToPublishSpan(t *testing.T) {
	collector := startTraceCollector(t)
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		previousSpanCount := len(listExportedSpans(t, collector))
		destination, receiver := st.CreateReceiverDestination(t, s.Client.For("acme"),
			tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{tidings.Duration(time.Hour)}}})
		receiver.SetStatus(http.StatusBadGateway)
		s.SendRequest("POST /v1/events?tenant=acme", `{"type":"a","data":{"private":"CANARY"}}`, traceparentHeader)
		st.WaitForDelivery(t, s.Client.For("acme"), tidings.DeliveryQuery{}, 1)
		s.StopGracefully()
		receiver.SetStatus(http.StatusOK)
		s.AdvanceClock(2 * time.Hour)
		s.StartStoppedServer()
		delivery := st.WaitForDelivery(t, s.Client.For("acme"), tidings.DeliveryQuery{State: tidings.Succeeded}, 2)
		s.StopGracefully()

		spans := listExportedSpans(t, collector)[previousSpanCount:]
		if len(spans) != 3 {
			t.Fatalf("spans=%s, expected one publish span and two attempt spans", spans)
		}
		if spans[0].Name != "publish" {
			spans[0], spans[1] = spans[1], spans[0] // an attempt can end before the publish response is sent
		}
		if publishSpan := spans[0]; publishSpan.Name != "publish" || !strings.EqualFold(publishSpan.TraceID, traceID) || !strings.EqualFold(publishSpan.ParentSpanID, publisherSpanID) {
			t.Errorf("first span=%s, expected a publish span that continues the Traceparent header", publishSpan)
		}
		for i, status := range []string{`"502"`, `"200"`} {
			attemptSpan := spans[i+1]
			if attemptSpan.Name != "attempt" || attemptSpan.TraceID != spans[0].TraceID || attemptSpan.ParentSpanID != spans[0].SpanID ||
				!strings.Contains(string(attemptSpan.Attributes), status) || !strings.Contains(string(attemptSpan.Attributes), delivery.ID) {
				t.Errorf("span of attempt %d=%s, expected a child of the publish span with status %s and delivery id %s", i+1, attemptSpan, status, delivery.ID)
			}
		}
		for _, export := range collector.ListRequests() {
			for _, sensitiveValue := range []string{"CANARY", destination.SigningSecret, strings.TrimPrefix(receiver.URL, "http://")} {
				if strings.Contains(string(export.Body), sensitiveValue) {
					t.Errorf("an exported span contains the sensitive value %s", sensitiveValue)
				}
			}
		}
	})
}

func TestTracing_NotEnabled_StoresAndExportsNothing(t *testing.T) {
	assertNotTraced := func(t *testing.T) {
		s := st.StartServer(t)
		_, receiver := st.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		s.SendRequest("POST /v1/events?tenant=acme", publishBody, traceparentHeader)
		forwarded := receiver.WaitForRequest().Header.Get("Traceparent")
		s.StopGracefully()
		if stored := fixturetest.QueryRows(t, fixturetest.OpenSQLite(t, s.Config.Data), `SELECT traceparent FROM events`); stored[0] != "" || forwarded != "" {
			t.Errorf("the trace context was stored as %q and forwarded as %q, expected both to be empty", stored, forwarded)
		}
	}
	t.Run("no variables", func(t *testing.T) {
		for _, variable := range os.Environ() {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
				t.Setenv(name, "")
			}
		}
		assertNotTraced(t)
	})
	t.Run("OTEL_SDK_DISABLED", func(t *testing.T) {
		collector := startTraceCollector(t)
		t.Setenv("OTEL_SDK_DISABLED", "true")
		assertNotTraced(t)
		if len(collector.ListRequests()) > 0 {
			t.Error("the collector received a request, expected none")
		}
	})
}
