package filter

import (
	"encoding/json/jsontext"
	"slices"
	"sort"
)

// A valueSet is a sorted set of scalar values. It needs 16 bytes for each besides its text, and the collector need not scan them.
type valueSet struct {
	entries []valueEntry
	texts   []byte // the strings and the digits of the numbers, concatenated
}

type valueEntry struct {
	exponent int64
	textEnd  uint32
	kind     jsontext.Kind
	sign     int8
}

// newValueSet reorders values.
func newValueSet(values []value) *valueSet {
	slices.SortFunc(values, compareValues)
	values = slices.CompactFunc(values, func(a, b value) bool { return compareValues(a, b) == 0 })
	s := &valueSet{entries: make([]valueEntry, len(values))}
	for i, v := range values {
		s.texts = append(append(s.texts, v.text...), v.number.digits...)
		s.entries[i] = valueEntry{exponent: v.number.exponent, textEnd: uint32(len(s.texts)), kind: v.kind, sign: int8(v.number.sign)}
	}
	return s
}

func (s *valueSet) getValue(index int) value {
	entry, textStart := s.entries[index], uint32(0)
	if index > 0 {
		textStart = s.entries[index-1].textEnd
	}
	text := s.texts[textStart:entry.textEnd]
	if entry.kind == jsontext.KindNumber {
		return value{kind: entry.kind, number: number{sign: int(entry.sign), digits: text, exponent: entry.exponent}}
	}
	return value{kind: entry.kind, text: text}
}

func (s *valueSet) containsValue(v value) bool {
	_, isFound := sort.Find(len(s.entries), func(index int) int { return compareValues(v, s.getValue(index)) })
	return isFound
}

// hasMatch reports whether isMatch accepts any value of the set.
func (s *valueSet) hasMatch(isMatch func(value) bool) bool {
	for index := range s.entries {
		if isMatch(s.getValue(index)) {
			return true
		}
	}
	return false
}
