package api_test

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestExampleRequests_DocumentedRoutes_AreAllCovered(t *testing.T) {
	var covered []string
	for _, example := range exampleRequests {
		covered = append(covered, example.route)
	}
	slices.Sort(covered)
	if documented := slices.Sorted(maps.Keys(loadOperations(t))); !slices.Equal(covered, documented) {
		t.Errorf("the examples cover\n%s\nbut the API has\n%s", strings.Join(covered, "\n"), strings.Join(documented, "\n"))
	}
}

func TestRoutes_EveryRole_EnforcePermissions(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for name, keySpec := range map[string]struct {
			role    tidings.Role
			isBound bool
		}{
			"admin": {tidings.RoleAdmin, false}, "metrics": {tidings.RoleMetrics, false},
			"publisher": {tidings.RolePublisher, false}, "bound-publisher": {tidings.RolePublisher, true},
			"tenant": {tidings.RoleTenant, true}, "reader": {tidings.RoleReader, true},
		} {
			fixture, boundTenant := newTenantFixture(t, s, name), ""
			if keySpec.isBound {
				boundTenant = name
			}
			key := formatBearerHeader(createKey(t, s, boundTenant, keySpec.role))
			for _, example := range exampleRequests {
				line := example.buildRequestLine(fixture)
				if !keySpec.isBound {
					line = addTenantParameter(line, name)
				}
				response := s.SendRequest(line, fixture.expandPlaceholders(example.body), key)
				if keySpec.role != tidings.RoleAdmin && !slices.Contains(example.allowedRoles, keySpec.role) {
					assertProblem(t, name+" "+line, response, http.StatusForbidden, tidings.CodeForbidden, "")
				} else if response.Status/100 != 2 {
					t.Errorf("%s %s: response=%d %s, expected 2xx", name, line, response.Status, response.Body)
				}
			}
			canScrape := keySpec.role == tidings.RoleAdmin || keySpec.role == tidings.RoleMetrics
			if response := s.SendRequest("GET /metrics", "", key); (response.Status == http.StatusOK) != canScrape {
				t.Errorf("%s GET /metrics: status=%d, but canScrape=%t", name, response.Status, canScrape)
			}
		}
	})
}

func TestRoutes_MissingOrInvalidKey_ReturnUnauthorized(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		fixture, ctx := newTenantFixture(t, s, "acme"), t.Context()
		revoked := testutil.RequireValue(s.Client.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleAdmin}))(t)
		expired := testutil.RequireValue(s.Client.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleAdmin, ExpiresAt: time.Now().Add(time.Hour)}))(t)
		for _, key := range []string{revoked.Key, expired.Key} {
			testutil.RequireValue(s.NewClientWithKey(key).Tenant(ctx, "acme"))(t)
		}
		testutil.RequireNoError(t, s.Client.RevokeKey(ctx, revoked.ID))
		s.AdvanceClock(time.Hour)
		link := testutil.RequireValue(s.Client.For("acme").CreatePortalLink(ctx))(t).URL
		linkToken := link[strings.LastIndex(link, "/")+1:]

		for _, credential := range []string{"Authorization: ", formatBearerHeader(""), formatBearerHeader("wrong"), "Authorization: Basic " + st.AdminKey,
			formatBearerHeader(st.MasterKey), formatBearerHeader(revoked.Key), formatBearerHeader(expired.Key), formatBearerHeader(linkToken)} {
			for _, example := range append([]exampleRequest{{route: "GET /metrics"}}, exampleRequests...) {
				response := s.SendRequest(addTenantParameter(example.buildRequestLine(fixture), "acme"), fixture.expandPlaceholders(example.body), credential)
				assertProblem(t, credential+" "+example.route, response, http.StatusUnauthorized, tidings.CodeUnauthorized, "")
			}
		}
		for _, path := range []string{"/healthz", "/readyz", "/openapi.json"} {
			if response := s.SendRequest("GET "+path, "", "Authorization: "); response.Status != http.StatusOK {
				t.Errorf("%s without a key: status=%d, expected 200", path, response.Status)
			}
		}
	})
}

func TestGuaranteeTenantIsolation_OtherTenantsResources_AreInaccessible(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		own, other := newTenantFixture(t, s, "own"), newTenantFixture(t, s, "other")
		keys := map[tidings.Role]string{tidings.RoleAdmin: st.AdminKey}
		for _, role := range []tidings.Role{tidings.RolePublisher, tidings.RoleTenant, tidings.RoleReader} {
			keys[role] = createKey(t, s, "own", role)
		}
		before := snapshotStoredState(t, s)
		for role, key := range keys {
			for _, example := range exampleRequests {
				if role != tidings.RoleAdmin {
					response := s.SendRequest(addTenantParameter(example.buildRequestLine(other), "other"), other.expandPlaceholders(example.body), formatBearerHeader(key))
					assertProblem(t, example.route, response, http.StatusForbidden, tidings.CodeForbidden, "tenant")
				}
				// Condition routes are skipped: any tenant can use any condition key, so none is "not found".
				if (role == tidings.RoleAdmin || slices.Contains(example.allowedRoles, role)) && strings.HasPrefix(example.pathPlaceholders, "<") {
					response := s.SendRequest(addTenantParameter(example.buildRequestLine(other), "own"), other.expandPlaceholders(example.body), formatBearerHeader(key))
					assertProblem(t, string(role)+" "+example.route, response, http.StatusNotFound, tidings.CodeNotFound, "")
				}
			}
		}
		for line, body := range map[string]string{
			"GET /v1/deliveries?destination=other-hook": "", "GET /v1/feed?destination=other-hook": "",
			"GET /v1/conditions?destination=other-hook": "", "GET /v1/events/own-event?destination=other-hook": "",
			"POST /v1/replays": `{"since":"2020-01-01T00:00:00Z","destination":"other-hook"}`,
		} {
			assertProblem(t, line, s.SendRequest(line, body, formatBearerHeader(keys[tidings.RoleTenant])), http.StatusNotFound, tidings.CodeNotFound, "")
		}
		assertProblem(t, "a tenant in the body", s.SendRequest("POST /v1/events/batch", `{"events":[{"type":"a","data":{}},{"tenant":"other","type":"a","data":{}}]}`,
			formatBearerHeader(keys[tidings.RolePublisher])), http.StatusForbidden, tidings.CodeForbidden, "events[1].tenant")
		assertProblem(t, "all tenants", s.SendRequest("POST /v1/replays", `{"since":"2020-01-01T00:00:00Z","allTenants":true}`,
			formatBearerHeader(keys[tidings.RoleTenant])), http.StatusForbidden, tidings.CodeForbidden, "")
		if after := snapshotStoredState(t, s); after != before {
			t.Errorf("rejected requests changed the stored state from\n%s\nto\n%s", before, after)
		}
		assertListsExcludeOtherTenant(t, s, own, other, keys)
	})
}

func assertListsExcludeOtherTenant(t *testing.T, s *st.Server, own, other tenantFixture, keys map[tidings.Role]string) {
	t.Helper()
	for _, example := range append([]exampleRequest{{route: "GET /v1/deliveries?event=other-event", allowedRoles: managerRoles}}, exampleRequests...) {
		if !example.usesMethod(http.MethodGet) || example.route == "GET /v1/tenants" {
			continue
		}
		for _, role := range append([]tidings.Role{tidings.RoleAdmin}, example.allowedRoles...) {
			line := example.buildRequestLine(own)
			if role == tidings.RoleAdmin {
				line = addTenantParameter(line, "own")
			}
			response := s.SendRequest(line, "", formatBearerHeader(keys[role]))
			for _, id := range other.idsByPlaceholder {
				if response.Status != http.StatusOK || strings.Contains(response.Body, id) {
					t.Errorf("%s %s: response=%d %s, expected status 200 without the ID %s", role, line, response.Status, response.Body, id)
				}
			}
		}
	}
}

func TestDestinationRoutes_TenantSetsOperatorOnlyField_ReturnForbidden(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	fixture, key := newTenantFixture(t, s, "acme"), formatBearerHeader(createKey(t, s, "acme", tidings.RoleTenant))
	for field, value := range map[string]string{"profile": `"github"`, "timeout": `"2m"`, "retry": `{"delays":["1s"]}`, "maxInFlight": "33"} {
		for line, url := range map[string]string{"POST /v1/destinations": fixture.expandPlaceholders(`"url":"<URL>"`), "PATCH /v1/destinations/acme-hook": ""} {
			body := `{"` + field + `":` + value + "," + cmp.Or(url, `"description":""`) + "}"
			assertProblem(t, line+body, s.SendRequest(line, body, key), http.StatusForbidden, tidings.CodeForbidden, field)
		}
	}
}
