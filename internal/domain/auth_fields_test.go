package domain

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidings/tidings"
)

func TestAuthFields_EveryStringField_IsListedUnderItsJSONName(t *testing.T) {
	var auth tidings.Auth
	for _, field := range AuthFields {
		*field.GetPointer(&auth) = field.Name
	}
	for field, value := range reflect.ValueOf(auth).Fields() {
		expected, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Type == reflect.TypeFor[string]() && value.String() != expected {
			t.Errorf("AuthFields lists Auth.%s as %q, expected %q", field.Name, value.String(), expected)
		}
	}
}
