// Package telemetry provides the server's logger, Prometheus metrics and OpenTelemetry traces.
package telemetry

import (
	"io"
	"log/slog"
)

// NewLogger returns a logger that writes one line per record: JSON if isJSON is set, otherwise key=value pairs.
func NewLogger(w io.Writer, level slog.Level, isJSON bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: formatDurationAttr}
	if isJSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// formatDurationAttr formats a duration with its unit; the JSON handler would write bare nanoseconds.
func formatDurationAttr(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindDuration {
		return slog.String(attr.Key, attr.Value.Duration().String())
	}
	return attr
}
