package jsonsearch

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/tidings/tidings/internal/testutil"
)

func TestMatchDocument_EscapesAndCase_MakeNoDifference(t *testing.T) {
	for _, c := range []struct {
		text, document string
		expected       bool
	}{
		{"1234", `{"order":1234}`, true},
		{`"order":1234`, `{"order":1234}`, true},
		{"1235", `{"order":1234}`, false},
		{"zoë", `{"name":"ZO\u00CB"}`, true},
		{`Zo\u00eb`, `{"name":"Zoë"}`, true},
		{"zoe", `{"name":"Zoë"}`, false},
		{"ΟΔΟΣ", `{"name":"οδος"}`, true},
		{"😀", `{"a":"\ud83d\ude00"}`, true},
		{"x", `{"a":"\ud83dx"}`, true},
		{"a/b", `{"a":"a\/b"}`, true},
		{`C:\new`, `{"a":"C:\\new"}`, true},
		{"é", `{"a":"\\u00e9"}`, false},
		{"00e9", `{"a":"\u00e9"}`, false},
		{"name", `{"a":"\name"}`, false},
		{"%", `{"a":"b"}`, false},
		{"{{{{{{{{", `[[[[[[[[]]]]]]]]`, false},
	} {
		testutil.AssertEqual(t, c.text+" in "+c.document, NewMatcher(c.text).MatchDocument([]byte(c.document)), c.expected)
	}
}

func TestNormalize_RandomEscaping_EqualsFoldedText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ -~]{0,60}`)).Draw(t, "text")
		var encoded []byte
		for _, r := range text {
			if r != '\\' && rapid.IntRange(0, 15).Draw(t, "escape") < 15 {
				encoded = append(encoded, string(r)...)
				continue
			}
			for _, codeUnit := range utf16.AppendRune(nil, r) {
				encoded = fmt.Appendf(encoded, `\u%04x`, codeUnit)
			}
		}
		if actual, expected := string(appendNormalized(nil, encoded)), strings.Map(foldRune, text); actual != expected {
			t.Fatalf("appendNormalized(%s)=%q, expected %q", encoded, actual, expected)
		}
	})
}

func TestBuildExcerpt_Document_IsOneLineAroundMatch(t *testing.T) {
	padding := strings.Repeat(`\u0130`, 200)
	for _, c := range []struct {
		text, document string
		expected       Excerpt
	}{
		{"", "{\n  \"a\": \"b\\n\u202ec\"\n}", Excerpt{After: `{ "a": "b c" }`}},
		{"zoë", `{"a":"Zo\u00cb!"}`, Excerpt{`{"a":"`, "ZoË", `!"}`}},
		{"x", `["` + padding + `X` + padding + `"]`, Excerpt{"…" + strings.Repeat("İ", leadingLength), "X", strings.Repeat("İ", trailingLength) + "…"}},
	} {
		testutil.AssertEqual(t, c.document, NewMatcher(c.text).BuildExcerpt([]byte(c.document)), c.expected)
	}
}
