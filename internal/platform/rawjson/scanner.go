// Package rawjson reads JSON in place. Every value that it returns is a slice of the input, never re-encoded; only the
// text of a string with escape sequences is a copy. It checks syntax only: the caller must reject duplicate names and
// invalid UTF-8.
package rawjson

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"sync"
)

var lenientOptions = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// A Scanner is a pooled decoder over a byte slice, for callers that need a single pass with their own traversal.
type Scanner struct {
	jsontext.Decoder
	input bytes.Buffer // the decoder reads a Buffer without copying it
}

var scannerPool = sync.Pool{New: func() any { return new(Scanner) }}

// OpenScanner returns a scanner at the start of source. The caller must close it.
func OpenScanner(source []byte) *Scanner {
	s := scannerPool.Get().(*Scanner)
	s.resetInput(source)
	return s
}

// Close returns the scanner to the pool.
func (s *Scanner) Close() {
	s.resetInput(nil) // the pool must not retain the source
	scannerPool.Put(s)
}

func (s *Scanner) resetInput(source []byte) {
	s.input = *bytes.NewBuffer(source)
	s.Reset(&s.input, lenientOptions...)
}

// ExceedsDepth reports whether valid JSON nests objects and arrays more than maxDepth deep.
func ExceedsDepth(source []byte, maxDepth int) bool {
	if bytes.Count(source, []byte("{"))+bytes.Count(source, []byte("[")) <= maxDepth {
		return false
	}
	s := OpenScanner(source)
	defer s.Close()
	for s.StackDepth() <= maxDepth {
		if _, err := s.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// ConvertToText returns a JSON value as text: the unescaped contents of a string, nil for null, and any other value as written.
func ConvertToText(value []byte) []byte {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return nil
	case value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return slices.Clip(value[1 : len(value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, value) // an unpaired surrogate becomes U+FFFD
	return text
}
