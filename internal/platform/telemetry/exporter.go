package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const exporterVariable = "OTEL_TRACES_EXPORTER"

// getNormalizedEnv returns the value of an environment variable, trimmed and in lower case.
func getNormalizedEnv(variable string) string {
	return strings.ToLower(strings.TrimSpace(os.Getenv(variable)))
}

// getOTLPVariableName returns the name of the variable that applies to setting: the trace-specific one
// if it is set, otherwise the one for all signals.
func getOTLPVariableName(setting string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + setting; getNormalizedEnv(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + setting
}

// isTracingEnabled treats an unsupported exporter as unset, as the OpenTelemetry specification requires.
func isTracingEnabled(log *slog.Logger) bool {
	if getNormalizedEnv("OTEL_SDK_DISABLED") == "true" {
		return false
	}
	exporters := strings.FieldsFunc(getNormalizedEnv(exporterVariable), func(c rune) bool { return c == ',' || c == ' ' })
	for _, exporter := range exporters {
		if exporter != "otlp" && exporter != "none" {
			log.Warn("ignoring an unsupported trace exporter: use otlp or none", "variable", exporterVariable, "value", exporter)
		}
	}
	if slices.Contains(exporters, "none") {
		return false
	}
	variable := getOTLPVariableName("ENDPOINT")
	endpoint := getNormalizedEnv(variable)
	if endpoint == "" {
		return slices.Contains(exporters, "otlp")
	}
	// The exporter would replace an invalid endpoint with its default. The value is not logged, because it may have credentials.
	if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		log.Warn("traces are disabled: the endpoint must be an http:// or https:// URL, such as http://localhost:4318", "variable", variable)
		return false
	}
	return true
}

func newExporter(ctx context.Context, log *slog.Logger) (sdktrace.SpanExporter, error) {
	variable := getOTLPVariableName("PROTOCOL")
	if protocol := getNormalizedEnv(variable); protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		log.Warn("ignoring an unsupported OTLP protocol: traces are sent as http/protobuf, so the endpoint must be the collector's HTTP port, usually 4318",
			"variable", variable, "value", protocol)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("create the trace exporter from the OTEL_EXPORTER_OTLP variables: %w", err)
	}
	return &outageLoggingExporter{SpanExporter: exporter, log: log}, nil
}

// An outageLoggingExporter logs the start and end of a collector outage. The SDK would log every dropped batch.
type outageLoggingExporter struct {
	sdktrace.SpanExporter
	log       *slog.Logger
	isFailing atomic.Bool
}

func (e *outageLoggingExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	switch wasFailing := e.isFailing.Swap(err != nil); {
	case err != nil && !wasFailing:
		e.log.Warn("traces are being dropped: check the collector", "error", err)
	case err == nil && wasFailing:
		e.log.Info("trace export has recovered")
	}
	return nil
}
