package fixturetest

import (
	"encoding/json" // v1, for UseNumber: integers above 2^53 must be compared exactly
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
)

// AssertContainsJSON checks that actual equals expected, except that its objects may have additional members,
// as later releases add fields. Members named in ignoredNames are not compared, at any depth.
func AssertContainsJSON(t testing.TB, label, actual, expected string, ignoredNames ...string) {
	t.Helper()
	if err := compareJSON("$", decodeJSON(t, actual), decodeJSON(t, expected), ignoredNames); err != nil {
		t.Errorf("%s: %.2000s", label, err)
	}
}

func decodeJSON(t testing.TB, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	testutil.RequireNoError(t, decoder.Decode(&value))
	return value
}

// compareJSON returns an error that describes one difference at or below path.
func compareJSON(path string, actual, expected any, ignoredNames []string) error {
	switch expected := expected.(type) {
	case map[string]any:
		object, isObject := actual.(map[string]any)
		if !isObject {
			return fmt.Errorf("%s=%v, expected an object", path, actual)
		}
		return compareObjects(path, object, expected, ignoredNames)
	case []any:
		array, isArray := actual.([]any)
		if !isArray || len(array) != len(expected) {
			return fmt.Errorf("%s: expected an array of length %d, actual %v", path, len(expected), actual)
		}
		for i := range expected {
			if err := compareJSON(fmt.Sprintf("%s[%d]", path, i), array[i], expected[i], ignoredNames); err != nil {
				return err
			}
		}
	default:
		if actual != expected {
			return fmt.Errorf("%s=%#v, expected %#v", path, actual, expected)
		}
	}
	return nil
}

func compareObjects(path string, actual, expected map[string]any, ignoredNames []string) error {
	for name, expectedValue := range expected {
		if slices.Contains(ignoredNames, name) {
			continue
		}
		actualValue, isPresent := actual[name]
		if !isPresent {
			return fmt.Errorf("%s.%s is missing, expected %v", path, name, expectedValue)
		}
		if err := compareJSON(path+"."+name, actualValue, expectedValue, ignoredNames); err != nil {
			return err
		}
	}
	return nil
}
