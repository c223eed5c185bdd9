package httpapi

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/platform/timetext"
)

// GetJSONName returns the name of field in a JSON body or a query string.
func GetJSONName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// ListQueryFields returns the fields of queryType that are parameters, including those of embedded structs.
func ListQueryFields(queryType reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(queryType), func(field reflect.StructField) bool { return field.Anonymous })
}

// truncateName limits the length of a client-supplied name in an error message.
func truncateName(name string) string { return fmt.Sprintf("%.64s", name) }

// describeType returns the expected form of a value of type t, for a validation error.
func describeType(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describeType(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return timetext.Description
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "a duration such as 30s, 5m or 24h"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Int:
		return "an integer"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
