package svix_test

import (
	"net/http"
	"strings"
	"testing"

	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestRoutes_ManagementChange_WritesAuditEntry(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	admin := newAPIClient(t, s)
	fixture := newApplicationFixture(admin, "acme", st.NewReceiver(t).URL)
	assertAudited := func(client apiClient, route, body string) {
		entries := s.CaptureAuditEntries(func() {
			if response := client.sendRequest(fixture.expandPlaceholders(route), fixture.expandPlaceholders(body)); response.Status/100 != 2 {
				t.Errorf("%s: response=%d %s, expected 2xx", route, response.Status, response.Body)
			}
		})
		isChange := !strings.HasPrefix(route, http.MethodGet) && route != "POST app/{reference}/msg"
		needsTarget := !strings.HasSuffix(route, "/bulk-expunge") // one entry covers all of its events
		if (len(entries) > 0) != isChange || (isChange && ((needsTarget && entries[0].Target == "") || entries[0].Address != "127.0.0.1")) {
			t.Errorf("%s: entries=%+v, but isChange=%t, and each needs a target and an address", route, entries, isChange)
		}
	}
	portalToken := admin.requireStatus(http.StatusOK, "POST auth/app-portal-access/acme", `{}`).Token
	assertAudited(admin.withToken(portalToken), "POST auth/logout", "")
	for _, example := range exampleRequests {
		assertAudited(admin, example.route, example.body)
	}
}
