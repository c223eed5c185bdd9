package terminal

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestEscapeLine_ControlCharacters_AreEscaped(t *testing.T) {
	for text, expected := range map[string]string{
		"café 😀 <b>":         "café 😀 <b>",
		"\x1b[2Jred":         `\u001b[2Jred`,
		"\u009b2J\x7f\a\b":   `\u009b2J\u007f\u0007\u0008`,
		"\x9b2J":             "\uFFFD2J",
		"one\r\ntwo\tthree":  `one\u000d\ntwo\u0009three`,
		"a\u202egnp.exe\x00": `a\u202egnp.exe\u0000`,
	} {
		if actual := EscapeLine(text); actual != expected {
			t.Errorf("EscapeLine(%q) = %q, expected %q", text, actual, expected)
		}
	}
}

func TestEscapeJSON_ControlCharacters_PreservesValue(t *testing.T) {
	value := []byte("{\r\n\t\"s\": \"\u009b\u202e\\\\\x7f\", \"n\": 1.10}")
	escaped := EscapeJSON(value)
	var before, after any
	if json.Unmarshal(value, &before) != nil || json.Unmarshal([]byte(escaped), &after) != nil || !reflect.DeepEqual(before, after) || EscapeText(escaped) != escaped {
		t.Errorf("EscapeJSON(%q) = %q, expected the same value with no control characters", value, escaped)
	}
	if actual, expected := FormatIndentedJSON(value), "{\n  \"s\": \"\\u009b\\u202e\\\\\\u007f\",\n  \"n\": 1.10\n}"; actual != expected {
		t.Errorf("FormatIndentedJSON = %q, expected %q", actual, expected)
	}
}
