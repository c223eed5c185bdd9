package console

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/invisible"
	"github.com/tidings/tidings/internal/platform/timetext"
)

// A form holds submitted values and the first validation problem. Inputs are named after
// the API's fields, so the Field of a service problem identifies an input without a mapping.
type form struct {
	values  url.Values
	problem *tidings.Problem
	// ConcurrentChanges is set by mergeConcurrentChanges.
	ConcurrentChanges []concurrentChange
}

func newForm(values url.Values) *form { return &form{values: values} }

// passwordInputName is the one input that is not trimmed, because a password can start or end with a space.
const passwordInputName = "auth.password"

// GetValue returns an input's value without the surrounding whitespace and invisible characters that pasted text can have.
func (f *form) GetValue(name string) string {
	if name == passwordInputName {
		return f.values.Get(name)
	}
	text := strings.ReplaceAll(f.values.Get(name), "\r\n", "\n")
	return invisible.TrimText(text)
}

func (f *form) IsSelected(name, value string) bool { return slices.Contains(f.values[name], value) }

// HasValueOrError reports whether any of the named inputs is nonempty or invalid. Templates use it to expand a collapsed section.
func (f *form) HasValueOrError(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return f.GetValue(name) != "" || f.getFieldError(name) != "" })
}

func (f *form) GetProblem() *tidings.Problem { return f.problem }

func (f *form) isChecked(name string) bool { return f.GetValue(name) != "" }

// splitList splits an input's value at commas and whitespace.
func (f *form) splitList(name string) []string {
	return strings.FieldsFunc(f.GetValue(name), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// addFieldError does nothing if the form already has a problem.
func (f *form) addFieldError(name, format string, args ...any) {
	if f.problem == nil {
		f.problem = domain.NewFieldProblem(tidings.CodeInvalid, name, format, args...)
	}
}

// getError returns f.problem, avoiding a non-nil error that holds a nil pointer.
func (f *form) getError() error {
	if f.problem == nil {
		return nil
	}
	return f.problem
}

// parseInput returns the zero value if the input is empty or invalid. An invalid input adds a field error.
func parseInput[T any](f *form, name, expectedFormat string, parseText func(string) (T, error)) T {
	var zero T
	text := f.GetValue(name)
	if text == "" {
		return zero
	}
	value, err := parseText(text)
	if err != nil {
		f.addFieldError(name, "must be %s", expectedFormat)
		return zero
	}
	return value
}

func (f *form) parseInt(name string) int { return parseInput(f, name, "an integer", strconv.Atoi) }

func (f *form) parseFloat(name string) float64 {
	return parseInput(f, name, "a number, such as 10 or 0.5", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func (f *form) parseDuration(name string) tidings.Duration {
	return tidings.Duration(parseInput(f, name, "a number and a unit, such as 30s, 5m or 24h", time.ParseDuration))
}

func (f *form) parseTime(name string) time.Time {
	return parseInput(f, name, "a date and a time", parseTimeInput)
}

// parseTimeRange parses the inputs since and until, either of which can be empty.
func (f *form) parseTimeRange() (since, until time.Time) {
	since, until = f.parseTime("since"), f.parseTime("until")
	if !until.IsZero() && !until.After(since) {
		f.addFieldError("until", "must be later than the start of the range")
	}
	return since, until
}

// timeInputLayout is what a datetime-local input submits without JavaScript; it is read as UTC. times.js submits RFC 3339.
const timeInputLayout = "2006-01-02T15:04"

func parseTimeInput(text string) (time.Time, error) {
	if t, err := time.Parse(timeInputLayout, text); err == nil {
		return t, nil
	}
	return timetext.ParseTime(text)
}

// leadingVerbPattern matches a message whose grammatical subject was the field name, such as "is required".
var leadingVerbPattern = regexp.MustCompile(`^(is|has|must|cannot|belongs) `)

// getFieldError returns the message for the input name, or "" if the problem concerns neither it nor one of its elements.
func (f *form) getFieldError(name string) string {
	if f.problem == nil {
		return ""
	}
	switch suffix, ok := strings.CutPrefix(f.problem.Field, name); {
	case ok && suffix == "":
		return formatSentence(leadingVerbPattern.ReplaceAllString(strings.TrimPrefix(f.problem.Detail, name+": "), "this $0"))
	case ok && (suffix[0] == '.' || suffix[0] == '['):
		return f.problem.Detail
	}
	return ""
}
