// Package export streams the rows of a list as a JSON Lines or CSV file, in constant memory.
package export

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"iter"
)

// A Format is a file format, named by its extension.
type Format string

// The formats.
const (
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// The media type of each format.
const (
	JSONLinesMediaType = "application/jsonl"
	CSVMediaType       = "text/csv"
)

// ParseFormat returns JSONLines if text is empty. Its error completes a sentence that starts with the parameter's name.
func ParseFormat(text string) (Format, error) {
	switch format := Format(text); format {
	case "":
		return JSONLines, nil
	case JSONLines, CSV:
		return format, nil
	default:
		return "", fmt.Errorf("must be %s or %s", JSONLines, CSV)
	}
}

const bufferSize = 32 << 10

// A File is an export whose rows are read while it is written.
type File struct {
	name      string
	format    Format
	writeRows func(*bufio.Writer) error
}

// NewFile returns the export of rows. baseName has no extension. JSON Lines has the JSON encoding of each row, and CSV has columns.
func NewFile[Row any](baseName string, format Format, columns []Column[Row], rows iter.Seq2[Row, error]) File {
	return File{name: baseName + "." + string(format), format: format, writeRows: func(w *bufio.Writer) error {
		if format == CSV {
			return writeCSV(w, columns, rows)
		}
		return writeJSONLines(w, rows)
	}}
}

// WriteContent writes the file to w. It stops at the first error, and then discards the rows that are still buffered.
func (f File) WriteContent(w io.Writer) error {
	buffer := bufio.NewWriterSize(w, bufferSize)
	if err := f.writeRows(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// jsonOptions keep the spelling of embedded raw JSON. Only the whitespace between its tokens is removed.
var jsonOptions = json.JoinOptions(json.Deterministic(true),
	jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func writeJSONLines[Row any](w io.Writer, rows iter.Seq2[Row, error]) error {
	encoder := jsontext.NewEncoder(w, jsonOptions)
	for row, err := range rows {
		if err != nil {
			return err
		}
		if err := json.MarshalEncode(encoder, row, jsonOptions); err != nil {
			return err
		}
	}
	return nil
}
