package svix

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
)

// forbiddenCode has a space, as in Svix's server.
const forbiddenCode = "insufficient access"

// An apiError is an error response. With status 422 its detail is a list of one validationItem.
type apiError struct {
	status        int
	code, message string
	location      []string
}

func (e *apiError) Error() string { return e.message }

type errorBody[Detail any] struct {
	Code   string `json:"code"`
	Detail Detail `json:"detail"`
}

type validationItem struct {
	Location []string `json:"loc"`
	Message  string   `json:"msg"`
	Type     string   `json:"type"`
}

func newAPIError(status int, code, message string) *apiError {
	return &apiError{status: status, code: code, message: message}
}

// newFieldError returns a 422 for the field at location, such as body.application.uid.
func newFieldError(location, format string, args ...any) *apiError {
	return &apiError{status: http.StatusUnprocessableEntity, code: "value_error", message: fmt.Sprintf(format, args...), location: splitLocation(location)}
}

// splitLocation converts body.channels[1] to body, channels and [1].
func splitLocation(location string) []string {
	return strings.Split(strings.ReplaceAll(location, "[", ".["), ".")
}

func writeError(w http.ResponseWriter, e *apiError) {
	var body any = errorBody[string]{e.code, e.message}
	switch e.status {
	case http.StatusUnprocessableEntity:
		body = errorBody[[]validationItem]{"validation", []validationItem{{e.location, e.message, e.code}}}
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = httpapi.WriteJSON(w, e.status, "application/json", body) // encoding strings cannot fail
}

func (a *adapter) writeRouteError(w http.ResponseWriter, route *httpapi.Route, err error) {
	responseErr, isConverted := errors.AsType[*apiError](err)
	rejectionCode := tidings.CodeInvalid
	if !isConverted {
		problem := a.Service.ConvertToProblem(err)
		responseErr, rejectionCode = convertProblem(route, problem), problem.Code
	}
	writeError(w, responseErr)
	if route.IsPublishRoute() {
		a.Metrics.AddRejectedPublish(rejectionCode)
	}
}

var codesByStatus = map[int]string{
	http.StatusUnauthorized:          "authentication_failed",
	http.StatusForbidden:             forbiddenCode,
	http.StatusNotFound:              "not_found",
	http.StatusConflict:              "conflict",
	http.StatusRequestEntityTooLarge: "payload_too_large",
	http.StatusTooManyRequests:       "rate_limit",
	http.StatusServiceUnavailable:    "service_unavailable",
}

// svixFieldsByNativeField renames the fields in the service's errors.
var svixFieldsByNativeField = map[string]string{
	"alias": "uid", "displayName": "name", "rateLimit": "throttleRate", "signingSecret": "secret", "id": "eventId", "type": "eventType",
	"data": "payload", "schema": "schemas", "example": "schemas", "otherSchemas": "schemas", "group": "groupName",
	"label": "sessionId", "labels": "sessionIds", "destination": "endpoint",
}

var resourceNameReplacer = strings.NewReplacer("tenant", "application", "destination", "endpoint", "event type", "event type", "event", "message", "alias", "uid")

func convertProblem(route *httpapi.Route, problem *tidings.Problem) *apiError {
	field, message := problem.Field, strings.TrimPrefix(problem.Detail, problem.Field+": ")
	isDecodingError := problem.Code == tidings.CodeUnknownField || problem.Code == tidings.CodeMalformed
	if !isDecodingError {
		field = renameField(route, field)
	}
	switch {
	case isQueryError(route, problem):
		return newAPIError(http.StatusBadRequest, "generic_error", problem.Detail)
	case problem.Status == http.StatusUnprocessableEntity:
		fieldErr := newFieldError(strings.TrimSuffix("body."+strings.TrimPrefix(field, "body"), "."), "%s", message)
		if problem.Code == tidings.CodeMalformed {
			fieldErr.code = "value_error.jsondecode"
		}
		return fieldErr
	case problem.Status == http.StatusNotFound || problem.Status == http.StatusConflict:
		message = resourceNameReplacer.Replace(message)
	}
	if field != "" {
		message = field + ": " + message
	}
	return newAPIError(problem.Status, cmp.Or(codesByStatus[problem.Status], "server_error"), message)
}

// renameField converts the first segment of a native field path, unless the route's body has a field with that name.
func renameField(route *httpapi.Route, field string) string {
	name, _, _ := strings.Cut(field, ".")
	svixName, isRenamed := svixFieldsByNativeField[name]
	switch {
	case !isRenamed || hasField(route.BodyType, name):
		return field
	case svixName == "secret" && hasField(route.BodyType, "key"):
		return "key"
	}
	return svixName + field[len(name):]
}

// isQueryError reports whether problem comes from decoding the query string, for which Svix responds 400.
func isQueryError(route *httpapi.Route, problem *tidings.Problem) bool {
	return problem.Status == http.StatusUnprocessableEntity && (route.BodyType == nil || problem.Field == "query" || hasField(route.QueryType, problem.Field))
}

func hasField(structType reflect.Type, name string) bool {
	return structType != nil && slices.ContainsFunc(httpapi.ListQueryFields(structType), func(field reflect.StructField) bool {
		return httpapi.GetJSONName(field) == name
	})
}
