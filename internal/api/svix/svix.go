// Package svix serves /api/v1, the API of Svix's open-source server, so that its SDKs work unchanged. It converts between
// Svix's formats and service operations: an application is a tenant, an endpoint a destination, and a message an event.
package svix

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/service"
)

// PathPrefix is the start of every path that the handler serves.
const PathPrefix = "/api/v1/"

// baseProfile is the profile that makes a tenant an application, directly or through a profile that extends it.
const baseProfile = "svix"

// Settings are the flags of the Svix API.
type Settings struct {
	SvixProfile     string   `env:"TIDINGS_SVIX_PROFILE" default:"svix" help:"Profile of new applications: svix, or one that extends it."`
	SvixAllowOrigin []Origin `env:"TIDINGS_SVIX_ALLOW_ORIGIN" placeholder:"ORIGIN" help:"Scripts on this origin may call /api/v1. Repeatable."`
}

// Config holds the handler's settings and dependencies.
type Config struct {
	Settings
	Service        *service.Service
	Metrics        *telemetry.Metrics
	BodyReader     *httpapi.BodyReader
	CheckReadiness func(context.Context) error
}

type adapter struct {
	Config
	applications *service.TenantDirectory
	mux          *http.ServeMux
}

// New returns the handler for the paths under PathPrefix.
func New(config Config) (http.Handler, error) {
	a := &adapter{Config: config, applications: config.Service.NewTenantDirectory(baseProfile), mux: http.NewServeMux()}
	if !a.applications.IncludesProfile(config.SvixProfile) {
		return nil, fmt.Errorf("--svix-profile: %q must be %s, or a profile of the catalog that extends it", config.SvixProfile, baseProfile)
	}
	pipeline := &httpapi.Pipeline{BodyReader: config.BodyReader, Authenticate: a.authenticateRequest, ScopeCaller: a.scopeToApplication, WriteError: a.writeRouteError}
	// Publishing parses its one parameter itself, which avoids reflection on a path that is tuned.
	publishPipeline := *pipeline
	publishPipeline.CommonParameters = []string{contentParameter}
	for _, route := range a.listRoutes() {
		if route.IsPublishRoute() {
			a.mux.Handle(route.Pattern, publishPipeline.NewHandler(route))
		} else {
			a.mux.Handle(route.Pattern, pipeline.NewHandler(route))
		}
	}
	a.mux.HandleFunc("GET /api/v1/health", a.reportHealth)
	a.mux.HandleFunc("GET /api/v1/health/ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	a.mux.HandleFunc("/", rejectUnsupportedRoute)
	return a, nil
}

func (a *adapter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isPreflight := a.applyCORS(w, r); isPreflight {
		return
	}
	// Older SDKs end every path with a slash.
	r.URL.Path, r.URL.RawPath = strings.TrimRight(r.URL.Path, "/"), strings.TrimRight(r.URL.RawPath, "/")
	r.URL.RawQuery = mergeEventTypeParameters(r.URL.RawQuery)
	a.mux.ServeHTTP(w, r)
}

func (a *adapter) authenticateRequest(r *http.Request) (auth.Caller, error) {
	token, err := httpapi.ParseBearerToken(r)
	if err != nil {
		return auth.Caller{}, err
	}
	return a.Service.AuthenticateKeyOrPortalToken(r.Context(), token)
}

// scopeToApplication resolves the path parameter app. A route that can create the application names the parameter reference instead.
func (a *adapter) scopeToApplication(r *httpapi.Request) (err error) {
	if reference := r.PathValue("app"); reference != "" {
		r.Caller, err = a.applications.ScopeToTenant(r.Context(), r.Caller, reference)
	}
	return err
}

func (a *adapter) reportHealth(w http.ResponseWriter, r *http.Request) {
	if err := a.CheckReadiness(r.Context()); err != nil {
		writeError(w, newAPIError(http.StatusServiceUnavailable, "service_unavailable", "the server is not ready: /readyz has the reason"))
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func rejectUnsupportedRoute(w http.ResponseWriter, _ *http.Request) {
	writeError(w, newAPIError(http.StatusNotImplemented, "not_implemented",
		"this operation is unsupported: Tidings serves the operations of Svix's open-source server, which docs/svix.md lists"))
}
