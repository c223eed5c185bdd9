package interop

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// svixMethodsByPath lists the operations in the OpenAPI document of Svix's open-source server, except health/ping,
// which no SDK has, and three more of the SDKs: replay-missing, bulk-replay and expire-all.
var svixMethodsByPath = map[string]string{
	"health":                     "GET",
	"auth/logout":                "POST",
	"auth/app-portal-access/{a}": "POST",
	"auth/app/{a}/expire-all":    "POST",
	"app":                        "GET POST",
	"app/{a}":                    "GET PUT PATCH DELETE",
	"event-type":                 "GET POST",
	"event-type/{t}":             "GET PUT PATCH DELETE",

	"app/{a}/endpoint":                    "GET POST",
	"app/{a}/endpoint/{e}":                "GET PUT PATCH DELETE",
	"app/{a}/endpoint/{e}/secret":         "GET",
	"app/{a}/endpoint/{e}/secret/rotate":  "POST",
	"app/{a}/endpoint/{e}/headers":        "GET PUT PATCH",
	"app/{a}/endpoint/{e}/stats":          "GET",
	"app/{a}/endpoint/{e}/send-example":   "POST",
	"app/{a}/endpoint/{e}/recover":        "POST",
	"app/{a}/endpoint/{e}/replay-missing": "POST",
	"app/{a}/endpoint/{e}/bulk-replay":    "POST",
	"app/{a}/endpoint/{e}/msg":            "GET",

	"app/{a}/msg":                         "GET POST",
	"app/{a}/msg/bulk-expunge":            "POST",
	"app/{a}/msg/{m}":                     "GET",
	"app/{a}/msg/{m}/content":             "DELETE",
	"app/{a}/msg/{m}/attempt/{i}":         "GET",
	"app/{a}/msg/{m}/attempt/{i}/content": "DELETE",
	"app/{a}/msg/{m}/endpoint":            "GET",
	"app/{a}/msg/{m}/endpoint/{e}/resend": "POST",
	"app/{a}/attempt/endpoint/{e}":        "GET",
	"app/{a}/attempt/msg/{m}":             "GET",
}

// A coverageProxy forwards requests to a server, and records which of Svix's operations have succeeded.
type coverageProxy struct {
	URL string

	mu                sync.Mutex
	pendingOperations []string
}

func startCoverageProxy(t *testing.T, serverURL string) *coverageProxy {
	proxy, mux := &coverageProxy{}, http.NewServeMux()
	for path, methods := range svixMethodsByPath {
		for method := range strings.FieldsSeq(methods) {
			pattern := method + " /api/v1/" + path
			mux.Handle(pattern, http.NotFoundHandler())
			proxy.pendingOperations = append(proxy.pendingOperations, pattern)
		}
	}
	forwarder := httputil.NewSingleHostReverseProxy(testutil.RequireValue(url.Parse(serverURL))(t))
	forwarder.ModifyResponse = func(response *http.Response) error {
		if _, pattern := mux.Handler(response.Request); response.StatusCode/100 == 2 {
			proxy.mu.Lock()
			defer proxy.mu.Unlock()
			proxy.pendingOperations = slices.DeleteFunc(proxy.pendingOperations, func(pending string) bool { return pending == pattern })
		}
		return nil
	}
	listener := httptest.NewServer(forwarder)
	t.Cleanup(listener.Close)
	proxy.URL = listener.URL
	return proxy
}

// assertUncovered checks that expected, which is sorted, are the only operations that have not succeeded.
func (p *coverageProxy) assertUncovered(t *testing.T, expected ...string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	slices.Sort(p.pendingOperations)
	testutil.AssertEqual(t, "operations that did not succeed", strings.Join(p.pendingOperations, ", "), strings.Join(expected, ", "))
}

func TestSvixSDKs_EveryOperation_SucceedsWithValidResponse(t *testing.T) {
	binarytest.RunOnEachDatabase(t, func(t *testing.T, server *binarytest.Server) {
		t.Run("Node.js", func(t *testing.T) {
			node, proxy := pgtest.RequireProgram(t, "node"), startCoverageProxy(t, server.URL)
			pgtest.RequireProgram(t, "node_modules/.bin/tsc") // installed by npm ci, as is the SDK
			if output, err := exec.CommandContext(t.Context(), node, "testdata/svix/operations.mjs", proxy.URL, servertest.AdminKey).CombinedOutput(); err != nil {
				t.Fatalf("node: %v\n%s", err, output)
			}
			proxy.assertUncovered(t)
		})
		t.Run("Go", func(t *testing.T) {
			proxy := startCoverageProxy(t, server.URL)
			runGoSDKOperations(t, proxy.URL)
			// Version 1 of the Go SDK has no methods for these.
			proxy.assertUncovered(t, "GET /api/v1/health", "POST /api/v1/app/{a}/endpoint/{e}/bulk-replay", "POST /api/v1/app/{a}/msg/bulk-expunge")
		})
	})
}
