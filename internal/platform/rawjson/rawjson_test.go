package rawjson_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/testutil"
)

// memberNames includes two encodings of one name, so that generated objects have duplicates.
var memberNames = []struct{ raw, unescaped string }{
	{`"id"`, "id"}, {`"\u0069d"`, "id"}, {`""`, ""}, {`"a\"b\\"`, `a"b\`}, {`"},{:"`, "},{:"}, {`"é😀"`, "é😀"}, {"\"\xff\"", "\xff"},
}

var scalarValues = []string{
	"null", "true", "false", "-0", "1.10", "1E+400", "9007199254740995", `""`, `"a<b&c,}"`, `"\\"`, `"\u00e9\/\ud800"`, "\"\xfe\"",
	`"` + strings.Repeat("x", 5000) + `"`, // longer than the decoder's default buffer
}

type generator struct{ random *rand.Rand }

func pickItem[T any](g generator, items []T) T { return items[g.random.IntN(len(items))] }

func (g generator) generateWhitespace() string {
	return pickItem(g, []string{"", "", " ", "\n\t", " \r\n "})
}

func (g generator) generateValue(maxDepth int) string {
	switch choice := g.random.IntN(4); {
	case maxDepth == 0 || choice < 2:
		return pickItem(g, scalarValues)
	case choice == 2:
		return "[" + g.generateValue(maxDepth-1) + "," + g.generateWhitespace() + g.generateValue(maxDepth-1) + "]"
	default:
		source, _ := g.generateObject(maxDepth - 1)
		return source
	}
}

// An expectedMember holds the parts of a generated member, and their offsets in the object's source.
type expectedMember struct {
	name, rawName, value, span          string
	nameOffset, valueOffset, spanOffset int
}

func (g generator) generateObject(maxDepth int) (source string, members []expectedMember) {
	source = "{"
	for i := range g.random.IntN(12) {
		if i > 0 {
			source += ","
		}
		name := pickItem(g, memberNames)
		member := expectedMember{rawName: name.raw, name: name.unescaped, value: g.generateValue(maxDepth), spanOffset: len(source)}
		source += g.generateWhitespace()
		member.nameOffset = len(source)
		source += member.rawName + g.generateWhitespace() + ":" + g.generateWhitespace()
		member.valueOffset = len(source)
		source += member.value + g.generateWhitespace()
		member.span = source[member.spanOffset:]
		members = append(members, member)
	}
	return source + "}", members
}

// assertSliceOf checks that actual aliases source at offset, and that appending to it cannot overwrite source.
func assertSliceOf(t *testing.T, label string, actual, source []byte, offset int, expected string) {
	t.Helper()
	if string(actual) != expected {
		t.Fatalf("%s=%.200q, expected %.200q", label, actual, expected)
	}
	if &actual[0] != &source[offset] || cap(actual) != len(actual) {
		t.Fatalf("%s is not a clipped slice of the source at offset=%d: len=%d cap=%d", label, offset, len(actual), cap(actual))
	}
}

func TestParseObject_RandomObjects_MembersAreExactSlicesOfInput(t *testing.T) {
	for seed := range uint64(500) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		text, expectedMembers := g.generateObject(2)
		indent := g.generateWhitespace()
		input := []byte(indent + text + g.generateWhitespace())
		originalInput, source := bytes.Clone(input), input[len(indent):]

		members, err := rawjson.ParseObject(input)
		if err != nil || len(members) != len(expectedMembers) {
			t.Fatalf("seed=%d: member count=%d, err=%v, expected %d members", seed, len(members), err, len(expectedMembers))
		}
		// Reuse of the pooled scanner must not affect earlier results.
		testutil.RequireValue(rawjson.ParseObject([]byte(`{"other":1}`)))(t)
		for i, expected := range expectedMembers {
			label := fmt.Sprintf("seed=%d members[%d].", seed, i)
			testutil.AssertEqual(t, label+"Name", string(members[i].Name), expected.name)
			assertSliceOf(t, label+"RawName", members[i].RawName, source, expected.nameOffset, expected.rawName)
			assertSliceOf(t, label+"Value", members[i].Value, source, expected.valueOffset, expected.value)
			assertSliceOf(t, label+"Span", members[i].Span, source, expected.spanOffset, expected.span)
		}
		if !bytes.Equal(input, originalInput) {
			t.Fatalf("seed=%d: ParseObject modified its input", seed)
		}
	}
}

func TestParseObject_InvalidInput_ReturnsErrNotObject(t *testing.T) {
	sources := []string{"null", "1", `"{}"`, "[]", `[{"a":1}]`, "{]", "{a:1}", "{1:1}", `{"a"}`, `{"a":}`, `{"a":1,}`, `{"a":1 "b":2}`, `{"a":[}`, `{"a":01}`}
	const validSource = `{"a": [1, {"b": "c\""}], "d": null }`
	for length := range len(validSource) {
		sources = append(sources, validSource[:length])
	}
	for _, source := range sources {
		if members, err := rawjson.ParseObject([]byte(source)); !errors.Is(err, rawjson.ErrNotObject) || members != nil {
			t.Errorf("source=%q: members=%q, err=%v, expected ErrNotObject and no members", source, members, err)
		}
	}
}

func TestGetValue_EachPath_ReturnsFirstMatchOrNil(t *testing.T) {
	object := testutil.RequireValue(rawjson.ParseObject([]byte(`{"a": {"b": {"c": 1.10}, "n": null}, "\u0064": 1, "d": 2, "list": [{"x": 1}]}`)))(t)
	for path, expected := range map[string]string{"a.b": `{"c": 1.10}`, "a.b.c": "1.10", "a.n": "null", "d": "1"} {
		testutil.AssertEqual(t, path, string(object.GetValue(strings.Split(path, ".")...)), expected)
	}
	for _, path := range [][]string{nil, {"A"}, {"a", "missing"}, {"a", "n", "x"}, {"d", "x"}, {"list", "x"}} {
		if actual := object.GetValue(path...); actual != nil {
			t.Errorf("path=%q: value=%s, expected nil", path, actual)
		}
	}
}

func TestConvertToText_EachKind_UnescapesOnlyStrings(t *testing.T) {
	for value, expected := range map[string]string{
		``: "", `null`: "", `""`: "", `"null"`: "null", `"a\n\u00e9\/"`: "a\né/", `"\ud800"`: "\ufffd",
		`1.10`: "1.10", `false`: "false", `{ "a": "\n" }`: `{ "a": "\n" }`,
	} {
		testutil.AssertEqual(t, "text of "+value, string(rawjson.ConvertToText([]byte(value))), expected)
	}
}

func TestExceedsDepth_AtAndBelowActualDepth_CountsOnlyNesting(t *testing.T) {
	for source, depth := range map[string]int{
		`{}`: 1, `{"a":"[[[{{{"}`: 1, `[[],[],[],{}]`: 2, `{"a":[],"b":[{"c":[]}]}`: 4,
		strings.Repeat("[", 100) + strings.Repeat("]", 100): 100,
	} {
		testutil.AssertEqual(t, source+" exceeds its depth", rawjson.ExceedsDepth([]byte(source), depth), false)
		testutil.AssertEqual(t, source+" exceeds its depth - 1", rawjson.ExceedsDepth([]byte(source), depth-1), true)
	}
}
