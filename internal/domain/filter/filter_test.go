package filter

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidings/tidings"
)

func compileJSON(t testing.TB, source string) (*Filter, error) {
	t.Helper()
	var f tidings.Filter
	if err := json.Unmarshal([]byte(source), &f); err != nil {
		t.Fatalf("%.100s: %v", source, err)
	}
	return CompileFilter(f)
}

func mustCompileJSON(t testing.TB, source string) *Filter {
	t.Helper()
	f, err := compileJSON(t, source)
	if err != nil {
		t.Fatalf("%.100s: %v", source, err)
	}
	return f
}

// buildJSONArray returns an array of count copies of item, with each # replaced by the element's index.
func buildJSONArray(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func TestMatch_EachComparison_MatchesExpectedValues(t *testing.T) {
	longDigits := strings.Repeat("9", 500_000)
	for _, test := range []struct {
		comparison            string
		matching, nonMatching []string
	}{
		{`"equal":9007199254740996`, []string{"9007199254740996", "9.007199254740996e15"}, []string{"9007199254740995", `"9007199254740996"`}},
		{`"equal":1`, []string{"1.0", "10e-1", "0.001E+3"}, []string{"1.0000000000000000000001", "-1", "true", "[1]"}},
		{`"equal":0`, []string{"-0", "0.00", "0e" + longDigits}, []string{"1e-" + longDigits, "null", "false"}},
		{`"equal":1e999999999`, []string{"10e999999998"}, []string{"1e999999998", "1e" + longDigits}},
		{`"gt":1e999999999999999`, []string{"2e999999999999999", "1e" + longDigits}, []string{longDigits, "-1e" + longDigits}},
		{`"gt":0,"lt":1e-999999999999999`, []string{"1e-" + longDigits}, []string{"0", "0." + longDigits}},
		{`"gte":-2,"lt":-1`, []string{"-2", "-1.5"}, []string{"-1", "-10", "1.5", `"-1.5"`}},
		{`"gte":"2026-01","lte":"2026-02"`, []string{`"2026-01-31"`, `"2026-02"`}, []string{`"2026-02-01"`, "2026", "{}"}},
		{`"equal":"é😀/"`, []string{`"\u00e9\ud83d\ude00\/"`}, []string{`"É😀/"`}},
		{`"equal":null`, []string{"null"}, []string{`""`, "0", "false"}},
		{`"in":[false,"a",2]`, []string{"false", `"a"`, "2.0"}, []string{"true", `"2"`, "null"}},
		{`"prefix":"1\u0032"`, []string{`"12"`, `"\u00312x"`}, []string{`"1"`, "123"}},
		{`"exists":true`, []string{"null", "{}", "[]"}, nil},
		{`"exists":false`, nil, []string{"null", "{}"}},
	} {
		f := mustCompileJSON(t, `{"path":"v",`+test.comparison+`}`)
		for expected, values := range map[bool][]string{true: test.matching, false: test.nonMatching} {
			for _, value := range values {
				if actual := f.MatchData([]byte(`{"v": ` + value + ` }`)); actual != expected {
					t.Errorf("%s on %.40s: matched = %v, expected %v", test.comparison, value, actual, expected)
				}
			}
		}
		if actual, expected := f.MatchData([]byte(`{}`)), test.comparison == `"exists":false`; actual != expected {
			t.Errorf("%s on an absent path: matched = %v, expected %v", test.comparison, actual, expected)
		}
	}
}

func TestMatch_SpecialCharactersInPath_AreLiteral(t *testing.T) {
	data := []byte(`{"a.b":1,"a":{"b":2,"0":3},"list":[[0,4]],"*":5,"@this":6,"\\":7,"\u00e9":8,"a|b":9}`)
	for i, path := range []string{`a\.b`, `a.b`, `a.0`, `list.0.1`, `*`, `@this`, `\\`, `é`, `a|b`} {
		if !mustCompileJSON(t, fmt.Sprintf(`{"path":%q,"equal":%d}`, path, i+1)).MatchData(data) {
			t.Errorf("path %s does not resolve to the value %d", path, i+1)
		}
	}
	for _, path := range []string{`list.#`, `list.00`, `list.-1`, `list.1`, `l*`, `?`, `A`, `a.b.c`} {
		if mustCompileJSON(t, fmt.Sprintf(`{"path":%q,"exists":true}`, path)).MatchData(data) {
			t.Errorf("path %s resolves to a value, expected it to be absent", path)
		}
	}
}

func TestMatch_MalformedJSON_ReturnsFalse(t *testing.T) {
	f := mustCompileJSON(t, `{"path":"a.1","exists":false}`)
	for _, data := range []string{``, `{`, `{"b"`, `{"a":[1,`, `{"a":[1}`, `{"b":` + strings.Repeat("[", 1<<20)} {
		if f.MatchData([]byte(data)) {
			t.Errorf("malformed data %.20q matches, expected no match", data)
		}
	}
}

func TestCompile_InvalidFilter_ReportsField(t *testing.T) {
	const leaf = `{"path":"a","equal":#}`
	for source, field := range map[string]string{
		`{}`:                                    "",
		`{"all":[]}`:                            ".all",
		`{"any":[{}]}`:                          ".any[0]",
		`{"not":{"equal":1}}`:                   ".not.path",
		`{"path":"a"}`:                          "",
		`{"path":"a","equal":1,"not":{}}`:       "",
		`{"path":"a..b","equal":1}`:             ".path",
		`{"path":"a.","equal":1}`:               ".path",
		`{"path":"a\\","equal":1}`:              ".path",
		`{"path":"a\\b","equal":1}`:             ".path",
		`{"path":"a","equal":{}}`:               ".equal",
		`{"path":"a","in":[]}`:                  ".in",
		`{"path":"a","in":[1,[]]}`:              ".in[1]",
		`{"path":"a","in":[1],"equal":1}`:       ".in",
		`{"path":"a","gt":1,"gte":1}`:           ".gte",
		`{"path":"a","lte":null}`:               ".lte",
		`{"path":"a","gt":1,"lte":1.0}`:         "",
		`{"path":"a","gt":1,"lt":"z"}`:          "",
		`{"path":"a","equal":1,"gt":1}`:         "",
		`{"path":"a","prefix":"b","gt":1}`:      "",
		`{"path":"a","prefix":"b","gte":"c"}`:   "",
		`{"path":"a","prefix":"b","lt":"b"}`:    "",
		`{"path":"a","prefix":""}`:              ".prefix",
		`{"path":"a","exists":false,"gt":1}`:    ".exists",
		`{"path":"a","gt":1e99999999999999999}`: ".gt",

		`{"all":[{"path":"a","gt":1},{"path":"a","gt":true}]}`:                     ".all[1].gt",
		`{"any":` + buildJSONArray(MaxNodes, leaf) + `}`:                           ".any[63]",
		`{"path":"a","in":` + buildJSONArray(MaxListLength+1, "#") + `}`:           ".in",
		`{"path":"a","equal":"` + strings.Repeat("x", MaxBytes) + `"}`:             "",
		`{"path":"a` + strings.Repeat(".a", MaxPathSegments) + `","equal":1}`:      ".path",
		strings.Repeat(`{"not":`, MaxDepth) + `{}` + strings.Repeat("}", MaxDepth): strings.Repeat(".not", MaxDepth),
	} {
		_, err := compileJSON(t, source)
		if actual, ok := errors.AsType[*ValidationError](err); !ok || actual.Field != "filter"+field {
			t.Errorf("%.80s: error = %v, expected an error for the field filter%s", source, err, field)
		}
	}
	if _, err := CompileFilter(tidings.Filter{Path: "a", Equal: json.RawMessage("1x")}); err == nil {
		t.Error("Compile accepted an operand that is not JSON, expected an error")
	}
}

func TestCompile_FilterAtLimit_MatchesCorrectly(t *testing.T) {
	for _, source := range []string{
		`{"any":` + buildJSONArray(MaxNodes-1, `{"path":"a","equal":#}`) + `}`,
		`{"path":"a","in":` + buildJSONArray(MaxListLength, "#") + `}`,
		strings.Repeat(`{"all":[`, MaxDepth-1) + `{"path":"a","equal":62}` + strings.Repeat("]}", MaxDepth-1),
	} {
		if f := mustCompileJSON(t, source); !f.MatchData([]byte(`{"a":62}`)) || f.MatchData([]byte(`{"a":-1}`)) {
			t.Errorf("%.80s: expected a match for a=62 and none for a=-1", source)
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, test := range []struct{ name, filter, data string }{
		{"1KiB", `{"all":[{"path":"currency","in":["EUR","USD"]},{"path":"total","gte":100}]}`,
			`{"items":` + buildJSONArray(30, `{"sku":"item-#","quantity":1}`) + `,"currency":"EUR","total":250}`},
		{"1MiB of elements, 63 paths", `{"any":` + buildJSONArray(MaxNodes-1, `{"path":"a.x#","equal":1}`) + `}`, `{"a":` + buildJSONArray(1<<19, "0") + `}`},
		{"1MiB number, 63 comparisons", `{"any":` + buildJSONArray(MaxNodes-1, `{"path":"a","equal":#}`) + `}`, `{"a":1.` + strings.Repeat("1", 1<<20) + `}`},
	} {
		b.Run(test.name, func(b *testing.B) {
			f, data := mustCompileJSON(b, test.filter), []byte(test.data)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				f.MatchData(data)
			}
		})
	}
}

func BenchmarkMatch_HundredFilters(b *testing.B) {
	var filters []*Filter
	for i := range 100 {
		filters = append(filters, mustCompileJSON(b, fmt.Sprintf(`{"path":"last%d","equal":1}`, i)))
	}
	data := []byte(`{"a":` + buildJSONArray(1<<19, "0") + `,"last7":1}`)
	b.Run("individually", func(b *testing.B) {
		for b.Loop() {
			for _, f := range filters {
				f.MatchData(data)
			}
		}
	})
	b.Run("as a group", func(b *testing.B) {
		for group := NewGroup(filters); b.Loop(); {
			group.MatchFilters(data)
		}
	})
}
