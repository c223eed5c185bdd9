package chat

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// minTextLength is the length reserved for the text. A link that would leave less is omitted.
const minTextLength = 100

// An escapeFunc returns r in the form that a chat service displays literally.
// The complete text is prefix+suffix, and suffix starts with r.
type escapeFunc func(prefix string, r rune, suffix string) string

// formatText escapes text and appends link. It truncates text, between escape sequences, so that the result fits maxLength.
func formatText(text, link string, maxLength int, escapeRune escapeFunc) string {
	const ellipsis = "…"
	if link != "" {
		link = "\n" + link
	}
	if maxLength-countUTF16Units(link) < minTextLength {
		link = ""
	}
	remainingLength := maxLength - countUTF16Units(link)

	var output strings.Builder
	truncationOffset := 0 // the last offset at which the ellipsis fits
	for i, r := range text {
		escaped := escapeRune(text[:i], r, text[i:])
		remainingLength -= countUTF16Units(escaped)
		if remainingLength < 0 {
			return output.String()[:truncationOffset] + ellipsis + link
		}
		output.WriteString(escaped)
		if remainingLength >= countUTF16Units(ellipsis) {
			truncationOffset = output.Len()
		}
	}
	return output.String() + link
}

// countUTF16Units is never less than the code point count, so it is safe for a service that limits either.
func countUTF16Units(text string) int {
	unitCount := 0
	for _, r := range text {
		unitCount += utf16.RuneLen(r)
	}
	return unitCount
}

// sanitizeText removes control characters, including the bidirectional controls that could reverse the text and link.
func sanitizeText(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case r == '\t':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		default:
			return r
		}
	}, text))
}

var httpURLPattern = regexp.MustCompile(`^((?i:https?)://(?:[\pL\pN._-]+|\[[0-9a-fA-F:.]+\])(?::\d+)?)([/?#].*)?$`)

// sanitizeLink percent-encodes the bytes of an HTTP URL that could be parsed as markup. It returns "" for any other rawURL.
func sanitizeLink(rawURL string) string {
	if len(rawURL) > maxTextLength {
		return ""
	}
	match := httpURLPattern.FindStringSubmatch(strings.TrimSpace(rawURL))
	if match == nil {
		return ""
	}
	var link strings.Builder
	link.WriteString(match[1])
	for _, b := range []byte(match[2]) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"*<>[\\]`|", b) >= 0 {
			fmt.Fprintf(&link, "%%%02X", b)
		} else {
			link.WriteByte(b)
		}
	}
	return link.String()
}
