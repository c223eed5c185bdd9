// Package api serves the /v1 HTTP API. Each route authenticates and decodes a request, then calls one service operation.
package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/service"
)

const tenantParameter = "tenant"

// Config holds the API's dependencies.
type Config struct {
	Service *service.Service
	Metrics *telemetry.Metrics
	// CheckReadiness returns nil if the server can accept traffic, and otherwise the reason that it cannot.
	CheckReadiness func(context.Context) error
	Svix           svix.Settings
	// FallbackHandler handles every path that is not part of the API.
	FallbackHandler http.Handler
}

type router struct {
	Config
	mux      *http.ServeMux
	pipeline httpapi.Pipeline
	// documentsByVariant caches the encoded OpenAPI document of each documentVariant.
	documentsByVariant sync.Map
}

// New returns the API's handler, or an error if a profile's feedAlias conflicts with a built-in path.
func New(config Config) (http.Handler, error) {
	rt := &router{Config: config, mux: http.NewServeMux()}
	limits := config.Service.Limits
	rt.pipeline = httpapi.Pipeline{
		BodyReader:       httpapi.NewBodyReader(int64(limits.MaxEventBytes), int64(limits.MaxBatchBytes)),
		Authenticate:     rt.authenticateRequest,
		ScopeCaller:      scopeCallerToTenant,
		CommonParameters: []string{tenantParameter},
		WriteError:       rt.writeRouteError,
		LogError:         func(err error) { _ = rt.Service.ConvertToProblem(err) },
	}
	config.Metrics.RegisterResources(rt.pipeline.BodyReader.ListResourceStats)
	config.Metrics.RegisterResources(config.Service.ListResourceStats)
	for _, route := range listRoutes(rt.Service) {
		rt.addRoute(route)
	}
	rt.addOperationalEndpoints()
	svixHandler, err := svix.New(svix.Config{Settings: config.Svix, Service: config.Service, Metrics: config.Metrics,
		BodyReader: rt.pipeline.BodyReader, CheckReadiness: config.CheckReadiness})
	if err != nil {
		return nil, err
	}
	rt.mux.Handle(svix.PathPrefix, svixHandler)
	if err := rt.addFeedAliases(); err != nil {
		return nil, err
	}
	rt.mux.HandleFunc("/", rt.handleUnmatchedRequest)
	return rt.mux, nil
}

func (rt *router) addRoute(route httpapi.Route) {
	rt.mux.Handle(route.Pattern, rt.pipeline.NewHandler(route))
}

func (rt *router) addFeedAliases() error {
	addedAliases := map[string]bool{}
	for _, profile := range rt.Service.GetCatalog().ListProfiles() {
		alias := profile.FeedAlias
		if alias == "" || addedAliases[alias] {
			continue
		}
		if alias == "/" || len(httpapi.ListAllowedMethods(rt.mux, alias)) > 0 {
			return fmt.Errorf("the feedAlias %s of the profile %s conflicts with a built-in path: choose another", alias, profile.Name)
		}
		rt.addRoute(newFeedRoute(rt.Service, alias))
		addedAliases[alias] = true
	}
	return nil
}

func (rt *router) handleUnmatchedRequest(w http.ResponseWriter, r *http.Request) {
	allowedMethods := strings.Join(httpapi.ListAllowedMethods(rt.mux, r.URL.EscapedPath()), ", ")
	switch {
	case allowedMethods != "":
		w.Header().Set("Allow", allowedMethods)
		rt.writeProblem(w, domain.NewProblem(tidings.CodeMethodNotAllowed, "this path allows only %s", allowedMethods))
	case rt.FallbackHandler == nil || strings.HasPrefix(r.URL.Path, "/v1/"):
		rt.writeProblem(w, domain.NewProblem(tidings.CodeNotFound, "no such path: /openapi.json lists all paths"))
	default:
		rt.FallbackHandler.ServeHTTP(w, r)
	}
}

func (rt *router) authenticateRequest(r *http.Request) (auth.Caller, error) {
	key, err := httpapi.ParseBearerToken(r)
	if err != nil {
		return auth.Caller{}, err
	}
	return rt.Service.AuthenticateKey(r.Context(), key)
}

func scopeCallerToTenant(r *httpapi.Request) (err error) {
	tenant := r.Query.Get(tenantParameter)
	if tenant == "" && r.Query.Has(tenantParameter) {
		// An unset variable in a script must not widen a request from one tenant to all tenants.
		return domain.NewValidationError(tenantParameter, "must not be empty")
	}
	r.Caller, err = service.ScopeToTenant(r.Caller, tenant)
	return err
}

func (rt *router) writeRouteError(w http.ResponseWriter, route *httpapi.Route, err error) {
	problem := rt.Service.ConvertToProblem(err)
	rt.writeProblem(w, problem)
	if route.IsPublishRoute() {
		rt.Metrics.AddRejectedPublish(problem.Code)
	}
}

// writeProblem sends err as an RFC 9457 problem.
func (rt *router) writeProblem(w http.ResponseWriter, err error) {
	problem := rt.Service.ConvertToProblem(err)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	_ = httpapi.WriteJSON(w, problem.Status, "application/problem+json", problem) // encoding a Problem cannot fail
}
