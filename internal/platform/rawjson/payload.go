package rawjson

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"unicode/utf8"

	"github.com/tidings/tidings/internal/platform/timetext"
)

// payloadMemberName is the member of a request that holds a payload.
const payloadMemberName = "data"

// AllowUnpairedSurrogates accepts an escape such as \ud83d, which RFC 8259 permits, and which JSON.stringify writes for a
// string that was truncated inside a surrogate pair. It also accepts invalid UTF-8, which the caller must reject.
var AllowUnpairedSurrogates = jsontext.AllowInvalidUTF8(true)

// IsValid reports whether source is one JSON value in UTF-8 with no duplicate names. It may contain unpaired surrogates.
func IsValid(source []byte) bool {
	return utf8.Valid(source) && jsontext.Value(source).IsValid(AllowUnpairedSurrogates)
}

// IsObjectOrArray reports whether the first byte of source begins an object or an array.
func IsObjectOrArray(source []byte) bool {
	return IsArray(source) || len(source) > 0 && source[0] == '{'
}

// IsArray reports whether the first byte of source begins an array.
func IsArray(source []byte) bool { return len(source) > 0 && source[0] == '[' }

// UnmarshalRequest is timetext.UnmarshalJSON, except that the payload in a member named data may contain unpaired surrogates.
// Any other string may not, because decoding would replace them with U+FFFD.
func UnmarshalRequest(source []byte, target any, options json.Options) error {
	err := timetext.UnmarshalJSON(source, target, options)
	if _, isSyntaxErr := errors.AsType[*jsontext.SyntacticError](err); !isSyntaxErr || !utf8.Valid(source) {
		return err
	}
	if err := validateStringsOutsidePayloads(source); err != nil {
		return err
	}
	return timetext.UnmarshalJSON(source, target, json.JoinOptions(options, AllowUnpairedSurrogates))
}

// validateStringsOutsidePayloads returns an error for the first unpaired surrogate outside a payload. It stops without an
// error at invalid syntax.
func validateStringsOutsidePayloads(source []byte) error {
	s := OpenScanner(source)
	defer s.Close()
	var text []byte
	for {
		if s.PeekKind() != jsontext.KindString {
			if _, err := s.ReadToken(); err != nil {
				return nil
			}
			continue
		}
		quoted, err := s.ReadValue()
		if err != nil {
			return nil
		}
		if text, err = jsontext.AppendUnquote(text[:0], quoted); err != nil {
			return &jsontext.SyntacticError{ByteOffset: s.InputOffset() - int64(len(quoted)), JSONPointer: s.StackPointer(),
				Err: errors.New("unpaired surrogate in string")}
		}
		parentKind, tokenCount := s.StackIndex(s.StackDepth())
		if isName := parentKind == jsontext.KindBeginObject && tokenCount%2 == 1; isName && string(text) == payloadMemberName && s.PeekKind() != jsontext.KindString {
			if s.SkipValue() != nil {
				return nil
			}
		}
	}
}
