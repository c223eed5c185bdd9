package telemetry_test

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/testutil"
)

const (
	publisherTraceID   = "0af7651916cd43dd8448eb211c80319c"
	publisherSpanID    = "b7ad6b7169203331"
	sampledTraceparent = "00-" + publisherTraceID + "-" + publisherSpanID + "-01"
)

// A collector receives OTLP over HTTP, as JSON.
type collector struct {
	mu     sync.Mutex
	bodies []string
}

type span struct {
	TraceID, SpanID, ParentSpanID, Name string
	Attributes                          json.RawMessage
	Status                              struct{ Code int }
}

// startCollector starts a collector that responds with status, clears the OTEL_* variables, and points the exporter at it.
func startCollector(t *testing.T, status int) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("request to %s: %v", r.URL.Path, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bodies = append(c.bodies, string(body))
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
	return c
}

func (c *collector) joinRequestBodies() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.bodies, "\n")
}

func (c *collector) decodeSpans(t *testing.T) (spans []span) {
	t.Helper()
	for requests := json.NewDecoder(strings.NewReader(c.joinRequestBodies())); requests.More(); {
		var request struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		testutil.RequireNoError(t, requests.Decode(&request))
		spans = append(spans, request.ResourceSpans[0].ScopeSpans[0].Spans...)
	}
	return spans
}

// runWithTracer calls createSpans with a new tracer, shuts the tracer down, and returns its log output.
func runWithTracer(t *testing.T, createSpans func(*telemetry.Tracer)) string {
	t.Helper()
	var log strings.Builder
	tracer, err := telemetry.NewTracer(t.Context(), "1.2.3", telemetry.NewLogger(&log, slog.LevelInfo, false))
	testutil.RequireNoError(t, err)
	createSpans(tracer)
	testutil.RequireNoError(t, tracer.FlushAndClose(t.Context()))
	return log.String()
}

func traceDelivery(tracer *telemetry.Tracer, traceparent string) (storedTraceparent string) {
	storedTraceparent, endSpan := tracer.StartPublishSpan(traceparent)
	endSpan(nil)
	tracer.StartAttemptSpan(storedTraceparent, "delivery-1", 1)(0, tidings.FailureTimeout)
	tracer.StartAttemptSpan(storedTraceparent, "delivery-1", 2)(204, "")
	return storedTraceparent
}

func TestTracer_SampledTraceparent_LinksPublishAndAttemptSpans(t *testing.T) {
	c := startCollector(t, http.StatusOK)
	runWithTracer(t, func(tracer *telemetry.Tracer) { traceDelivery(tracer, sampledTraceparent) })
	spans := c.decodeSpans(t)
	if len(spans) != 3 {
		t.Fatalf("exported %s, expected 3 spans", c.joinRequestBodies())
	}
	for i, expected := range []struct {
		name, parent, attribute string
		hasFailed               bool
	}{
		{"publish", publisherSpanID, "", false},
		{"attempt", spans[0].SpanID, `"timeout"`, true},
		{"attempt", spans[0].SpanID, `"204"`, false},
	} {
		actual := spans[i]
		if actual.Name != expected.name || !strings.EqualFold(actual.TraceID, publisherTraceID) || !strings.EqualFold(actual.ParentSpanID, expected.parent) ||
			!strings.Contains(string(actual.Attributes), expected.attribute) || (actual.Status.Code != 0) != expected.hasFailed {
			t.Errorf("span %d: expected %+v, exported %s", i, expected, c.joinRequestBodies())
		}
	}
}

func TestTracer_DefaultProtocol_ExportsProtobufWithServiceName(t *testing.T) {
	c := startCollector(t, http.StatusOK)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "")
	t.Setenv("OTEL_SERVICE_NAME", "hooks-eu")
	runWithTracer(t, func(tracer *telemetry.Tracer) { traceDelivery(tracer, sampledTraceparent) })
	actual := c.joinRequestBodies()
	if json.Valid([]byte(actual)) || !strings.Contains(actual, "delivery-1") || !strings.Contains(actual, "hooks-eu") || !strings.Contains(actual, "1.2.3") {
		t.Errorf("exported %q, expected protobuf with the delivery id, service name and version", actual)
	}
}

func TestStartPublishSpan_InvalidTraceparent_StartsNewTrace(t *testing.T) {
	for _, header := range []string{"", "invalid\x00", sampledTraceparent[:40], strings.Repeat(sampledTraceparent, 1000)} {
		c := startCollector(t, http.StatusOK)
		runWithTracer(t, func(tracer *telemetry.Tracer) {
			if storedTraceparent := traceDelivery(tracer, header); len(storedTraceparent) != len(sampledTraceparent) || strings.Contains(storedTraceparent, publisherTraceID) {
				t.Errorf("storedTraceparent = %q, expected a new trace id", storedTraceparent)
			}
		})
		if spans := c.decodeSpans(t); len(spans) != 3 || spans[0].ParentSpanID != "" || spans[2].TraceID != spans[0].TraceID {
			t.Errorf("exported %s, expected 3 spans in a new trace", c.joinRequestBodies())
		}
	}
}

func TestTracer_UnsampledTraceparent_ExportsNoSpans(t *testing.T) {
	c := startCollector(t, http.StatusOK)
	runWithTracer(t, func(tracer *telemetry.Tracer) {
		traceDelivery(tracer, strings.TrimSuffix(sampledTraceparent, "01")+"00")
	})
	if actual := c.joinRequestBodies(); actual != "" {
		t.Errorf("exported %s, expected no spans", actual)
	}
}

func TestStartPublishSpan_Error_OmitsErrorMessage(t *testing.T) {
	c := startCollector(t, http.StatusOK)
	runWithTracer(t, func(tracer *telemetry.Tracer) {
		for _, err := range []error{errors.New("CANARY"), &tidings.Problem{Code: tidings.CodeTooLarge, Detail: "CANARY"}} {
			_, endSpan := tracer.StartPublishSpan(sampledTraceparent)
			endSpan(err)
		}
	})
	if actual := c.joinRequestBodies(); strings.Contains(actual, "CANARY") || !strings.Contains(actual, `"internal"`) || !strings.Contains(actual, `"too_large"`) {
		t.Errorf("exported %s, expected both problem codes and no error message", actual)
	}
}

func TestTracer_CollectorFails_LogsOnce(t *testing.T) {
	c := startCollector(t, http.StatusForbidden)
	t.Setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
	log := runWithTracer(t, func(tracer *telemetry.Tracer) { traceDelivery(tracer, sampledTraceparent) })
	if len(c.bodies) != 3 || strings.Count(log, "traces are being dropped") != 1 {
		t.Errorf("request count = %d, expected 3 and one warning; log:\n%s", len(c.bodies), log)
	}
}

func TestNewTracer_NotEnabled_ReturnsNil(t *testing.T) {
	for name, value := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT": "", "OTEL_SDK_DISABLED": "TRUE", "OTEL_TRACES_EXPORTER": "none",
	} {
		startCollector(t, http.StatusOK)
		t.Setenv(name, value)
		runWithTracer(t, func(tracer *telemetry.Tracer) {
			if tracer != nil {
				t.Fatalf("tracing is enabled with %s=%s, expected a nil tracer", name, value)
			}
			if storedTraceparent := traceDelivery(tracer, sampledTraceparent); storedTraceparent != "" {
				t.Errorf("storedTraceparent = %q, expected it to be empty", storedTraceparent)
			}
		})
	}
}

func TestNewTracer_UnsupportedSetting_WarnsAndContinues(t *testing.T) {
	for _, testCase := range []struct {
		name, value      string
		isExportExpected bool
	}{
		{"OTEL_TRACES_EXPORTER", "zipkin", true},
		{"OTEL_TRACES_EXPORTER", "console, otlp", true},
		{"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", true},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "thrift", true},
		{"OTEL_RESOURCE_ATTRIBUTES", "region", true},
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "user:CANARY@localhost:4318", false},
	} {
		c := startCollector(t, http.StatusOK)
		t.Setenv(testCase.name, testCase.value)
		var log strings.Builder
		tracer := testutil.RequireValue(telemetry.NewTracer(t.Context(), "", slog.New(slog.NewTextHandler(&log, nil))))(t)
		if (tracer != nil) != testCase.isExportExpected {
			t.Fatalf("%+v: tracer=%v", testCase, tracer)
		}
		_, endSpan := tracer.StartPublishSpan("")
		endSpan(nil)
		testutil.RequireNoError(t, tracer.FlushAndClose(t.Context()))
		testutil.AssertEqual(t, testCase.value+": span is exported", strings.Contains(c.joinRequestBodies(), "publish"), testCase.isExportExpected)
		if text := log.String(); strings.Count(text, "level=WARN") != 1 || !strings.Contains(text, testCase.name) || strings.Contains(text, "CANARY") {
			t.Errorf("%+v: log=%q, expected one warning that names the variable and omits credentials", testCase, text)
		}
	}
}
