package sink

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/invisible"
)

const maxFieldBytes = 8 << 10

// A Field describes one entry of a destination's config. It drives validation, masking, the console's form and the CLI's flags.
// Fields of different kinds that have the same Name must agree on IsSecret, because they share a flag.
type Field struct {
	Name, Label, Help string
	IsRequired        bool
	// IsSecret fields are masked in responses and in a broker's errors.
	IsSecret    bool
	IsMultiline bool
	// KeepsWhitespace is set if the value can start or end with a space.
	KeepsWhitespace bool
	// IsPerMessage is set if destinations that differ only in this field can share a client.
	IsPerMessage bool
	// Choices, if not empty, are the valid values, in lowercase.
	Choices []string
}

// The fields that several kinds have.
var (
	UsernameField = Field{Name: "username", Label: "User name"}
	PasswordField = Field{Name: "password", Label: "Password", IsSecret: true, KeepsWhitespace: true}
)

// NewFieldError returns the error for an invalid entry of config. The message must not quote a secret.
func NewFieldError(name, format string, args ...any) error {
	return &egress.FieldError{Field: fmt.Sprintf("config.%.64s", name), Message: fmt.Sprintf(format, args...)}
}

// GetField returns the field with name, and reports whether there is one.
func (d Descriptor) GetField(name string) (Field, bool) {
	index := slices.IndexFunc(d.Fields, func(field Field) bool { return field.Name == name })
	if index < 0 {
		return Field{}, false
	}
	return d.Fields[index], true
}

// IsFieldSecret treats a field that the kind does not have as a secret.
func (d Descriptor) IsFieldSecret(name string) bool {
	field, isKnown := d.GetField(name)
	return field.IsSecret || !isKnown
}

// NormalizeFields validates values, and returns them trimmed and without the empty ones. It returns nil if none remain.
func (d Descriptor) NormalizeFields(values map[string]string) (normalized map[string]string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, isKnown := d.GetField(name)
		if !isKnown {
			return nil, d.newUnknownFieldError(name)
		}
		value, err := field.normalizeValue(values[name])
		if err != nil {
			return nil, err
		}
		if value == "" {
			continue
		}
		if normalized == nil {
			normalized = map[string]string{}
		}
		normalized[name] = value
	}
	for _, field := range d.Fields {
		if field.IsRequired && normalized[field.Name] == "" {
			return nil, NewFieldError(field.Name, "is required for the kind %s", d.Kind)
		}
	}
	return normalized, nil
}

func (d Descriptor) newUnknownFieldError(name string) error {
	if len(d.Fields) == 0 {
		return NewFieldError(name, "the kind %s has no config: remove it", d.Kind)
	}
	names := make([]string, len(d.Fields))
	for i, field := range d.Fields {
		names[i] = field.Name
	}
	return NewFieldError(name, "is not a field of the kind %s, which has %s", d.Kind, strings.Join(names, ", "))
}

func (f Field) normalizeValue(value string) (string, error) {
	if len(value) > maxFieldBytes {
		return "", NewFieldError(f.Name, "the value is too long: the limit is %d bytes", maxFieldBytes)
	}
	if !f.KeepsWhitespace {
		value = strings.ReplaceAll(invisible.TrimText(value), "\r\n", "\n")
	}
	if err := invisible.CheckText(value); err != nil {
		return "", NewFieldError(f.Name, "%s", err)
	}
	if strings.ContainsFunc(value, func(c rune) bool { return unicode.IsControl(c) && (c != '\n' || !f.IsMultiline) }) {
		return "", NewFieldError(f.Name, "the value contains a line break or another control character: remove it")
	}
	if len(f.Choices) > 0 && value != "" {
		value = strings.ToLower(value)
		if !slices.Contains(f.Choices, value) {
			return "", NewFieldError(f.Name, "must be one of %s", strings.Join(f.Choices, ", "))
		}
	}
	return value, nil
}

// MaskFields returns a copy of values with tidings.Masked instead of each secret.
func (d Descriptor) MaskFields(values map[string]string) map[string]string {
	masked := maps.Clone(values)
	for name := range masked {
		if d.IsFieldSecret(name) {
			masked[name] = tidings.Masked
		}
	}
	return masked
}

// RequireFieldPair returns an error if fields has only one of the two names.
func RequireFieldPair(fields map[string]string, first, second string) error {
	switch hasFirst, hasSecond := fields[first] != "", fields[second] != ""; {
	case hasFirst && !hasSecond:
		return NewFieldError(second, "is required together with %s", first)
	case hasSecond && !hasFirst:
		return NewFieldError(first, "is required together with %s", second)
	default:
		return nil
	}
}
