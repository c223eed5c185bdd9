package filter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidings/tidings"
)

func TestMatch_RandomFilters_AgreesWithReferenceModel(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	outcomeCounts := map[bool]int{}
	for range 3000 {
		source := g.generateFilter(3)
		f, err := CompileFilter(source)
		if err != nil {
			continue
		}
		for range 10 {
			text := g.generateObject(2)
			data := []byte(text)
			actual := f.MatchData(data)
			if expected := evaluateReferenceModel(source, decodeJSON(data)); actual != expected || string(data) != text {
				filterJSON, _ := json.Marshal(source)
				t.Fatalf("%s on %s: matched = %v, expected %v; data after the call = %s", filterJSON, text, actual, expected, data)
			}
			outcomeCounts[actual]++
		}
	}
	if outcomeCounts[true] < 3000 || outcomeCounts[false] < 3000 {
		t.Errorf("outcome counts = %v, expected at least 3000 of each", outcomeCounts)
	}
}

func TestGroupMatch_RandomFilters_AgreesWithReferenceModel(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(5, 6))}
	for range 300 {
		sources, filters := make([]tidings.Filter, 1+g.IntN(80)), []*Filter{}
		for i := range sources {
			sources[i] = g.generateFilter(2)
			f, _ := CompileFilter(sources[i]) // an invalid filter compiles to nil, which matches all data
			filters = append(filters, f)
		}
		group := NewGroup(filters)
		for range 5 {
			data := []byte(g.generateObject(2))
			for i, actual := range group.MatchFilters(data) {
				if expected := filters[i] == nil || evaluateReferenceModel(sources[i], decodeJSON(data)); actual != expected {
					filterJSON, _ := json.Marshal(sources[i])
					t.Fatalf("%s, among %d filters, on %s: matched = %v, expected %v", filterJSON, len(filters), data, actual, expected)
				}
			}
		}
	}
}

func TestCompareNumbers_RandomNumbers_AgreesWithBigRat(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 20_000 {
		a, b := g.generateNumber(), g.generateNumber()
		expected, _ := compareReferenceValues(json.Number(a), json.Number(b))
		if actual := compareNumbers(parseNumber([]byte(a)), parseNumber([]byte(b))); actual != expected {
			t.Fatalf("compareNumbers(%s, %s) = %d, expected %d", a, b, actual, expected)
		}
	}
}

// evaluateReferenceModel implements the documented semantics of a filter on fully decoded data.
func evaluateReferenceModel(f tidings.Filter, data any) bool {
	switch {
	case f.All != nil:
		return !slices.ContainsFunc(f.All, func(f tidings.Filter) bool { return !evaluateReferenceModel(f, data) })
	case f.Any != nil:
		return slices.ContainsFunc(f.Any, func(f tidings.Filter) bool { return evaluateReferenceModel(f, data) })
	case f.Not != nil:
		return !evaluateReferenceModel(*f.Not, data)
	}
	v, found := lookupPath(data, f.Path)
	if f.Exists != nil && !*f.Exists {
		return !found
	}
	hasOrder := func(raw json.RawMessage, expectedOrders ...int) bool {
		if raw == nil {
			return true
		}
		actual, ok := compareReferenceValues(v, decodeJSON(raw))
		return ok && slices.Contains(expectedOrders, actual)
	}
	text, isString := v.(string)
	return found && hasOrder(f.Equal, 0) && hasOrder(f.GT, 1) && hasOrder(f.GTE, 0, 1) && hasOrder(f.LT, -1) && hasOrder(f.LTE, -1, 0) &&
		(f.In == nil || slices.ContainsFunc(f.In, func(raw json.RawMessage) bool { return hasOrder(raw, 0) })) &&
		(f.Prefix == nil || isString && strings.HasPrefix(text, *f.Prefix))
}

func lookupPath(v any, path string) (any, bool) {
	for name := range strings.SplitSeq(path, ".") {
		members, _ := v.(map[string]any)
		if elements, ok := v.([]any); ok {
			members = map[string]any{}
			for i, element := range elements {
				members[strconv.Itoa(i)] = element
			}
		}
		var found bool
		if v, found = members[name]; !found {
			return nil, false
		}
	}
	return v, true
}

func compareReferenceValues(v, operand any) (result int, ok bool) {
	switch operand := operand.(type) {
	case string:
		text, ok := v.(string)
		return strings.Compare(text, operand), ok
	case json.Number:
		number, ok := v.(json.Number)
		if !ok {
			return 0, false
		}
		a, _ := new(big.Rat).SetString(string(number))
		b, _ := new(big.Rat).SetString(string(operand))
		return a.Cmp(b), true
	default:
		return 0, v == operand
	}
}

func decodeJSON(raw []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// A generator uses a small set of names and values, so that filters often match the data.
type generator struct{ *rand.Rand }

func (g generator) pickRandom(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) generateNumber() string {
	return g.pickRandom("", "-") + g.pickRandom("0", "1", "10", "11", "9007199254740993", "9007199254740992") +
		g.pickRandom("", "", ".0", ".1", ".01", ".10") + g.pickRandom("", "", "e0", "e1", "E-1", "e+02", "e-400")
}

func (g generator) generateScalar() string {
	return g.pickRandom(g.generateNumber(), g.pickRandom("1", "1.0", "2"), g.pickRandom(`""`, `"a"`, `"\u0061"`, `"ab"`, `"é"`, `"1"`), g.pickRandom("true", "false", "null"))
}

func (g generator) generateValue(depth int) string {
	if depth == 0 {
		return g.generateScalar()
	}
	switch g.IntN(4) {
	case 0:
		return g.generateObject(depth - 1)
	case 1:
		return fmt.Sprintf("[%s, %s]", g.generateValue(depth-1), g.generateValue(depth-1))
	default:
		return g.generateScalar()
	}
}

func (g generator) generateObject(depth int) string {
	names := []string{g.pickRandom("a", `\u0061`), "b", "0", "1"}
	var members []string
	for _, i := range g.Perm(len(names))[g.IntN(len(names)+1)/2:] {
		members = append(members, fmt.Sprintf(`"%s" : %s`, names[i], g.generateValue(depth)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g generator) generateFilter(depth int) tidings.Filter {
	if depth > 0 {
		switch g.IntN(6) {
		case 0:
			return tidings.Filter{All: []tidings.Filter{g.generateFilter(depth - 1), g.generateFilter(depth - 1)}}
		case 1:
			return tidings.Filter{Any: []tidings.Filter{g.generateFilter(depth - 1), g.generateFilter(depth - 1), g.generateFilter(depth - 1)}}
		case 2:
			return tidings.Filter{Not: new(g.generateFilter(depth - 1))}
		}
	}
	f := tidings.Filter{Path: g.pickRandom("a", "b") + g.pickRandom("", "", "", ".a", ".0", ".1", ".1.b", ".a.0")}
	for range 1 + g.IntN(3)/2 {
		switch kind := g.IntN(8); kind {
		case 5:
			f.In = []json.RawMessage{[]byte(g.generateScalar()), []byte(g.generateScalar()), []byte(g.generateScalar())}
		case 6:
			f.Prefix = new(g.pickRandom("a", "1"))
		case 7:
			f.Exists = new(g.IntN(2) == 0)
		default:
			*[]*json.RawMessage{&f.Equal, &f.GT, &f.GTE, &f.LT, &f.LTE}[kind] = []byte(g.generateScalar())
		}
	}
	return f
}
