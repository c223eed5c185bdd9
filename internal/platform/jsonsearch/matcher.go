// Package jsonsearch finds text in JSON without parsing it. Letter case and string escapes make no difference.
package jsonsearch

import (
	"bytes"
	"slices"
)

// A Matcher searches for one text. It is not safe for concurrent use. A nil Matcher matches nothing.
type Matcher struct {
	// patterns are normalized. There are two if the text has a backslash, which is either literal or starts an escape.
	patterns [][]byte
	buffer   []byte
}

// NewMatcher returns a matcher for text, or nil if text is empty.
func NewMatcher(text string) *Matcher {
	if text == "" {
		return nil
	}
	literal := bytes.ReplaceAll([]byte(text), []byte(`\`), []byte(`\\`))
	return &Matcher{patterns: slices.CompactFunc([][]byte{appendNormalized(nil, literal), appendNormalized(nil, []byte(text))}, bytes.Equal)}
}

// MatchDocument reports whether the JSON text document contains the matcher's text.
func (m *Matcher) MatchDocument(document []byte) bool {
	prefix, _ := m.findMatch(document)
	return prefix != nil
}

// findMatch returns the normalized text before a match, and the match. Both are nil if there is none.
func (m *Matcher) findMatch(document []byte) (prefix, match []byte) {
	if m == nil {
		return nil, nil
	}
	m.buffer = appendNormalized(m.buffer[:0], document)
	for _, pattern := range m.patterns {
		if index := bytes.Index(m.buffer, pattern); index >= 0 {
			return m.buffer[:index], pattern
		}
	}
	return nil, nil
}
