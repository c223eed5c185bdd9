package domain

import (
	"slices"
	"strings"
)

// A ChannelSet is distinct channel names, sorted and separated by spaces. Equal sets are equal strings.
type ChannelSet string

// NewChannelSet returns the set of names, which contain no spaces.
func NewChannelSet(names []string) ChannelSet {
	if len(names) == 0 {
		return ""
	}
	return ChannelSet(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " "))
}

// ListNames returns the names in the set, or nil if it is empty.
func (c ChannelSet) ListNames() []string { return slices.Collect(strings.FieldsSeq(string(c))) }

// ContainsAny reports whether the set has one of names.
func (c ChannelSet) ContainsAny(names []string) bool {
	for name := range strings.FieldsSeq(string(c)) {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}
