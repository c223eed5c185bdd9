package telemetry

import (
	"context"
	"errors"
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/tidings/tidings"
)

const traceparentHeader = "traceparent"

// A Tracer creates spans for the publish request and each delivery attempt of an event. Spans contain
// ids and outcomes, and never a URL, header, body or error message. A nil *Tracer creates no spans.
type Tracer struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
}

// NewTracer returns nil unless the standard OTEL_* variables enable tracing.
func NewTracer(ctx context.Context, version string, log *slog.Logger) (*Tracer, error) {
	if !isTracingEnabled(log) {
		return nil, nil
	}
	exporter, err := newExporter(ctx, log)
	if err != nil {
		return nil, err
	}
	serviceResource, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "tidings"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv(), // last, so that it overrides the attributes above
	)
	if err != nil {
		log.Warn("ignoring invalid entries of OTEL_RESOURCE_ATTRIBUTES: use comma-separated key=value pairs", "error", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(serviceResource))
	return &Tracer{provider: provider, tracer: provider.Tracer("github.com/tidings/tidings")}, nil
}

// FlushAndClose exports the buffered spans, and stops the tracer.
func (t *Tracer) FlushAndClose(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.provider.Shutdown(ctx)
}

// StartPublishSpan starts a child span of traceparent, or a new trace if that is empty or malformed.
// The caller stores storedTraceparent with the event, and passes it to StartAttemptSpan.
func (t *Tracer) StartPublishSpan(traceparent string) (storedTraceparent string, endSpan func(error)) {
	if t == nil {
		return "", func(error) {}
	}
	ctx, span := t.tracer.Start(extractTraceContext(traceparent), "publish", trace.WithSpanKind(trace.SpanKindServer))
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparentHeader], func(err error) {
		if problem, ok := errors.AsType[*tidings.Problem](err); ok {
			markSpanFailed(span, string(problem.Code))
		} else if err != nil {
			markSpanFailed(span, string(tidings.CodeInternal))
		}
		span.End()
	}
}

// StartAttemptSpan starts a child span of storedTraceparent, or a new trace if that is empty.
func (t *Tracer) StartAttemptSpan(storedTraceparent string, deliveryID string, attemptNumber int) (endSpan func(status int, failure tidings.Failure)) {
	if t == nil {
		return func(int, tidings.Failure) {}
	}
	_, span := t.tracer.Start(extractTraceContext(storedTraceparent), "attempt", trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("tidings.delivery.id", deliveryID),
		attribute.Int("tidings.attempt.number", attemptNumber),
	))
	return func(status int, failure tidings.Failure) {
		if status != 0 {
			span.SetAttributes(attribute.Int("http.response.status_code", status))
		}
		if result := getOutcomeLabel(status, failure); result != outcomeSuccess {
			markSpanFailed(span, result)
		}
		span.End()
	}
}

func extractTraceContext(traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceparentHeader: traceparent})
}

func markSpanFailed(span trace.Span, errorType string) {
	span.SetAttributes(attribute.String("error.type", errorType))
	span.SetStatus(codes.Error, "")
}
