package cli

import (
	"bytes"
	"io"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/terminal"
)

// searchFlags are shared by the commands that list or export events and deliveries.
type searchFlags struct {
	Search string `short:"q" aliases:"query" placeholder:"TEXT" help:"Filter by text in the event's data, in any letter case."`
}

// previewFlag is embedded by the commands that list events and deliveries.
type previewFlag struct {
	Preview bool `help:"Show one line of each event's data. --search implies this."`
}

// addPreviewColumn returns f with a last column that shows each item's preview, with the match between « and ».
func (f tableFormat[T]) addPreviewColumn(getPreview func(T) *tidings.Preview) tableFormat[T] {
	return tableFormat[T]{f.header + " PREVIEW", func(item T) []string {
		var text string
		if preview := getPreview(item); preview != nil {
			text = preview.Before + getTextIf(preview.Match != "", "«"+preview.Match+"»") + preview.After
		}
		return append(f.formatRow(item), text)
	}}
}

type exportFlags struct {
	Format tidings.ExportFormat `enum:"jsonl,csv" default:"jsonl" help:"File format: jsonl or csv."`
}

type eventsExport struct {
	eventFilterFlags
	exportFlags
}

func (c *eventsExport) Run(s *session) error {
	return s.client.ExportEvents(s.ctx, s.getExportWriter(), tidings.EventExport{EventQuery: c.buildQuery(), Format: c.Format})
}

type deliveriesExport struct {
	deliveryFilterFlags
	exportFlags
}

func (c *deliveriesExport) Run(s *session) error {
	return s.client.ExportDeliveries(s.ctx, s.getExportWriter(), tidings.DeliveryExport{DeliveryQuery: c.buildQuery(), Format: c.Format})
}

// getExportWriter returns stdout or, if that is a terminal, a writer that escapes control characters.
func (s *session) getExportWriter() io.Writer {
	if terminal.IsTerminal(s.stdout) {
		return &lineWriter{writeLines: s.writeJSON}
	}
	return s.stdout
}

// A lineWriter passes on only complete lines, so that no character is split. An export ends with a line break.
type lineWriter struct {
	writeLines func([]byte) error
	pending    []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.pending = append(w.pending, data...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	lines := w.pending[:end]
	w.pending = w.pending[end:]
	return len(data), w.writeLines(lines)
}
