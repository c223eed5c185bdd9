package docgen

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// quoteJSString returns an ASCII-only JavaScript literal. Go's quoting is also valid Python, but JavaScript interprets \a
// and \U differently.
func quoteJSString(text string) string {
	output := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit == '"' || unit == '\\':
			output = append(output, '\\', byte(unit))
		case unit < ' ' || unit > '~':
			output = fmt.Appendf(output, `\u%04x`, unit)
		default:
			output = append(output, byte(unit))
		}
	}
	return string(append(output, '"'))
}

// getScalarText returns the contents of a JSON string, or the source text of any other scalar.
func getScalarText(scalar string) (text string, isString bool) {
	if scalar[0] != '"' {
		return scalar, false
	}
	return string(rawjson.ConvertToText([]byte(scalar))), true
}

func formatJSValue(scalar string) string {
	if text, ok := getScalarText(scalar); ok {
		return quoteJSString(text)
	}
	return scalar
}

func formatPythonValue(scalar string) string {
	if text, ok := getScalarText(scalar); ok {
		return strconv.QuoteToASCII(text)
	}
	return cmp.Or(map[string]string{"true": "True", "false": "False", "null": "None"}[scalar], scalar)
}

func quoteScalarText(scalar string) string {
	text, _ := getScalarText(scalar)
	return strconv.QuoteToASCII(text)
}

// quotePythonBytes returns a Python expression for text as UTF-8. A bytes literal cannot contain \u escapes.
func quotePythonBytes(text string) string {
	quoted := strconv.QuoteToASCII(text)
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return quoted + ".encode()"
	}
	return "b" + quoted
}
