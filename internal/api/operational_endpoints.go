package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/domain"
)

const readinessTimeout = 2 * time.Second

// addOperationalEndpoints registers the paths outside /v1: health checks, metrics and the OpenAPI document.
func (a *router) addOperationalEndpoints() {
	a.mux.HandleFunc("GET /healthz", writeOK)
	a.mux.HandleFunc("GET /readyz", a.serveReadiness)
	a.mux.HandleFunc("GET /openapi.json", a.serveOpenAPIDocument)
	a.mux.HandleFunc("GET /metrics", a.requireScrapeKey(a.Metrics.NewHandler()))
}

func writeOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func (a *router) serveReadiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readinessTimeout)
	defer cancel()
	if err := a.CheckReadiness(ctx); err != nil {
		a.writeProblem(w, domain.NewProblem(tidings.CodeUnavailable, "not ready: %s", err))
		return
	}
	writeOK(w, r)
}

func (a *router) requireScrapeKey(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		key, err := httpapi.ParseBearerToken(r)
		if err == nil {
			err = a.Service.AuthorizeScrape(r.Context(), key)
		}
		if err != nil {
			a.writeProblem(w, err)
			return
		}
		next.ServeHTTP(w, r)
	}
}
