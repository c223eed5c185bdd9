// Package terminal escapes untrusted text for display, to prevent escape sequence injection.
package terminal

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/mattn/go-isatty"
)

// IsTerminal reports whether stream, a reader or a writer, is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && (isatty.IsTerminal(file.Fd()) || isatty.IsCygwinTerminal(file.Fd()))
}

// EscapeText escapes control characters and bidirectional formatting characters, except for newlines.
func EscapeText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r != '\n' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// EscapeLine is EscapeText with newlines escaped too, so that text cannot forge further output lines.
func EscapeLine(text string) string { return EscapeText(strings.ReplaceAll(text, "\n", `\n`)) }

// EscapeJSON is EscapeText for a JSON value, and preserves that value: a raw tab or carriage return in JSON
// can only be whitespace, so it is replaced or removed instead of escaped.
func EscapeJSON(value []byte) string {
	return EscapeText(strings.NewReplacer("\t", " ", "\r", "").Replace(string(value)))
}

// FormatIndentedJSON is EscapeJSON with indentation. It preserves member order, and the source text of numbers and strings.
func FormatIndentedJSON(value []byte) string {
	if indented, err := jsontext.AppendFormat(nil, value, jsontext.WithIndent("  "), jsontext.PreserveRawStrings(true), jsontext.AllowInvalidUTF8(true)); err == nil {
		value = indented
	}
	return EscapeJSON(value)
}
