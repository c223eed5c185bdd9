package rawjson

import (
	"errors"
	"slices"
)

// ErrNotObject means that the input is not a well-formed JSON object.
var ErrNotObject = errors.New("not a JSON object")

// A Member is one name and value of an object.
type Member struct {
	Name    []byte // unescaped
	RawName []byte // quoted, as written
	Value   []byte
	Span    []byte // all bytes between the surrounding separators, whitespace included
}

// An Object is the members of a JSON object, in source order.
type Object []Member

// ParseObject splits a JSON object into its members.
func ParseObject(source []byte) (Object, error) {
	members := make(Object, 0, 8)
	if err := VisitMembers(source, func(m Member) { members = append(members, m) }); err != nil {
		return nil, err
	}
	return members, nil
}

// VisitMembers calls visit for each member of a JSON object, in one pass. Input after the closing brace is not read.
func VisitMembers(source []byte, visit func(Member)) error {
	s := OpenScanner(source)
	defer s.Close()
	if token, err := s.ReadToken(); err != nil || token.Kind() != '{' {
		return ErrNotObject
	}
	spanStart := int(s.InputOffset())
	for s.PeekKind() == '"' {
		name, err := s.readSlice(source)
		if err != nil {
			return ErrNotObject
		}
		value, err := s.readSlice(source)
		if err != nil {
			return ErrNotObject
		}
		spanEnd := int(s.InputOffset())
		for spanEnd < len(source) && source[spanEnd] <= ' ' {
			spanEnd++
		}
		visit(Member{Name: ConvertToText(name), RawName: name, Value: value, Span: source[spanStart:spanEnd:spanEnd]})
		spanStart = spanEnd + 1
	}
	if _, err := s.ReadToken(); err != nil {
		return ErrNotObject
	}
	return nil
}

// readSlice returns the next value as a slice of source, which stays valid after later reads.
func (s *Scanner) readSlice(source []byte) ([]byte, error) {
	value, err := s.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(s.InputOffset())
	return slices.Clip(source[end-len(value) : end]), nil
}

// GetValue returns the value at a path of member names, or nil if the path is empty or absent.
func (o Object) GetValue(path ...string) []byte {
	if len(path) == 0 {
		return nil
	}
	index := slices.IndexFunc(o, func(m Member) bool { return string(m.Name) == path[0] })
	if index < 0 {
		return nil
	}
	if len(path) == 1 {
		return o[index].Value
	}
	nested, _ := ParseObject(o[index].Value) // any other kind of value has no members
	return nested.GetValue(path[1:]...)
}
