package profile

import (
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

// The keys of a lookup, and what separates a field from its default in ${data.name:-text}.
const (
	lookupValueKey   = "$value"
	lookupMapKey     = "$map"
	lookupDefaultKey = "$default"
	defaultSeparator = ":-"
)

// A lookup translates a value through a map, and replaces one that is null, absent or unmapped with a default.
type lookup struct {
	value        *Template
	resultsByKey map[string]*Template // nil if there is no map
	fallback     *Template            // nil keeps the value
}

func isLookup(n *yamltree.Node) bool {
	return n.GetValue(lookupValueKey) != nil || n.GetValue(lookupMapKey) != nil || n.GetValue(lookupDefaultKey) != nil
}

func (s templateScope) readLookup(n *yamltree.Node) *Template {
	l := &lookup{}
	n.ReadMapping(fieldReaders{
		lookupValueKey: func(n *node) {
			if l.value = s.readTemplate(n); l.value.Shape != ShapeVariable && l.value.Shape != ShapeText {
				n.ReportError(`%s must be a string with a variable, such as "$data.status"`, lookupValueKey)
			}
		},
		lookupDefaultKey: func(n *node) { l.fallback = s.readTemplate(n) },
		lookupMapKey: func(n *node) {
			l.resultsByKey = map[string]*Template{}
			for _, f := range n.ReadFields() {
				l.resultsByKey[f.Name] = s.readTemplate(f.Value)
			}
		},
	})
	if l.value == nil {
		n.ReportError("%s and %s need a %s beside them", lookupMapKey, lookupDefaultKey, lookupValueKey)
	}
	return &Template{Shape: ShapeLookup, lookup: l}
}

func (rc *renderContext) appendLookup(dst []byte, l *lookup) []byte {
	start := len(dst)
	if dst = rc.appendJSON(dst, l.value); rc.isOverLimit(dst) {
		return dst
	}
	value := dst[start:]
	result, isMapped := l.resultsByKey[string(rawjson.ConvertToText(value))]
	if !isMapped && (l.resultsByKey != nil || isAbsent(value)) {
		result = l.fallback
	}
	if result == nil {
		return dst
	}
	rc.discardedSize += len(value)
	return rc.appendJSON(dst[:start], result)
}

func isAbsent(value []byte) bool { return len(value) == 0 || string(value) == "null" }
