package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// unauditedRoutes are the routes other than GET that are not management changes. Any new route must write an entry, or be listed here.
var unauditedRoutes = []string{
	"POST /v1/events", "POST /v1/events/batch", "POST /v1/ingest/alertmanager",
	"PUT /v1/conditions/{kind}/{key}", "POST /v1/conditions/{kind}/{key}/close",
	"POST /v1/destinations/dry-run",
}

func TestRoutes_ManagementChange_WritesOneAuditEntry(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		fixture := newTenantFixture(t, s, "acme")
		for _, example := range exampleRequests {
			entries := s.CaptureAuditEntries(func() {
				line, body := addTenantParameter(example.buildRequestLine(fixture), "acme"), fixture.expandPlaceholders(example.body)
				if response := s.SendRequest(line, body, "Idempotency-Key: "+example.route); response.Status/100 != 2 {
					t.Fatalf("%s: response=%d %s, expected 2xx", line, response.Status, response.Body)
				}
				if example.usesMethod(http.MethodPost) {
					s.SendRequest(line, body, "Idempotency-Key: "+example.route) // a repeat changes nothing
				}
			})
			expectedCount := 1
			if example.usesMethod(http.MethodGet) || slices.Contains(unauditedRoutes, example.route) {
				expectedCount = 0
			}
			if len(entries) != expectedCount {
				t.Errorf("%s: entries=%+v, expected %d", example.route, entries, expectedCount)
			}
			for _, entry := range entries {
				hasTarget := entry.Target != "" || !strings.Contains(example.route, "{")
				if entry.Actor != "admin-key" || entry.Address != "127.0.0.1" || !strings.Contains(entry.Action, ".") || !hasTarget {
					t.Errorf("%s: entry=%+v, expected the admin key, its address, an action and a target", example.route, entry)
				}
			}
		}
	})
}
