package domain

import (
	"maps"
	"testing"
)

func TestParseCustomHeaders_BlankLinesAndPadding_AreIgnored(t *testing.T) {
	actual, err := ParseCustomHeaders("\uFEFFX-Team: a: b\r\n\r\n x-key :c\nX-Empty:")
	expected := map[string]string{"X-Team": "a: b", "x-key": "c", "X-Empty": ""}
	if err != nil || !maps.Equal(actual, expected) {
		t.Errorf("headers=%q err=%v, expected %q", actual, err, expected)
	}
}

func TestParseCustomHeaders_InvalidLine_ReportsLineNumber(t *testing.T) {
	for text, expected := range map[string]string{
		"\nA: b\nsecret": `line 3: expected a header, such as "Name: value"`,
		"a b: secret":    `line 1: expected a header, such as "Name: value"`,
		"A: b\na: c":     "line 2: a is given twice",
	} {
		if _, err := ParseCustomHeaders(text); err == nil || err.Error() != expected {
			t.Errorf("text=%q: err=%v, expected %s", text, err, expected)
		}
	}
}
