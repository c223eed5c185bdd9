package bulkpublish

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/tidings/tidings/internal/testutil/fuzztest"
)

const (
	singleLineEvent = `{"type":"a","data":{"z": 1.10,"s":"é<\u00e9"}}`
	multiLineEvent  = "{\"type\":\"b\",\"data\":{\n  \"n\": 2\n}}"
)

// collectEntries returns the entries of file, with their generated ids.
func collectEntries(file io.Reader) (entries []entry, _ error) {
	for e, err := range readEntries(file) {
		if err != nil {
			return entries, err
		}
		e.ID = Run{ID: "test"}.deriveEventID(e)
		entries = append(entries, e)
	}
	return entries, nil
}

func TestReadEntries_EncodingAndLayoutVariants_ReturnsSameEvents(t *testing.T) {
	canonicalFile := singleLineEvent + "\n" + multiLineEvent + "\n"
	expected, err := collectEntries(strings.NewReader(canonicalFile))
	if err != nil || len(expected) != 2 || string(expected[0].Data) != `{"z": 1.10,"s":"é<\u00e9"}` || string(expected[1].Data) != "{\n  \"n\": 2\n}" {
		t.Fatalf("canonical file: entries=%+v, err=%v", expected, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(canonicalFile)
	for name, file := range map[string]string{
		"byte order mark":    "\uFEFF" + canonicalFile,
		"CRLF":               strings.ReplaceAll(canonicalFile, "\n", "\r\n"),
		"blank lines":        "\n \t\n" + singleLineEvent + "\n\n\n" + multiLineEvent + "\n\n",
		"no final newline":   strings.TrimSpace(canonicalFile),
		"UTF-16":             utf16,
		"one line":           singleLineEvent + " " + multiLineEvent + " ",
		"array":              "[\n  " + singleLineEvent + ",\n  " + multiLineEvent + "\n]\n",
		"one array per line": "[" + singleLineEvent + "]\n[]\n[" + multiLineEvent + "]\n",
	} {
		actual, err := collectEntries(iotest.OneByteReader(strings.NewReader(file)))
		if err != nil || !slices.EqualFunc(actual, expected, func(a, b entry) bool { return reflect.DeepEqual(a.Event, b.Event) }) {
			t.Errorf("%s: entries=%+v, err=%v", name, actual, err)
		}
	}
}

func TestReadEntries_MalformedEvent_ReportsLineNumber(t *testing.T) {
	manyEvents := strings.Repeat(singleLineEvent+"\r\n", 5000)
	for _, testCase := range []struct {
		file          string
		expectedCount int
		expectedError string
	}{
		{singleLineEvent + "\n\nnonsense\n" + singleLineEvent, 1, "line 3: not an event: invalid character"},
		{multiLineEvent + "\n" + `{"type":"a","data":{}` + "\n" + singleLineEvent, 1, "line 4: not an event: invalid character '{' after object value (expecting ',' or '}'), on line 5"},
		{singleLineEvent + "\n" + `{"type":"a","data":{"s":"cut`, 1, "line 2: not an event: unexpected end of JSON input"},
		{singleLineEvent + ",\n" + singleLineEvent, 0, `line 1: not an event: "," follows its closing brace`},
		{singleLineEvent + "\n" + `{"type":"a","data":{"x":{}}} ,"y":1}}`, 1, `line 2: not an event: "," follows`},
		{singleLineEvent + "\n]", 1, "line 2: not an event: invalid character ']'"},
		{singleLineEvent + "\n42", 1, "line 2: not an event: expected an object such as"},
		{"null", 0, "line 1: not an event: expected an object such as"},
		{"\n" + `{"type":"a","payload":{}}`, 0, `line 2: not an event: "payload" is not an event field`},
		{`{"type":"a","id":7,"data":{}}`, 0, "line 1: not an event: id must be a string"},
		{`{"type":"a","occurredAt":"01/02/2027","data":{}}`, 0, "line 1: not an event: occurredAt must be a time"},
		{`{"type":"a","subjects":"x","data":{}}`, 0, "line 1: not an event: subjects must be an array"},
		{`{"type":"a","data":{"n":1,"n":2}}`, 0, "line 1: not an event: duplicate object member name"},
		{singleLineEvent + "\n" + `{"type":"a","data":{"s":"caf` + "\xe9" + `"}}`, 1, "line 2: not an event: invalid UTF-8"},
		{"[" + singleLineEvent + "," + singleLineEvent + ",[]]", 2, "line 1, item 3: not an event: expected an object such as"},
		{"[\n" + singleLineEvent + ",\n" + multiLineEvent + ",\n{oops}]", 2, "line 6, item 3: not an event: invalid character 'o'"},
		{"[\n" + singleLineEvent + "\n", 1, "line 3, item 2: not an event: unexpected end of JSON input"},
		{manyEvents + "{]\n" + manyEvents, 5000, "line 5001: "},
		{manyEvents + `{"kind":1}` + "\n" + manyEvents, 5000, "line 5001: "},
	} {
		validEntries, err := collectEntries(strings.NewReader(testCase.file))
		if len(validEntries) != testCase.expectedCount || !errors.Is(err, ErrMalformed) || !strings.HasPrefix(err.Error(), testCase.expectedError) {
			t.Errorf("%.90q returned %d events and err=%v, expected %d and %s", testCase.file, len(validEntries), err, testCase.expectedCount, testCase.expectedError)
		}
	}
}

type infiniteReader byte

func (e infiniteReader) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestReadEntries_UnboundedLine_ReturnsSizeError(t *testing.T) {
	file := io.MultiReader(strings.NewReader(singleLineEvent+"\n"+`{"type":"`), infiniteReader('a'))
	if _, err := collectEntries(file); fmt.Sprint(err) != "line 2: not an event: size exceeds the limit of 16 MiB" {
		t.Errorf("err=%v, expected a size limit error at line 2", err)
	}
}

func TestReadEntries_ReadFailure_ReturnsReadError(t *testing.T) {
	readErr := errors.New("disk read failed")
	file := io.MultiReader(strings.NewReader(singleLineEvent+"\n"), iotest.ErrReader(readErr))
	if validEntries, err := collectEntries(file); len(validEntries) != 1 || !errors.Is(err, readErr) || errors.Is(err, ErrMalformed) {
		t.Errorf("entryCount=%d, err=%v; expected 1 entry and the read error", len(validEntries), err)
	}
}

func FuzzReadEntries(f *testing.F) {
	seeds := []string{singleLineEvent + "\r\n" + multiLineEvent, "[" + singleLineEvent + ",\n" + multiLineEvent + "]", "\xff\xfe{\x00", "[[", singleLineEvent + " \r}", singleLineEvent + " ", "\n\n}"}
	fuzztest.RunWithMutations(f, 1000, seeds, func(t *testing.T, file string) {
		bufferedEntries, err := collectEntries(strings.NewReader(file))
		if err != nil && !errors.Is(err, ErrMalformed) {
			t.Errorf("err=%v, expected ErrMalformed", err)
		}
		bytewiseEntries, bytewiseErr := collectEntries(iotest.OneByteReader(strings.NewReader(file)))
		if !reflect.DeepEqual(bufferedEntries, bytewiseEntries) || (err == nil) != (bytewiseErr == nil) {
			t.Errorf("buffered read: %+v, %v; bytewise read: %+v, %v", bufferedEntries, err, bytewiseEntries, bytewiseErr)
		}
	})
}
