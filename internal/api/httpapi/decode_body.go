package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

// maxItemCount is far above the length limit of any list. It stops the decoder early: 16 MiB of {} would decode to 1 GB of events.
const maxItemCount = 10_000

var (
	byteOrderMark  = []byte("\uFEFF")
	strictOptions  = json.RejectUnknownMembers(true)
	lenientOptions = json.RejectUnknownMembers(false)

	itemLimitOptions = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ any) error {
		if _, itemCount := decoder.StackIndex(decoder.StackDepth()); itemCount >= maxItemCount {
			return domain.NewValidationError(formatFieldPath(decoder.StackPointer().Parent()), "has too many items: send fewer per request")
		}
		return errors.ErrUnsupported // selects the default unmarshaler
	}))
)

// A LenientBody is a body type whose unknown fields are ignored, because a third party defines its format and can extend it.
type LenientBody interface{ AllowUnknownFields() }

// DecodeBody decodes a JSON body into target, and returns a problem that names the invalid field. It treats an empty body as an empty object.
func DecodeBody(body []byte, target any) error {
	body = bytes.TrimPrefix(body, byteOrderMark)
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	options := strictOptions
	if _, isLenient := target.(LenientBody); isLenient {
		options = lenientOptions
	}
	if len(body) > maxSettingsBytes {
		options = json.JoinOptions(options, itemLimitOptions)
	}
	if err := rawjson.UnmarshalRequest(body, target, options); err != nil {
		return convertDecodeError(err)
	}
	return nil
}

// convertDecodeError never quotes a value, which may be a secret.
func convertDecodeError(err error) error {
	if problem, ok := errors.AsType[*tidings.Problem](err); ok {
		return problem
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := formatFieldPath(syntaxErr.JSONPointer)
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return domain.NewFieldProblem(tidings.CodeMalformed, field, "is given twice")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return domain.NewFieldProblem(tidings.CodeMalformed, field, "is not valid JSON: unexpected end of input")
		default:
			return domain.NewFieldProblem(tidings.CodeMalformed, field, "is not valid JSON at byte %d: %s", syntaxErr.ByteOffset, syntaxErr.Err)
		}
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := formatFieldPath(semanticErr.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return domain.NewFieldProblem(tidings.CodeUnknownField, field, "is not a field of this operation: check its spelling, or omit it")
	}
	return domain.NewValidationError(field, "must be %s", describeType(semanticErr.GoType))
}

// formatFieldPath converts a JSON pointer such as /events/3/type to events[3].type.
func formatFieldPath(pointer jsontext.Pointer) string {
	const maxPathLength = 200
	var path strings.Builder
	for token := range pointer.Tokens() {
		if path.Len() > maxPathLength {
			break
		}
		if index, err := strconv.ParseUint(token, 10, 32); err == nil {
			fmt.Fprintf(&path, "[%d]", index)
		} else {
			path.WriteString("." + truncateName(token))
		}
	}
	if path.Len() == 0 {
		return "body"
	}
	return strings.TrimPrefix(path.String(), ".")
}

// ApplyNullFields distinguishes null from an absent field, which both decode to nil. For each top-level null in body,
// it sets the field of patch to a pointer to the zero value. Patch must point to a struct whose fields are all pointers.
func ApplyNullFields(body []byte, patch any) {
	var members map[string]jsontext.Value
	_ = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &members) // body was already decoded, so only an empty one fails
	for field, value := range reflect.ValueOf(patch).Elem().Fields() {
		if members[GetJSONName(field)].Kind() == jsontext.KindNull {
			value.Set(reflect.New(field.Type.Elem()))
		}
	}
}
