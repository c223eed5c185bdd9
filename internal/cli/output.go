package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/terminal"
)

// encodeJSON encodes value, but copies a payload verbatim, because the encoder would remove its whitespace.
func encodeJSON(value any) ([]byte, error) {
	var data []byte
	switch v := value.(type) {
	case tidings.PublicEvent:
		return v, nil
	case tidings.EventRecord:
		data, v.Data = v.Data, nil
		value = v
	case tidings.ConditionRecord:
		data, v.Data = v.Data, nil
		value = v
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	object := bytes.TrimSpace(out.Bytes())
	if len(data) > 0 {
		object = fmt.Appendf(bytes.TrimSuffix(object, []byte("}")), `,"data":%s}`, data)
	}
	return object, nil
}

// compactJSON removes the insignificant whitespace from value, and keeps the spelling of its strings and numbers.
func compactJSON(value []byte) string {
	compacted := jsontext.Value(value).Clone()
	_ = compacted.Compact() // invalid JSON is left unchanged
	return string(compacted)
}

// writeJSON writes text verbatim, except that it escapes control characters if stdout is a terminal.
func (s *session) writeJSON(text []byte) error {
	if terminal.IsTerminal(s.stdout) {
		text = []byte(terminal.EscapeJSON(text))
	}
	_, err := s.stdout.Write(text)
	return err
}

func (s *session) printJSON(value any) error {
	text, err := encodeJSON(value)
	if err != nil {
		return err
	}
	return s.writeJSON(append(text, '\n'))
}

// printResult prints the result of an API call, one field per line under its JSON name. It returns err if that is not nil.
func (s *session) printResult(value any, err error) error {
	if err != nil {
		return err
	}
	if s.isJSONOutput {
		return s.printJSON(value)
	}
	encoded, err := encodeJSON(value)
	if err != nil {
		return err
	}
	members, err := rawjson.ParseObject(encoded)
	if err != nil {
		return err
	}
	table := newTableWriter(s.stdout)
	for _, member := range members {
		table.writeRow(string(member.Name), string(rawjson.ConvertToText([]byte(compactJSON(member.Value)))))
	}
	return table.Flush()
}

// printConfirmation prints message for an API call that has no result. It returns err if that is not nil.
func (s *session) printConfirmation(message string, err error) error {
	if err == nil && !s.isJSONOutput {
		_, err = fmt.Fprintln(s.stdout, terminal.EscapeLine(message))
	}
	return err
}

// printNotice prints text to stderr, unless --json is set.
func (s *session) printNotice(text string) {
	if !s.isJSONOutput {
		fmt.Fprintln(s.stderr, terminal.EscapeLine(text))
	}
}

type tableWriter struct{ *tabwriter.Writer }

func newTableWriter(out io.Writer) tableWriter {
	return tableWriter{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

func (t tableWriter) writeRow(cells ...string) {
	for i, cell := range cells {
		cells[i] = cmp.Or(terminal.EscapeLine(cell), "-")
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// A tableFormat defines the columns in which items of type T are listed.
type tableFormat[T any] struct {
	header    string
	formatRow func(T) []string
}

// listFlags are shared by the list commands.
type listFlags struct {
	Limit uint `default:"100" help:"Maximum number of items to print."`
	All   bool `help:"Print every item."`
}

const maxPageSize = 1000

// getPaging requests one item more than Limit, to detect truncation.
func (flags listFlags) getPaging() tidings.Paging {
	if flags.All || flags.Limit >= maxPageSize {
		return tidings.Paging{Limit: maxPageSize}
	}
	return tidings.Paging{Limit: int(flags.Limit) + 1}
}

// printList streams items to stdout. After an error it leaves a JSON array unterminated, so that a script cannot
// parse a partial list as complete.
func (f tableFormat[T]) printList(s *session, flags listFlags, items iter.Seq2[T, error]) error {
	table, itemCount := newTableWriter(s.stdout), uint(0)
	for item, err := range items {
		if err == nil && itemCount == flags.Limit && !flags.All {
			// Deferred, so that it follows the flushed table.
			defer fmt.Fprintf(s.stderr, "The list has more than %d items: add --all, or increase --limit.\n", itemCount)
			break
		}
		if err == nil {
			err = f.printItem(s, table, item, itemCount)
		}
		if err != nil {
			_ = table.Flush() // prints the preceding rows; err takes precedence
			return err
		}
		itemCount++
	}
	switch {
	case s.isJSONOutput && itemCount == 0:
		return s.writeJSON([]byte("[]\n"))
	case s.isJSONOutput:
		return s.writeJSON([]byte("\n]\n"))
	case itemCount == 0:
		s.printNotice("No results.")
	}
	return table.Flush()
}

func (f tableFormat[T]) printItem(s *session, table tableWriter, item T, index uint) error {
	if s.isJSONOutput {
		separator := ",\n"
		if index == 0 {
			separator = "[\n"
		}
		text, err := encodeJSON(item)
		if err != nil {
			return err
		}
		return s.writeJSON(append([]byte(separator), text...))
	}
	if index == 0 {
		table.writeRow(strings.Fields(f.header)...)
	}
	table.writeRow(f.formatRow(item)...)
	if index%maxPageSize == maxPageSize-1 {
		return table.Flush() // the tabwriter buffers all rows until it is flushed
	}
	return nil
}

func (f tableFormat[T]) printSlice(s *session, items []T) error {
	return f.printList(s, listFlags{All: true}, func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	})
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func joinNonEmpty[T ~string](values ...T) string {
	var nonEmpty []string
	for _, text := range values {
		if text != "" {
			nonEmpty = append(nonEmpty, string(text))
		}
	}
	return strings.Join(nonEmpty, ",")
}

func getTextIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
