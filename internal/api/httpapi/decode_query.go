package httpapi

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/schema"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/timetext"
)

var queryDecoder = func() *schema.Decoder {
	decoder := schema.NewDecoder()
	decoder.SetAliasTag("json")
	return decoder
}()

// parseQuery rejects a repeated parameter, and a path or value that a database cannot store as text.
func parseQuery(r *http.Request) (url.Values, error) {
	if !domain.IsStorableText(r.URL.Path) {
		return nil, domain.NewValidationError("path", "must be UTF-8 with no NUL")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, domain.NewFieldProblem(tidings.CodeMalformed, "query", "is malformed: percent-encode its values")
	}
	for name, values := range query {
		switch {
		case len(values) > 1:
			return nil, domain.NewValidationError(truncateName(name), "is given twice")
		case !domain.IsStorableText(values[0]):
			return nil, domain.NewValidationError(truncateName(name), "must be UTF-8 with no NUL")
		}
	}
	return query, nil
}

// decodeQuery fills the struct that target points to. It rejects unknown parameters and ignores empty values.
func (r *Request) decodeQuery(target any) error {
	if len(r.Query) == 0 {
		return nil
	}
	typesByName := map[string]reflect.Type{}
	for _, field := range ListQueryFields(reflect.TypeOf(target).Elem()) {
		typesByName[GetJSONName(field)] = field.Type
	}
	for name, values := range r.Query {
		if typesByName[name] == nil {
			acceptedNames := append(slices.Sorted(maps.Keys(typesByName)), r.commonParameters...)
			return domain.NewFieldProblem(tidings.CodeUnknownField, truncateName(name),
				"is not a parameter of this operation, which accepts %s", strings.Join(acceptedNames, ", "))
		}
		values[0] = normalizeQueryValue(values[0], typesByName[name])
		if values[0] == "" {
			r.Query.Del(name)
		}
	}
	err := queryDecoder.Decode(target, r.Query)
	if errorsByName, ok := errors.AsType[schema.MultiError](err); ok {
		name := slices.Min(slices.Collect(maps.Keys(errorsByName)))
		return domain.NewValidationError(name, "must be %s", describeType(typesByName[name]))
	}
	return err
}

// normalizeQueryValue adds the unit to a duration such as wait=30, and converts a time to RFC 3339.
func normalizeQueryValue(value string, fieldType reflect.Type) string {
	if _, err := strconv.ParseFloat(value, 64); err == nil && fieldType == reflect.TypeFor[tidings.Duration]() {
		return value + "s"
	}
	if fieldType == reflect.TypeFor[time.Time]() {
		if parsed, err := timetext.ParseQueryValue(value); err == nil {
			return parsed.Format(time.RFC3339Nano)
		}
	}
	return value
}
