package fuzztest

import (
	"net/http"
	"strings"
)

// FormatHeader formats header as a seed, with one field on each line.
func FormatHeader(header http.Header) string {
	var text strings.Builder
	_ = header.Write(&text) // a Builder never fails
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

// ParseHeader parses any text as header fields, including fields that an HTTP server would reject.
func ParseHeader(text string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(text, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}
