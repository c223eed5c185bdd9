package console

import (
	"slices"

	"github.com/tidings/tidings"
)

// A formField is the data for one labelled control in controls.html.
type formField struct {
	Name, Label, Hint, Value, Error string
	Options                         []selectOption
}

type selectOption struct{ Value, Label string }

func (f *form) BuildField(name, label, hint string) formField {
	return formField{Name: name, Label: label, Hint: hint, Value: f.GetValue(name), Error: f.getFieldError(name)}
}

// BuildSelect returns a field with options. In optionPairs, values and labels alternate.
func (f *form) BuildSelect(name, label, hint string, optionPairs ...string) formField {
	field := f.BuildField(name, label, hint)
	for pair := range slices.Chunk(optionPairs, 2) {
		field.Options = append(field.Options, selectOption{pair[0], pair[1]})
	}
	return field
}

// BuildSelectFromValues returns a field whose options are labelled with their values.
// If emptyLabel is not "", the first option has that label and an empty value.
func (f *form) BuildSelectFromValues(name, label, hint, emptyLabel string, values []string) formField {
	var optionPairs []string
	if emptyLabel != "" {
		optionPairs = []string{"", emptyLabel}
	}
	for _, value := range values {
		optionPairs = append(optionPairs, value, value)
	}
	return f.BuildSelect(name, label, hint, optionPairs...)
}

// BuildReasonSelect returns a field whose options are the reasons for which a delivery can fail.
func (f *form) BuildReasonSelect(label string) formField {
	optionPairs := []string{"", "Any reason"}
	for _, reason := range tidings.Reasons() {
		optionPairs = append(optionPairs, string(reason), formatLabel(reason))
	}
	return f.BuildSelect("reason", label, "", optionPairs...)
}

// FormatTimeValue returns Value in UTC for a datetime-local input, or "" if it is not a time.
func (f formField) FormatTimeValue() string {
	t, err := parseTimeInput(f.Value)
	if err != nil {
		return ""
	}
	return t.UTC().Format(timeInputLayout)
}
