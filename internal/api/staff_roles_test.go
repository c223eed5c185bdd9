package api_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestRoutes_StaffAndReadOnlyRoles_EnforcePermissions(t *testing.T) {
	t.Parallel()
	const (
		adminRoutes = `keys|/suppressions|/data$|/dispatch/resume|/email/test`
		readRoutes  = `^GET|/dry-run`
	)
	s := st.StartServer(t)
	for role, routes := range map[tidings.Role]struct{ allowed, except string }{
		tidings.RoleBackend:      {``, adminRoutes},
		tidings.RoleSupport:      {readRoutes + `|/test$|/replay|/dismiss|/invalid-messages`, adminRoutes},
		tidings.RoleViewer:       {readRoutes, adminRoutes},
		tidings.RoleTenantViewer: {readRoutes, adminRoutes + `|/tenants$|/dispatch|/invalid-messages`},
	} {
		fixture, boundTenant := newTenantFixture(t, s, string(role)), ""
		if auth.RequiresTenant(role) {
			boundTenant = fixture.name
		}
		key := formatBearerHeader(createKey(t, s, boundTenant, role))
		for _, example := range exampleRequests {
			line := addTenantParameter(example.buildRequestLine(fixture), fixture.name)
			response := s.SendRequest(line, fixture.expandPlaceholders(example.body), key)
			if !regexp.MustCompile(routes.allowed).MatchString(example.route) || regexp.MustCompile(routes.except).MatchString(example.route) {
				assertProblem(t, string(role)+" "+line, response, http.StatusForbidden, tidings.CodeForbidden, "")
			} else if response.Status/100 != 2 {
				t.Errorf("%s %s: response=%d %s, expected 2xx", role, line, response.Status, response.Body)
			}
		}
	}
}
