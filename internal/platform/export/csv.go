package export

import (
	"bufio"
	"encoding/csv"
	"iter"
	"regexp"
	"strconv"
	"time"
)

// byteOrderMark makes Excel read the file as UTF-8.
const byteOrderMark = "\uFEFF"

// A Column is one column of a CSV file.
type Column[Row any] struct {
	name       string
	formatCell func(Row) string
}

// NewTextColumn returns a column whose cells a spreadsheet reads as text, whatever they contain.
func NewTextColumn[Row any, Text ~string](name string, getText func(Row) Text) Column[Row] {
	return Column[Row]{name, func(row Row) string { return escapeCell(string(getText(row))) }}
}

// NewJSONColumn returns a text column of JSON documents. Where the list separator is a semicolon, a spreadsheet also splits
// a quoted cell at that character, so one that precedes a formula is written as an escape. The JSON value is unchanged.
func NewJSONColumn[Row any](name string, getJSON func(Row) []byte) Column[Row] {
	return NewTextColumn(name, func(row Row) string {
		return separatedFormulaPattern.ReplaceAllString(string(getJSON(row)), `\u003b${1}`)
	})
}

// NewIntegerColumn returns a column of decimal integers.
func NewIntegerColumn[Row any](name string, getInteger func(Row) int) Column[Row] {
	return Column[Row]{name, func(row Row) string { return strconv.Itoa(getInteger(row)) }}
}

// NewBooleanColumn returns a column of true and false.
func NewBooleanColumn[Row any](name string, getBoolean func(Row) bool) Column[Row] {
	return Column[Row]{name, func(row Row) string { return strconv.FormatBool(getBoolean(row)) }}
}

// NewTimeColumn returns a column of RFC 3339 times in UTC. The zero time is an empty cell.
func NewTimeColumn[Row any](name string, getTime func(Row) time.Time) Column[Row] {
	return Column[Row]{name, func(row Row) string {
		if t := getTime(row); !t.IsZero() {
			return t.UTC().Format(time.RFC3339Nano)
		}
		return ""
	}}
}

const (
	formulaStartPattern = `[=+\-@＝＋－＠]`
	monthPattern        = `(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}`
)

var separatedFormulaPattern = regexp.MustCompile(`;([\s\p{Z}]*` + formulaStartPattern + `)`)

// convertibleCellPattern matches the text that a spreadsheet would evaluate, or convert to another type.
var convertibleCellPattern = regexp.MustCompile(`(?i)^(?:['\t\r\n]|[\s\p{Z}]*(?:` +
	formulaStartPattern +
	`|(?:true|false|#[a-z/0]+[!?]?)\s*$` + // a boolean or an error value
	`|[(.\p{Sc}]*\d[\d\s.,:/\-]*(?:e[+\-]?\d+|[ap]m|[%)\p{Sc}])?\s*$` + // a number, a time or a numeric date
	`|\d{4}-\d\d-\d\dt[\d:.]+$` + // an ISO 8601 local time
	`|\d+[\s./\-]*` + monthPattern + `[\d\s.,/\-]*$|` + monthPattern + `[\s./\-]*\d[\d\s.,/\-]*$` + // a date with a month name
	`))`)

// escapeCell prefixes an apostrophe where one is needed. Removing one leading apostrophe from any cell restores its text.
func escapeCell(text string) string {
	if convertibleCellPattern.MatchString(text) {
		return "'" + text
	}
	return text
}

// writeCSV ends records with LF, because with CRLF the csv package would also change the line breaks within a cell.
func writeCSV[Row any](w *bufio.Writer, columns []Column[Row], rows iter.Seq2[Row, error]) error {
	if _, err := w.WriteString(byteOrderMark); err != nil {
		return err
	}
	writer, record := csv.NewWriter(w), make([]string, len(columns)) // writer shares the buffer of w
	for i, column := range columns {
		record[i] = column.name
	}
	if err := writer.Write(record); err != nil {
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, column := range columns {
			record[i] = column.formatCell(row)
		}
		if err := writer.Write(record); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}
