package filter

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"

	"github.com/tidings/tidings"
)

// A comparison holds all constraints on the value at one path.
type comparison struct {
	path           []string
	bit            bitSet
	requiresAbsent bool
	allowedValues  *valueSet // nil allows any value
	lower, upper   *bound
	prefix         []byte
}

// A bound is one end of a range.
type bound struct {
	value
	isInclusive bool
}

// containsValue reports whether v is within b, which is a lower bound if direction is +1 and an upper bound if it is -1.
func (b *bound) containsValue(v value, direction int) bool {
	if b == nil {
		return true
	}
	order := compareValues(v, b.value) * direction
	return v.kind == b.kind && (order > 0 || order == 0 && b.isInclusive)
}

func (c *comparison) matchesValue(v value) bool {
	if c.allowedValues != nil && !c.allowedValues.containsValue(v) {
		return false
	}
	if c.prefix != nil && (v.kind != jsontext.KindString || !bytes.HasPrefix(v.text, c.prefix)) {
		return false
	}
	return !c.requiresAbsent && c.lower.containsValue(v, +1) && c.upper.containsValue(v, -1)
}

// isSatisfiable returns false if no value can match c. It detects only the obvious contradictions.
func (c *comparison) isSatisfiable() bool {
	if c.allowedValues != nil {
		return c.allowedValues.hasMatch(c.matchesValue)
	}
	if c.lower != nil && c.upper != nil && (!c.lower.containsValue(c.upper.value, +1) || !c.upper.containsValue(c.lower.value, -1)) {
		return false
	}
	if c.prefix == nil {
		return true
	}
	// The strings with a given prefix form a contiguous range that starts at the prefix itself.
	lowestMatch := value{kind: jsontext.KindString, text: c.prefix}
	return c.upper.containsValue(lowestMatch, -1) &&
		(c.lower.containsValue(lowestMatch, +1) || c.lower.kind == jsontext.KindString && bytes.HasPrefix(c.lower.text, c.prefix))
}

func hasComparison(f tidings.Filter) bool { return f.Exists != nil || hasValueComparison(f) }

func hasValueComparison(f tidings.Filter) bool {
	return f.Equal != nil || f.In != nil || f.GT != nil || f.GTE != nil || f.LT != nil || f.LTE != nil || f.Prefix != nil
}

func newComparison(f tidings.Filter, field string) (*comparison, error) {
	c := &comparison{requiresAbsent: f.Exists != nil && !*f.Exists}
	switch {
	case !hasComparison(f):
		return nil, newFieldError(field, `a path requires a comparison: set "equal", "in", "gt", "gte", "lt", "lte", "prefix" or "exists"`)
	case c.requiresAbsent && hasValueComparison(f):
		return nil, newFieldError(field+".exists", `"exists": false cannot be combined with another comparison: use separate filters under "any"`)
	case f.Prefix != nil && *f.Prefix == "":
		return nil, newFieldError(field+".prefix", `the prefix is empty: set a non-empty prefix, or use "exists"`)
	case f.Prefix != nil:
		c.prefix = []byte(*f.Prefix)
	}
	var err error
	if c.allowedValues, err = parseAllowedValues(f, field); err != nil {
		return nil, err
	}
	if c.lower, err = newBound(f.GT, f.GTE, field, "gt"); err != nil {
		return nil, err
	}
	if c.upper, err = newBound(f.LT, f.LTE, field, "lt"); err != nil {
		return nil, err
	}
	if !c.isSatisfiable() {
		return nil, newFieldError(field, `no value can satisfy all of these comparisons: check their bounds and types, or use separate filters under "any"`)
	}
	return c, nil
}

func parseAllowedValues(f tidings.Filter, field string) (*valueSet, error) {
	switch {
	case f.Equal != nil && f.In != nil:
		return nil, newFieldError(field+".in", `"equal" and "in" are mutually exclusive`)
	case f.Equal != nil:
		v, err := parseOperand(f.Equal, field+".equal")
		return newValueSet([]value{v}), err
	case f.In == nil:
		return nil, nil
	case len(f.In) == 0 || len(f.In) > MaxListLength:
		return nil, newFieldError(field+".in", "must have 1 to %d values", MaxListLength)
	}
	values := make([]value, 0, len(f.In))
	for i, raw := range f.In {
		v, err := parseOperand(raw, fmt.Sprintf("%s.in[%d]", field, i))
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return newValueSet(values), nil
}

// newBound parses the exclusive field called name and the inclusive field called name+"e". It returns nil if neither is set.
func newBound(exclusive, inclusive json.RawMessage, field, name string) (*bound, error) {
	raw, field := exclusive, field+"."+name
	if inclusive != nil {
		raw, field = inclusive, field+"e"
	}
	switch {
	case raw == nil:
		return nil, nil
	case exclusive != nil && inclusive != nil:
		return nil, newFieldError(field, "%q and %q are mutually exclusive", name, name+"e")
	}
	v, err := parseOperand(raw, field)
	if err == nil && v.kind != jsontext.KindNumber && v.kind != jsontext.KindString {
		err = newFieldError(field, "must be a number or a string")
	}
	return &bound{value: v, isInclusive: inclusive != nil}, err
}

func parseOperand(raw json.RawMessage, field string) (value, error) {
	// Cloned, because the parsed value may alias its input.
	text := jsontext.Value(bytes.Clone(bytes.TrimSpace(raw)))
	if kind := text.Kind(); kind == jsontext.KindBeginObject || kind == jsontext.KindBeginArray {
		return value{}, newFieldError(field, "objects and arrays cannot be compared: extend the path to a scalar value")
	}
	if !text.IsValid() {
		return value{}, newFieldError(field, "must be a JSON string, number, boolean or null")
	}
	v := parseValue(text)
	if exponent := v.number.exponent; exponent > maxOperandExponent || exponent < -maxOperandExponent {
		return value{}, newFieldError(field, "the exponent must have at most 15 digits")
	}
	return v, nil
}
