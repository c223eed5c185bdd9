package domain

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/tidings/tidings"
)

var statusByCode = map[tidings.Code]int{
	tidings.CodeInvalid:            http.StatusUnprocessableEntity,
	tidings.CodeMalformed:          http.StatusUnprocessableEntity,
	tidings.CodeUnknownField:       http.StatusUnprocessableEntity,
	tidings.CodeUnsafeURL:          http.StatusUnprocessableEntity,
	tidings.CodeSchemaViolation:    http.StatusUnprocessableEntity,
	tidings.CodeLimitReached:       http.StatusUnprocessableEntity,
	tidings.CodeKeyReused:          http.StatusUnprocessableEntity,
	tidings.CodeInvalidCursor:      http.StatusUnprocessableEntity,
	tidings.CodeTooLarge:           http.StatusRequestEntityTooLarge,
	tidings.CodeUnauthorized:       http.StatusUnauthorized,
	tidings.CodeForbidden:          http.StatusForbidden,
	tidings.CodeNotFound:           http.StatusNotFound,
	tidings.CodeMethodNotAllowed:   http.StatusMethodNotAllowed,
	tidings.CodeConflict:           http.StatusConflict,
	tidings.CodeSecretSuperseded:   http.StatusConflict,
	tidings.CodePreconditionFailed: http.StatusPreconditionFailed,
	tidings.CodeCursorExpired:      http.StatusGone,
	tidings.CodeRateLimited:        http.StatusTooManyRequests,
	tidings.CodeUnavailable:        http.StatusServiceUnavailable,
	tidings.CodeInternal:           http.StatusInternalServerError,
}

// ListCodes returns every problem code, sorted.
func ListCodes() []tidings.Code { return slices.Sorted(maps.Keys(statusByCode)) }

// NewProblem returns an error that is shown to the caller.
func NewProblem(code tidings.Code, format string, args ...any) *tidings.Problem {
	status := statusByCode[code]
	return &tidings.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// NewFieldProblem returns a problem about one input field. Its detail starts with the field's name.
func NewFieldProblem(code tidings.Code, field, format string, args ...any) *tidings.Problem {
	problem := NewProblem(code, "%s: %s", field, fmt.Sprintf(format, args...))
	problem.Field = field
	return problem
}

// NewValidationError returns the problem for an invalid field.
func NewValidationError(field, format string, args ...any) error {
	return NewFieldProblem(tidings.CodeInvalid, field, format, args...)
}

// NewNotFoundError returns the problem for a resource that does not exist, or belongs to another tenant.
func NewNotFoundError(resource string) error {
	return NewProblem(tidings.CodeNotFound, "no such %s", resource)
}
