package console

import (
	"bytes"
	"encoding/json"
	"html/template"
	"regexp"
	"strings"
)

// JSON above these sizes is block unformatted: indentation can multiply its size, and highlighting costs CPU time.
const (
	maxHighlightBytes = 16 << 10
	maxIndentedBytes  = 128 << 10
)

// A codeBlock is a payload or a response body, rendered as HTML.
type codeBlock struct {
	HTML template.HTML
	// RawText holds the original bytes, if their whitespace differs from that of HTML.
	RawText string
}

// jsonTokenPattern matches a string (with its colon, if it is a member name), a number or a literal.
var jsonTokenPattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?|[-\w][-+.\w]*`)

// highlightJSON never decodes a value, so numbers and escape sequences are block unchanged. All of content is HTML-escaped.
func highlightJSON(content []byte) codeBlock {
	var indented bytes.Buffer
	if len(content) > maxHighlightBytes || json.Indent(&indented, content, "", "  ") != nil || indented.Len() > maxIndentedBytes {
		return codeBlock{HTML: template.HTML(template.HTMLEscapeString(string(content)))}
	}
	var html strings.Builder
	text, offset := bytes.TrimSpace(indented.Bytes()), 0
	for _, bounds := range jsonTokenPattern.FindAllIndex(text, -1) {
		token, class := text[bounds[0]:bounds[1]], "literal"
		if token[len(token)-1] == ':' {
			class = "name"
		} else if token[0] == '"' {
			class = "string"
		}
		template.HTMLEscape(&html, text[offset:bounds[0]])
		html.WriteString(`<span class="json-` + class + `">`)
		template.HTMLEscape(&html, token)
		html.WriteString(`</span>`)
		offset = bounds[1]
	}
	template.HTMLEscape(&html, text[offset:])
	block := codeBlock{HTML: template.HTML(html.String())}
	if !bytes.Equal(text, content) {
		block.RawText = string(content)
	}
	return block
}
