// Package httpapi holds what the server's HTTP APIs share: typed routes, request decoding, body limits and JSON encoding.
// Each API supplies its own routes, authentication and error body format. Input errors are *tidings.Problem values,
// whose code and field an API maps to that format.
package httpapi

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/export"
	"github.com/tidings/tidings/internal/platform/responsememory"
)

const maxIdempotencyKeyBytes = 255

// A Pipeline holds the steps that run around the handler of every route of one API.
type Pipeline struct {
	// BodyReader can be shared by several pipelines, so that one memory limit covers them all.
	BodyReader *BodyReader
	// Authenticate runs first, so that an unauthenticated client cannot make the server buffer a body.
	Authenticate func(*http.Request) (auth.Caller, error)
	// ScopeCaller sets the tenant of Request.Caller. It runs after the query is parsed and before the body is read.
	ScopeCaller func(*Request) error
	// CommonParameters are the query parameters that every route accepts. Only ScopeCaller receives them.
	CommonParameters []string
	// WriteError sends the response for any error of the pipeline or of the route's handler.
	WriteError func(w http.ResponseWriter, route *Route, err error)
	// LogError receives an error that aborted an export. It is required only if a route responds with an export.File.
	LogError func(error)
}

// NewHandler returns the HTTP handler for route.
func (p *Pipeline) NewHandler(route Route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		route := &route
		if route.SelectVariant != nil {
			route = cmp.Or(route.SelectVariant(r.Header), route)
		}
		if route.BodyClass != EventBody { // the response to one event is small, and its path is tuned
			var releaseResponseMemory func()
			w, r, releaseResponseMemory = responsememory.TrackResponse(w, r)
			defer releaseResponseMemory()
		}
		request := &Request{Request: r, SuccessStatus: route.SuccessStatus, commonParameters: p.CommonParameters}
		defer request.releaseBodyMemory()
		if err := p.serveRoute(w, request, route); err != nil {
			p.WriteError(w, route, err)
		}
	}
}

func (p *Pipeline) serveRoute(w http.ResponseWriter, r *Request, route *Route) error {
	if err := p.prepareRequest(w, r, route); err != nil {
		return err
	}
	if route.HasETag && len(r.Header["If-Match"]) > 0 {
		// An empty header, as from an unset variable, must not make the write unconditional.
		r.Caller.IfMatch = strings.Join(r.Header["If-Match"], ",") + ","
	}
	response, err := route.handleRequest(r)
	if err != nil {
		return err
	}
	if route.HasETag && response != nil {
		w.Header().Set("ETag", `"`+response.(ETagger).GetETag()+`"`)
	}
	if file, isExport := response.(export.File); isExport {
		return file.ServeContent(w, p.LogError)
	}
	return WriteJSON(w, r.SuccessStatus, "application/json", response)
}

func (p *Pipeline) prepareRequest(w http.ResponseWriter, r *Request, route *Route) (err error) {
	if r.Caller, err = p.Authenticate(r.Request); err != nil {
		return err
	}
	if r.Query, err = parseQuery(r.Request); err != nil {
		return err
	}
	if err := p.ScopeCaller(r); err != nil {
		return err
	}
	for _, name := range p.CommonParameters {
		r.Query.Del(name)
	}
	r.Caller.Traceparent = r.Header.Get("Traceparent")
	if route.BodyType == nil {
		return nil
	}
	if err := p.BodyReader.readBody(w, r, route.BodyClass); err != nil {
		return err
	}
	if r.Method == http.MethodPost {
		r.Caller.Idempotency, err = parseIdempotentRequest(r)
	}
	return err
}

// parseIdempotentRequest returns nil if r has no Idempotency-Key header.
func parseIdempotentRequest(r *Request) (*domain.IdempotentRequest, error) {
	values := r.Header["Idempotency-Key"]
	if len(values) == 0 {
		return nil, nil
	}
	key := values[0]
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = key[1 : len(key)-1]
	}
	if len(values) > 1 || key == "" || len(key) > maxIdempotencyKeyBytes {
		return nil, domain.NewValidationError("Idempotency-Key", "must be given once, and be 1 to %d bytes long", maxIdempotencyKeyBytes)
	}
	return &domain.IdempotentRequest{Key: key, Path: r.URL.Path, Body: r.RawBody}, nil
}

// ParseBearerToken returns the token of the Authorization header of r.
func ParseBearerToken(r *http.Request) (string, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", domain.NewProblem(tidings.CodeUnauthorized, "an API key is required: send the header Authorization: Bearer KEY")
	}
	return strings.TrimSpace(token), nil
}

// ListAllowedMethods returns the methods for which mux has a method-specific pattern that matches path.
func ListAllowedMethods(mux *http.ServeMux, path string) (methods []string) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		request, err := http.NewRequest(method, path, nil)
		if err != nil {
			continue
		}
		if _, pattern := mux.Handler(request); strings.HasPrefix(pattern, method) {
			methods = append(methods, method)
		}
	}
	return methods
}
