package service

import (
	"bytes"
	"encoding/json/v2"
	"reflect"
	"strings"

	"github.com/tidings/tidings"
)

// An auditedField is one top-level JSON field of a request or a resource.
type auditedField struct {
	name   string
	value  reflect.Value
	isEnum bool
}

// listJSONFields returns the fields of a struct or of a pointer to one, and none for any other value.
func listJSONFields(object any) (fields []auditedField) {
	value := reflect.Indirect(reflect.ValueOf(object))
	if value.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(value.Type()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, auditedField{name, value.FieldByIndex(field.Index), field.Tag.Get("enum") != ""})
		}
	}
	return fields
}

// findJSONField returns the invalid value if object has no field with name.
func findJSONField(object any, name string) reflect.Value {
	for _, field := range listJSONFields(object) {
		if field.name == name {
			return field.value
		}
	}
	return reflect.Value{}
}

// describeInput returns the names of the fields that input sets, except those whose value previous already had.
// Of their values, it returns only those of enumerations, which cannot hold a secret.
func describeInput(input, previous any) (names []string, detail string) {
	var assignments []string
	for _, field := range listJSONFields(input) {
		if field.value.IsZero() || isUnchanged(field.value, findJSONField(previous, field.name)) {
			continue
		}
		names = append(names, field.name)
		if field.isEnum {
			assignments = append(assignments, field.name+"="+reflect.Indirect(field.value).String())
		}
	}
	return names, strings.Join(assignments, " ")
}

// isUnchanged compares a submitted value with the one that a read returned, in which secrets are masked or omitted.
// So a submitted secret always counts as a change, and a resubmitted mask never does.
func isUnchanged(submitted, previous reflect.Value) bool {
	if !previous.IsValid() {
		return false
	}
	submitted, previous = reflect.Indirect(submitted), reflect.Indirect(previous)
	if submitted.Kind() == reflect.String && submitted.String() == tidings.Masked {
		return true
	}
	if isEmptyValue(submitted) || isEmptyValue(previous) {
		return isEmptyValue(submitted) && isEmptyValue(previous)
	}
	submittedJSON, submittedErr := json.Marshal(submitted.Interface(), json.Deterministic(true))
	previousJSON, previousErr := json.Marshal(previous.Interface(), json.Deterministic(true))
	return submittedErr == nil && previousErr == nil && bytes.Equal(submittedJSON, previousJSON)
}

func isEmptyValue(value reflect.Value) bool {
	if kind := value.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return value.Len() == 0
	}
	return !value.IsValid() || value.IsZero()
}
