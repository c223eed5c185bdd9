package yamltree

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
)

// ParseJSON returns the tree of one JSON value. ParseDocument would misread some JSON, such as tabs and escaped surrogate pairs.
// The caller must have bounded the size and depth of source.
func ParseJSON(name string, source []byte) (*Node, error) {
	if !jsontext.Value(source).IsValid() {
		return nil, errors.New("must be valid JSON, with no duplicate name in an object")
	}
	b := jsonTreeBuilder{jsontext.NewDecoder(bytes.NewReader(source)), &sourceFile{name: name}}
	return b.buildNode(), nil
}

type jsonTreeBuilder struct {
	decoder *jsontext.Decoder
	file    *sourceFile
}

// buildNode ignores the decoder's errors, because its input is valid.
func (b jsonTreeBuilder) buildNode() *Node {
	token, _ := b.decoder.ReadToken()
	n := &Node{Kind: Null, Line: 1, file: b.file, text: token.String()}
	switch token.Kind() {
	case '"':
		n.Kind = String
	case '0':
		n.Kind = Number
	case 't', 'f':
		n.Kind = Bool
	case '[':
		for n.Kind = List; b.decoder.PeekKind() != ']'; {
			n.items = append(n.items, b.buildNode())
		}
		_, _ = b.decoder.ReadToken()
	case '{':
		for n.Kind = Map; b.decoder.PeekKind() != '}'; {
			key := b.buildNode()
			n.fields = append(n.fields, Field{Name: key.text, Key: key, Value: b.buildNode()})
		}
		_, _ = b.decoder.ReadToken()
	}
	return n
}
