package api

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/auth"
)

// single is the response envelope for one resource. Schema names in the OpenAPI document, such as SingleReceipt, derive from its name.
type single[T any] struct {
	Data T `json:"data"`
}

func wrapSingle[T any](data T, err error) (single[T], error) { return single[T]{data}, err }

// GetETag returns the entity tag of a destination or a tenant.
func (s single[T]) GetETag() string {
	switch resource := any(s.Data).(type) {
	case tidings.Destination:
		return resource.ETag
	case tidings.Tenant:
		return resource.ETag
	}
	return ""
}

// adaptList adapts an operation that takes the route's query and returns a page.
func adaptList[Query, Page any](operation func(context.Context, auth.Caller, Query) (Page, error)) func(*httpapi.Request, Query) (Page, error) {
	return func(r *httpapi.Request, query Query) (Page, error) { return operation(r.Context(), r.Caller, query) }
}

// adaptWithBody adapts an operation that takes the route's body and returns one resource.
func adaptWithBody[Body, Result any](
	operation func(context.Context, auth.Caller, Body) (Result, error),
) func(*httpapi.Request, Body) (single[Result], error) {
	return func(r *httpapi.Request, body Body) (single[Result], error) {
		return wrapSingle(operation(r.Context(), r.Caller, body))
	}
}

// adaptWithID adapts an operation whose only input is the path parameter id.
func adaptWithID[Result any](
	operation func(context.Context, auth.Caller, string) (Result, error),
) func(*httpapi.Request, httpapi.NoInput) (single[Result], error) {
	return func(r *httpapi.Request, _ httpapi.NoInput) (single[Result], error) {
		return wrapSingle(operation(r.Context(), r.Caller, r.PathValue("id")))
	}
}

// adaptWithIDAndBody adapts an operation that takes the path parameter id and the route's body.
func adaptWithIDAndBody[Body, Result any](
	operation func(context.Context, auth.Caller, string, Body) (Result, error),
) func(*httpapi.Request, Body) (single[Result], error) {
	return func(r *httpapi.Request, body Body) (single[Result], error) {
		return wrapSingle(operation(r.Context(), r.Caller, r.PathValue("id"), body))
	}
}

// adaptDelete adapts an operation that deletes the resource identified by pathParameter.
func adaptDelete(pathParameter string, operation func(context.Context, auth.Caller, string) error) func(*httpapi.Request) error {
	return func(r *httpapi.Request) error { return operation(r.Context(), r.Caller, r.PathValue(pathParameter)) }
}
