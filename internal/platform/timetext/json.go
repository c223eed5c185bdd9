package timetext

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"time"
)

var timeUnmarshaler = json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, target *time.Time) error {
	if decoder.PeekKind() != jsontext.KindString {
		return errors.ErrUnsupported // selects the default unmarshaler
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*target, err = ParseTime(token.String())
	}
	return err
})

// UnmarshalJSON is json.Unmarshal, except that each time.Time is parsed with ParseTime. A custom unmarshaler adds a lookup
// to every decoded value, so it is used only in a second pass, after the default one has rejected a time.
func UnmarshalJSON(source []byte, target any, options json.Options) error {
	err := json.Unmarshal(source, target, options)
	if semanticErr, ok := errors.AsType[*json.SemanticError](err); !ok || semanticErr.GoType != reflect.TypeFor[time.Time]() {
		return err
	}
	unmarshalers, _ := json.GetOption(options, json.WithUnmarshalers)
	return json.Unmarshal(source, target, options, json.WithUnmarshalers(json.JoinUnmarshalers(unmarshalers, timeUnmarshaler)))
}
