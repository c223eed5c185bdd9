package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	schemaURL = "tidings://catalog/schema"
	// The validator uses arbitrary-precision rationals, so 1e999999 would allocate about a megabyte.
	maxNumberDigits = 400
)

var englishPrinter = message.NewPrinter(language.English)

// A Violation is the location and cause of a schema validation failure.
type Violation struct { //nolint:errname // matches the error code schema_violation
	Path    string // relative to the data, such as items[0].sku; "" for the data itself
	Message string

	location []string
}

func (violation *Violation) Error() string {
	if violation.Path == "" {
		return violation.Message
	}
	return violation.Path + ": " + violation.Message
}

// ValidateData checks data against the type's schema, if it has one. A mismatch is a *Violation.
func (t *EventType) ValidateData(data []byte) error {
	if t.loadSchema == nil {
		return nil
	}
	schema, err := t.loadSchema()
	if err != nil {
		return fmt.Errorf("the stored schema of %s %w", t.Name, err)
	}
	return validateAgainstSchema(schema, data)
}

func validateAgainstSchema(schema *jsonschema.Schema, data []byte) error {
	value, violation := decodeJSON(data)
	if violation != nil {
		return violation
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value)); ok {
		return selectViolation(value, failure)
	}
	return nil
}

type rejectingLoader struct{}

func (rejectingLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

func (t *EventType) readSchema(n *node) {
	if t.Schema = readJSONObject(n); t.Schema == nil {
		return
	}
	schema, location, err := compileSchema(t.Schema)
	if err != nil {
		n.FindNearestNode(location).ReportError("the schema of %s %v", t.Name, err)
		return
	}
	t.loadSchema = func() (*jsonschema.Schema, error) { return schema, nil }
}

// compileSchema returns an error whose text completes "the schema", and the location of its cause in source.
func compileSchema(source []byte) (schema *jsonschema.Schema, errorLocation []string, err error) {
	return compileSchemaAs(jsonschema.Draft2020, source)
}

// compileSchemaAs is compileSchema with defaultDraft for a schema that has no $schema.
func compileSchemaAs(defaultDraft *jsonschema.Draft, source []byte) (schema *jsonschema.Schema, errorLocation []string, err error) {
	document, violation := decodeJSON(source)
	if violation != nil {
		return nil, violation.location, fmt.Errorf("cannot be used: %w", violation)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(rejectingLoader{})
	compiler.DefaultDraft(defaultDraft)
	compiler.AssertFormat()
	compiler.RegisterFormat(uriTemplateFormat)
	if err = compiler.AddResource(schemaURL, document); err == nil {
		schema, err = compiler.Compile(schemaURL)
	}
	if schemaError, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = schemaError.Err
	}
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		violation := selectViolation(document, failure)
		return nil, violation.location, fmt.Errorf("is not valid JSON Schema: %w", violation)
	}
	if loadError, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, nil, fmt.Errorf("refers to %.100q, but no file or URL is read: put that schema under $defs",
			strings.TrimPrefix(loadError.URL, strings.TrimSuffix(schemaURL, "schema")))
	}
	if err != nil {
		return nil, nil, errors.New("cannot be used: " + strings.ReplaceAll(err.Error(), schemaURL, ""))
	}
	return schema, nil, nil
}

func decodeJSON(source []byte) (any, *Violation) {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, &Violation{Message: "is not valid JSON"}
	}
	if location, found := findOversizedNumber(value); found {
		slices.Reverse(location)
		return nil, newViolation(value, location, fmt.Sprintf("is a number of more than %d digits, which a schema cannot check", maxNumberDigits))
	}
	return value, nil
}

// findOversizedNumber returns the location of a number that exceeds maxNumberDigits, innermost segment first.
func findOversizedNumber(value any) ([]string, bool) {
	switch value := value.(type) {
	case json.Number:
		if e := strings.IndexAny(string(value), "eE"); e >= 0 {
			exponent, err := strconv.Atoi(string(value[e+1:]))
			return nil, err != nil || exponent > maxNumberDigits || exponent < -maxNumberDigits || e > maxNumberDigits
		}
		return nil, len(value) > maxNumberDigits
	case []any:
		for i, item := range value {
			if location, found := findOversizedNumber(item); found {
				return append(location, strconv.Itoa(i)), true
			}
		}
	case map[string]any:
		for name, member := range value {
			if location, found := findOversizedNumber(member); found {
				return append(location, name), true
			}
		}
	}
	return nil, false
}

// selectViolation selects one cause deterministically, because the validator visits members in unspecified order.
func selectViolation(value any, failure *jsonschema.ValidationError) *Violation {
	for len(failure.Causes) > 0 && isGroupingError(failure.ErrorKind) {
		failure = slices.MinFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	location := slices.Clip(failure.InstanceLocation)
	switch cause := failure.ErrorKind.(type) {
	case *kind.Required:
		return newViolation(value, append(location, cause.Missing[0]), "is required")
	case *kind.AdditionalProperties:
		return newViolation(value, append(location, slices.Min(cause.Properties)), "is not allowed")
	case *kind.AnyOf:
		first := selectViolation(value, failure.Causes[0])
		return newViolation(value, location, "matches none of the anyOf schemas; for the first, "+first.Error())
	default:
		return newViolation(value, location, cause.LocalizedString(englishPrinter))
	}
}

// isGroupingError reports whether an error of this kind only groups its causes, each of which is a violation.
func isGroupingError(failure jsonschema.ErrorKind) bool {
	switch failure.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return true
	default:
		return false
	}
}

// newViolation formats location as a path. It needs value to distinguish an array index from a numeric member name.
func newViolation(value any, location []string, reason string) *Violation {
	var path strings.Builder
	for _, segment := range location {
		if items, ok := value.([]any); ok {
			index, _ := strconv.Atoi(segment) // the segment of an array item is always an integer
			path.WriteString("[" + segment + "]")
			value = items[index]
			continue
		}
		members, _ := value.(map[string]any)
		fmt.Fprintf(&path, ".%.100s", segment)
		value = members[segment]
	}
	return &Violation{Path: strings.TrimPrefix(path.String(), "."), Message: fmt.Sprintf("%.300s", reason), location: location}
}
