package docgen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	inlineMarkupPattern = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#$]")
	blockMarkupPattern  = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// escapeMarkdown formats text as one paragraph with all markup escaped.
func escapeMarkdown(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	text = inlineMarkupPattern.ReplaceAllString(strings.Join(words, " "), `\$0`)
	return blockMarkupPattern.ReplaceAllString(text, `$1\$2`)
}

// formatCode formats text as a code span. Text that a span cannot represent is formatted as a quoted string.
func formatCode(text string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	delimiter := buildBacktickDelimiter(text, 1)
	if len(delimiter) > 1 {
		text = " " + text + " "
	}
	return delimiter + text + delimiter
}

// escapeTableCell escapes pipes, which would end a table cell even inside a code span.
func escapeTableCell(markdown string) string { return strings.ReplaceAll(markdown, "|", `\|`) }

// formatCodeBlock formats text as a code block whose fence does not occur in text.
func formatCodeBlock(language, text string) string {
	delimiter := buildBacktickDelimiter(text, 3)
	return delimiter + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + delimiter
}

// buildBacktickDelimiter returns at least minLength backticks, and more than the longest run of them in text.
func buildBacktickDelimiter(text string, minLength int) string {
	runLength := 0
	for _, r := range text {
		if r == '`' {
			runLength++
		} else {
			runLength = 0
		}
		minLength = max(minLength, runLength+1)
	}
	return strings.Repeat("`", minLength)
}

func indentJSON(value []byte) (string, error) {
	var output bytes.Buffer
	err := json.Indent(&output, value, "", "  ")
	return output.String(), err
}

// joinWithAnd joins items as "a, b and c".
func joinWithAnd(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// formatDuration formats d in the largest unit that divides it.
func formatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	unit, name := time.Second, "second"
	switch {
	case d > 2*day && d%day == 0:
		unit, name = day, "day"
	case d > 0 && d%time.Hour == 0:
		unit, name = time.Hour, "hour"
	case d > 0 && d%time.Minute == 0:
		unit, name = time.Minute, "minute"
	}
	if d == unit {
		return "1 " + name
	}
	return fmt.Sprintf("%s %ss", strconv.FormatFloat(float64(d)/float64(unit), 'f', -1, 64), name)
}
