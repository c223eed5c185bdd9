package yamltree

import (
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidings/tidings"
)

// A Kind is the type of a Node's value.
type Kind string

// Each value is the kind's name in error messages.
const (
	Null   Kind = "null"
	Bool   Kind = "a boolean"
	Number Kind = "a number"
	String Kind = "a string"
	List   Kind = "a list"
	Map    Kind = "a mapping"
)

// A Node is one YAML value. On a value of the wrong kind, its Read methods record an error and return a default.
type Node struct {
	Kind Kind
	Line int

	text         string
	items        []*Node
	fields       []Field
	expandedSize int
	height       int // after alias expansion
	file         *sourceFile
}

// A Field is one entry of a mapping.
type Field struct {
	Name       string
	Key, Value *Node
}

// FieldReaders maps each allowed key of a mapping to the function that reads its value.
type FieldReaders map[string]func(*Node)

func (n *Node) checkKind(expected Kind) bool {
	if n.Kind != expected {
		n.ReportError("expected %s, found %s", expected, n.Kind)
	}
	return n.Kind == expected
}

// ReadFields returns the entries of a mapping in source order. Null has none.
func (n *Node) ReadFields() []Field {
	if n.Kind == Null || !n.checkKind(Map) {
		return nil
	}
	return n.fields
}

// GetValue returns the value of the key name, or nil if n is not a mapping or has no such key.
func (n *Node) GetValue(name string) *Node {
	for _, field := range n.fields {
		if field.Name == name {
			return field.Value
		}
	}
	return nil
}

// FindNearestNode returns the deepest node that exists along path, whose segments are keys and list indexes.
func (n *Node) FindNearestNode(path []string) *Node {
	for _, segment := range path {
		next := n.GetValue(segment)
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(n.items) {
			next = n.items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// ReadMapping passes each value of a mapping to the reader for its key. A key with no reader is an error.
func (n *Node) ReadMapping(readers FieldReaders) {
	for _, field := range n.ReadFields() {
		if read, ok := readers[field.Name]; ok {
			read(field.Value)
		} else {
			field.Key.ReportError("unknown key %.40q: use %s", field.Name, FormatChoices(slices.Sorted(maps.Keys(readers))))
		}
	}
}

// ReadItems returns a list's items.
func (n *Node) ReadItems() []*Node {
	n.checkKind(List)
	return n.items
}

// ReadString returns the source text of a string, number or boolean.
func (n *Node) ReadString() string {
	if n.Kind != Number && n.Kind != Bool {
		n.checkKind(String)
	}
	return n.text
}

// ReadTrimmedString returns a string without surrounding whitespace, or "" for null.
func (n *Node) ReadTrimmedString() string {
	if n.Kind == Null {
		return ""
	}
	return strings.TrimSpace(n.ReadString())
}

// ReadStrings returns a list of scalars.
func (n *Node) ReadStrings() []string {
	var values []string
	for _, item := range n.ReadItems() {
		values = append(values, item.ReadString())
	}
	return values
}

// ReadBool returns a boolean value.
func (n *Node) ReadBool() bool { return n.checkKind(Bool) && n.text == "true" }

// ReadNumber returns a number from minimum to maximum, inclusive.
func (n *Node) ReadNumber(minimum, maximum float64) float64 {
	number, err := strconv.ParseFloat(n.text, 64)
	isInRange := number >= minimum && number <= maximum // false for NaN
	if n.Kind != Number || err != nil || !isInRange {
		n.ReportError("expected a number from %v to %v", minimum, maximum)
		return minimum
	}
	return number
}

// ReadInt returns an integer from minimum to maximum, inclusive.
func (n *Node) ReadInt(minimum, maximum int) int {
	number, err := strconv.Atoi(n.text)
	if n.Kind != Number || err != nil || number < minimum || number > maximum {
		n.ReportError("expected an integer from %d to %d", minimum, maximum)
		return minimum
	}
	return number
}

// ReadDuration returns a duration from minimum to maximum, inclusive.
func (n *Node) ReadDuration(minimum, maximum time.Duration) time.Duration {
	var parsed tidings.Duration
	if err := parsed.UnmarshalText([]byte(n.text)); err != nil {
		n.ReportError("%v", err)
	} else if duration := time.Duration(parsed); duration < minimum || duration > maximum {
		n.ReportError("%s is out of range: use %s to %s", parsed, tidings.Duration(minimum), tidings.Duration(maximum))
	}
	return time.Duration(parsed)
}

// ReadEnum returns n's text, which must be one of choices.
func ReadEnum[T ~string](n *Node, choices ...T) T {
	if !slices.Contains(choices, T(n.text)) {
		n.ReportError("%.40q is not allowed here: use %s", n.text, FormatChoices(choices))
	}
	return T(n.text)
}

// FormatChoices joins choices as "a, b or c".
func FormatChoices[T ~string](choices []T) string {
	var list strings.Builder
	for i, choice := range choices {
		if i > 0 && i == len(choices)-1 {
			list.WriteString(" or ")
		} else if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(string(choice))
	}
	return list.String()
}

// AppendJSON appends n as compact JSON, preserving key order and number literals.
func (n *Node) AppendJSON(dst []byte) []byte {
	switch n.Kind {
	case String:
		return AppendQuoted(dst, n.text)
	case Number:
		if !jsonNumberPattern.MatchString(n.text) {
			n.ReportError("%.40s is not a JSON number: put it in quotes if it is a string", n.text)
			return append(dst, '0')
		}
		return append(dst, n.text...)
	case Bool:
		return append(dst, n.text...)
	case List:
		dst = append(dst, '[')
		for i, item := range n.items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = item.AppendJSON(dst)
		}
		return append(dst, ']')
	case Map:
		dst = append(dst, '{')
		for i, field := range n.fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = field.Value.AppendJSON(append(AppendQuoted(dst, field.Name), ':'))
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

// AppendQuoted appends text as a JSON string with minimal escaping.
func AppendQuoted[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the only error reports that invalid UTF-8 was replaced
	return dst
}
