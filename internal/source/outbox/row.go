package outbox

import (
	"encoding/json" // v1 replaces the invalid UTF-8 that a SQL_ASCII database can contain; v2 would reject the row
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/timetext"
)

const maxErrorTextBytes = 1000

type row struct {
	position  int64
	version   uint32 // xmin: the transaction that last wrote the row
	event     tidings.Event
	errorText string // the value for the error column; empty if the row is valid
}

// scanRow returns an error only if the connection fails. A row that cannot be parsed has errorText set.
func (t *table) scanRow(scanner pgx.CollectableRow) (row, error) {
	var (
		r                             row
		event                         = &r.event
		size                          int64
		occurredAt, subjects, novelty []byte
	)
	err := scanner.Scan(&r.position, &r.version, &size,
		(*zeronull.Text)(&event.Tenant), (*zeronull.Text)(&event.Type), (*zeronull.Text)(&event.ID),
		(*zeronull.Text)(&event.Classification), (*zeronull.Text)(&event.OrderingKey), (*[]byte)(&event.Data),
		&occurredAt, &subjects, &novelty)
	if err != nil {
		return r, err
	}
	switch {
	case size > int64(t.maxRowBytes):
		r.errorText = formatRowError(tidings.CodeTooLarge, "event", fmt.Sprintf("is %d bytes, and the limit is %d", size, t.maxRowBytes))
	case event.ID == "": // the publisher would generate a different id on each retry
		r.errorText = formatRowError(tidings.CodeInvalid, "id", "is empty: set a value, or omit the column to use its default")
	case occurredAt != nil && !parseUTCTimestamp(occurredAt, &event.OccurredAt):
		r.errorText = formatRowError(tidings.CodeInvalid, "occurred_at", "must be between the years 1000 and 9000")
	case subjects != nil && (json.Unmarshal(subjects, &event.Subjects) != nil || slices.Contains(event.Subjects, "")):
		r.errorText = formatRowError(tidings.CodeInvalid, "subjects", "use a flat array with no NULL or empty element")
	case novelty != nil && json.Unmarshal(novelty, &event.Novelty) != nil:
		r.errorText = formatRowError(tidings.CodeInvalid, "novelty", "use a JSON object whose values are strings")
	}
	return r, nil
}

// parseUTCTimestamp parses the output of to_json, which does not depend on DateStyle.
func parseUTCTimestamp(quoted []byte, result *time.Time) (ok bool) {
	parsed, err := timetext.ParseTime(strings.Trim(string(quoted), `"`) + "Z")
	*result = parsed
	return err == nil
}

// formatRowError returns the text for a row's error column. It is ASCII, so that a database of any encoding can store it.
func formatRowError(code tidings.Code, field, detail string) string {
	text := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, fmt.Sprintf("%s: %s: %s", code, field, detail))
	return text[:min(len(text), maxErrorTextBytes)]
}
