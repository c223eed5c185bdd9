package filter

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// A value is a JSON value decoded for comparison. For an object or array, only kind is set.
type value struct {
	kind   jsontext.Kind
	text   []byte
	number number
}

// parseValue decodes raw, which must be valid JSON. The result may alias raw.
func parseValue(raw jsontext.Value) value {
	v := value{kind: raw.Kind()}
	switch v.kind {
	case jsontext.KindString:
		v.text = rawjson.ConvertToText(raw)
	case jsontext.KindNumber:
		v.number = parseNumber(raw)
	}
	return v
}

// compareValues orders by kind first. Its cost is bounded by the shorter value.
func compareValues(a, b value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.kind == jsontext.KindNumber:
		return compareNumbers(a.number, b.number)
	default:
		return bytes.Compare(a.text, b.text)
	}
}

// An exponent in event data saturates at saturatedExponent. That is far above maxOperandExponent, so comparisons remain exact.
const (
	maxOperandExponent = 1e15 + MaxBytes
	saturatedExponent  = 1e17
)

// A number is sign × 0.digits × 10^exponent. digits has no leading or trailing zeros, so the representation is canonical.
type number struct {
	sign     int
	digits   []byte
	exponent int64
}

func parseNumber(raw []byte) number {
	n := number{sign: 1}
	if raw[0] == '-' {
		n.sign, raw = -1, raw[1:]
	}
	if exponentIndex := bytes.IndexAny(raw, "eE"); exponentIndex >= 0 {
		raw, n.exponent = raw[:exponentIndex], parseExponent(raw[exponentIndex+1:])
	}
	digits, fraction, _ := bytes.Cut(raw, []byte("."))
	if len(fraction) > 0 {
		digits = append(slices.Clip(digits), fraction...) // copies, because raw aliases the event data
	}
	digits = bytes.TrimLeft(digits, "0")
	if len(digits) == 0 {
		return number{}
	}
	n.exponent += int64(len(digits) - len(fraction))
	n.digits = bytes.TrimRight(digits, "0")
	return n
}

func parseExponent(raw []byte) int64 {
	var exponent int64
	for _, digit := range bytes.TrimLeft(raw, "+-") {
		exponent = min(exponent*10+int64(digit-'0'), saturatedExponent)
	}
	if raw[0] == '-' {
		return -exponent
	}
	return exponent
}

func compareNumbers(a, b number) int {
	if a.sign != b.sign {
		return cmp.Compare(a.sign, b.sign)
	}
	return a.sign * cmp.Or(cmp.Compare(a.exponent, b.exponent), bytes.Compare(a.digits, b.digits))
}
