package httpapi

import (
	"net/http"
	"net/url"
	"reflect"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/fairshare"
)

// A Route is one API operation: its handler, and the metadata that an OpenAPI document needs.
type Route struct {
	Pattern              string // an http.ServeMux pattern with a method
	OperationID, Summary string
	Description          string
	SuccessStatus        int
	BodyClass            BodyClass
	// HasETag is set if the route evaluates If-Match for a write, and its response, if it has a body, is an ETagger.
	HasETag bool
	// Each type is nil if the route has no such part.
	QueryType, BodyType, ResponseType reflect.Type
	// SelectVariant, if not nil, returns the route that handles a request with header instead, or nil.
	SelectVariant func(header http.Header) *Route

	handleRequest func(*Request) (any, error)
}

// A Request is an authenticated HTTP request with its query parsed and its body buffered.
type Request struct {
	*http.Request
	Caller  auth.Caller
	Query   url.Values
	RawBody []byte
	// SuccessStatus starts as that of the route. A handler that either creates or updates can change it.
	SuccessStatus int

	commonParameters []string
	bodyMemory       *fairshare.Lease[string] // nil for a small body
}

func (r *Request) releaseBodyMemory() { r.bodyMemory.ReleaseAmount() }

// NoInput is the query or body type of a route that accepts no parameters or fields.
type NoInput struct{}

// NewQueryRoute returns a route whose input is decoded from the query string. A Response of type export.File is streamed.
func NewQueryRoute[Query, Response any](pattern, operationID, summary string, handler func(*Request, Query) (Response, error)) Route {
	return Route{
		Pattern: pattern, OperationID: operationID, Summary: summary, SuccessStatus: http.StatusOK,
		QueryType: reflect.TypeFor[Query](), ResponseType: reflect.TypeFor[Response](),
		handleRequest: func(r *Request) (any, error) {
			var query Query
			if err := r.decodeQuery(&query); err != nil {
				return nil, err
			}
			return handler(r, query)
		},
	}
}

// NewBodyRoute returns a route whose input is decoded from the JSON body. It accepts only the common query parameters.
func NewBodyRoute[Body, Response any](pattern string, status int, operationID, summary string, handler func(*Request, Body) (Response, error)) Route {
	return Route{
		Pattern: pattern, OperationID: operationID, Summary: summary, SuccessStatus: status,
		BodyType: reflect.TypeFor[Body](), ResponseType: reflect.TypeFor[Response](),
		handleRequest: func(r *Request) (any, error) {
			if err := r.decodeQuery(&NoInput{}); err != nil {
				return nil, err
			}
			var body Body
			if err := DecodeBody(r.RawBody, &body); err != nil {
				return nil, err
			}
			return handler(r, body)
		},
	}
}

// NewDeleteRoute returns a route that has no input and responds with 204 No Content.
func NewDeleteRoute(pattern, operationID, summary string, handler func(*Request) error) Route {
	route := NewQueryRoute(pattern, operationID, summary, func(r *Request, _ NoInput) (any, error) { return nil, handler(r) })
	route.SuccessStatus, route.ResponseType = http.StatusNoContent, nil
	return route
}

// WithBodyClass returns a copy of r that uses the size limit of class.
func (r Route) WithBodyClass(class BodyClass) Route {
	r.BodyClass = class
	return r
}

// WithRawBodyHandler returns a copy of r whose handler decodes Request.RawBody itself.
func (r Route) WithRawBodyHandler(handler func(*Request) (any, error)) Route {
	r.handleRequest = func(request *Request) (any, error) {
		if err := request.decodeQuery(&NoInput{}); err != nil {
			return nil, err
		}
		return handler(request)
	}
	return r
}

// An ETagger is a response that has an entity tag.
type ETagger interface{ GetETag() string }

// WithETag returns a copy of r that has HasETag set.
func (r Route) WithETag() Route {
	r.HasETag = true
	return r
}

// IsPublishRoute reports whether the route's body contains events.
func (r Route) IsPublishRoute() bool { return r.BodyClass != SettingsBody }
