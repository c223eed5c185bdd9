package console

import (
	"html"
	"regexp"
	"strings"
	"testing"
)

func FuzzHighlightJSON_AnyInput_AddsOnlySpansAndWhitespace(f *testing.F) {
	for _, seed := range []string{`{"a\"<":[1.10,-1E+400,9007199254740995,true,"\\",":","&amp;"]}`, `<b>not JSON`, ` "x" `, `{"a" :"b"}`, ""} {
		f.Add(seed)
	}
	spanTagPattern := regexp.MustCompile(`<span class="json-\w+">|</span>`)
	removeWhitespace := func(text string) string { return strings.Join(strings.Fields(text), "") }
	f.Fuzz(func(t *testing.T, content string) {
		content = strings.ReplaceAll(content, "\x00", "\uFFFD") // HTML escaping makes the same replacement
		text := spanTagPattern.ReplaceAllString(string(highlightJSON([]byte(content)).HTML), "")
		if strings.ContainsAny(text, `<>"`) || removeWhitespace(html.UnescapeString(text)) != removeWhitespace(content) {
			t.Errorf("content=%q was rendered as %q, expected the same text, escaped", content, text)
		}
	})
}

func TestHighlightJSON_DeepNesting_IsNotIndented(t *testing.T) {
	content := strings.Repeat("[", 120) + strings.Repeat("1,", 4000) + "1" + strings.Repeat("]", 120)
	if block := highlightJSON([]byte(content)); string(block.HTML) != content {
		t.Errorf("%d bytes were rendered as %d bytes, expected them unchanged", len(content), len(block.HTML))
	}
}
