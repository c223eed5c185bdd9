package tidings

import (
	"errors"
	"fmt"
)

// A Problem is an API error response, as defined by RFC 9457.
type Problem struct { //nolint:errname // named as in RFC 9457
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   Code   `json:"code" doc:"A stable identifier of the problem type."`
	Detail string `json:"detail" doc:"A description of the error and its remedy."`
	Field  string `json:"field,omitzero" doc:"The invalid field, such as events[3].type."`
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s (%d %s)", p.Detail, p.Status, p.Code)
}

// A Code identifies the type of a Problem.
type Code string

// The error codes of the API.
const (
	CodeInvalid            Code = "invalid"
	CodeMalformed          Code = "malformed"
	CodeUnknownField       Code = "unknown_field"
	CodeUnsafeURL          Code = "unsafe_url"
	CodeSchemaViolation    Code = "schema_violation"
	CodeLimitReached       Code = "limit_reached"
	CodeTooLarge           Code = "too_large"
	CodeUnauthorized       Code = "unauthorized"
	CodeForbidden          Code = "forbidden"
	CodeNotFound           Code = "not_found"
	CodeMethodNotAllowed   Code = "method_not_allowed"
	CodeConflict           Code = "conflict"
	CodePreconditionFailed Code = "precondition_failed"
	CodeKeyReused          Code = "idempotency_key_reused"
	CodeSecretSuperseded   Code = "secret_superseded"
	CodeInvalidCursor      Code = "invalid_cursor"
	CodeCursorExpired      Code = "cursor_expired"
	CodeRateLimited        Code = "rate_limited"
	CodeUnavailable        Code = "unavailable"
	CodeInternal           Code = "internal"
)

// HasCode reports whether err is, or wraps, a Problem with that code.
func HasCode(err error, code Code) bool {
	problem, ok := errors.AsType[*Problem](err)
	return ok && problem.Code == code
}
