package jsonsearch

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The lengths of an excerpt, in characters. leadingLength is short, so that a narrow display still shows the match.
const (
	leadingLength  = 20
	trailingLength = 120
)

// An Excerpt is one line of a document, with its escapes decoded. An ellipsis marks each end that is cut.
type Excerpt struct{ Before, Match, After string }

// BuildExcerpt returns the text around the first match or, if there is none, the start of document in After.
func (m *Matcher) BuildExcerpt(document []byte) (excerpt Excerpt) {
	prefix, match := m.findMatch(document)
	prefixLength := utf8.RuneCount(prefix)
	skippedLength := max(prefixLength-leadingLength, 0)
	for range skippedLength {
		_, size := decodeCharacter(document)
		document = document[size:]
	}
	excerpt.Before, document = decodeLine(document, prefixLength-skippedLength)
	excerpt.Match, document = decodeLine(document, utf8.RuneCount(match))
	excerpt.After, document = decodeLine(document, trailingLength)
	if skippedLength > 0 {
		excerpt.Before = "…" + excerpt.Before
	}
	if len(document) > 0 {
		excerpt.After += "…"
	}
	return excerpt
}

// decodeLine decodes up to length characters. Each run of whitespace, control characters and bidirectional controls becomes one space.
func decodeLine(text []byte, length int) (line string, remaining []byte) {
	var builder strings.Builder
	for followsSpace := false; length > 0 && len(text) > 0; length-- {
		r, size := decodeCharacter(text)
		isSpace := unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control)
		if !isSpace {
			builder.WriteRune(r)
		} else if !followsSpace {
			builder.WriteByte(' ')
		}
		followsSpace, text = isSpace, text[size:]
	}
	return builder.String(), text
}
