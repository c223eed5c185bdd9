package svix_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// The roles, other than admin, that may use a route.
const (
	backends       = "backend"
	publishers     = "backend publisher"
	managers       = "backend tenant"
	replayers      = "backend tenant support"
	staff          = "backend support viewer"
	viewers        = "backend support viewer tenant tenant_viewer"
	eventReaders   = viewers + " reader"
	catalogReaders = eventReaders + " publisher"
)

// exampleRequests covers every route but logout, ordered so that no request deletes a resource that a later one needs.
var exampleRequests = []struct{ route, body, allowedRoles string }{
	{"GET app", "", staff},
	{"POST app", `{"name":"a"}`, backends},
	{"GET app/{app}", "", viewers},
	{"PUT app/{reference}", `{"name":"b"}`, backends},
	{"PATCH app/{app}", `{"name":"c"}`, backends},
	{"POST event-type", `{"name":"{name}.new","description":""}`, backends},
	{"GET event-type", "", catalogReaders},
	{"GET event-type/{name}", "", catalogReaders},
	{"PUT event-type/{name}", `{"description":"a"}`, backends},
	{"PATCH event-type/{name}", `{"description":"b"}`, backends},
	{"DELETE event-type/{name}", "", backends},
	{"GET app/{app}/endpoint", "", viewers},
	{"POST app/{app}/endpoint", `{"url":"{url}"}`, managers},
	{"GET app/{app}/endpoint/{endpoint}", "", viewers},
	{"PUT app/{app}/endpoint/{endpoint}", `{"url":"{url}"}`, managers},
	{"PATCH app/{app}/endpoint/{endpoint}", `{"description":"a"}`, managers},
	{"GET app/{app}/endpoint/{endpoint}/secret", "", managers},
	{"POST app/{app}/endpoint/{endpoint}/secret/rotate", `{}`, managers},
	{"GET app/{app}/endpoint/{endpoint}/headers", "", viewers},
	{"PUT app/{app}/endpoint/{endpoint}/headers", `{"headers":{"X-A":"a"}}`, managers},
	{"PATCH app/{app}/endpoint/{endpoint}/headers", `{"headers":{"X-B":"b"}}`, managers},
	{"GET app/{app}/endpoint/{endpoint}/stats", "", viewers},
	{"GET app/{app}/endpoint/{endpoint}/msg", "", viewers},
	{"POST app/{app}/endpoint/{endpoint}/send-example", `{"eventType":"svix.ping"}`, publishers},
	{"POST app/{app}/endpoint/{endpoint}/recover", `{{since}}`, replayers},
	{"POST app/{app}/endpoint/{endpoint}/replay-missing", `{{since}}`, replayers},
	{"POST app/{app}/endpoint/{endpoint}/bulk-replay", `{{since}}`, replayers},
	{"POST app/{reference}/msg", `{"eventType":"a","payload":{}}`, publishers},
	{"GET app/{app}/msg", "", eventReaders},
	{"GET app/{app}/msg/{message}", "", eventReaders},
	{"GET app/{app}/msg/{message}/endpoint", "", viewers},
	{"GET app/{app}/msg/{message}/attempt", "", viewers},
	{"GET app/{app}/msg/{message}/endpoint/{endpoint}/attempt", "", viewers},
	{"GET app/{app}/msg/{message}/attempt/{attempt}", "", viewers},
	{"GET app/{app}/attempt/endpoint/{endpoint}", "", viewers},
	{"GET app/{app}/attempt/msg/{message}", "", viewers},
	{"POST app/{app}/msg/{message}/endpoint/{endpoint}/resend", "", replayers},
	{"DELETE app/{app}/msg/{message}/attempt/{attempt}/content", "", ""},
	{"DELETE app/{app}/msg/{message}/content", "", ""},
	{"POST app/{app}/msg/bulk-expunge", `{"ids":["{message}"]}`, ""},
	{"POST auth/app-portal-access/{reference}", `{}`, backends},
	{"POST auth/dashboard-access/{reference}", "", backends},
	{"POST auth/app/{app}/expire-all", `{}`, backends},
	{"DELETE app/{app}/endpoint/{endpoint}", "", managers},
	{"DELETE app/{app}", "", backends},
}

// An applicationFixture is an application with an endpoint, a message and an attempt, and an event type.
type applicationFixture struct{ app, endpoint, message, attempt, eventType, url, since string }

func newApplicationFixture(c apiClient, name, url string) applicationFixture {
	c.t.Helper()
	f := applicationFixture{app: c.createApplication(name).ID, eventType: name, url: url, since: formatSince(c.server)}
	c.requireStatus(http.StatusCreated, "POST event-type", `{"name":"`+name+`","description":""}`)
	f.endpoint, f.message = c.createEndpoint(name, "hook", url, "").ID, c.createMessage(name, "a", "").ID
	f.attempt = c.waitForItems("app/"+name+"/attempt/endpoint/hook", 1)[0].ID
	return f
}

func (f applicationFixture) expandPlaceholders(text string) string {
	return strings.NewReplacer("{app}", f.app, "{reference}", f.app, "{endpoint}", f.endpoint, "{message}", f.message, "{attempt}", f.attempt,
		"{name}", f.eventType, "{url}", f.url, "{since}", f.since).Replace(text)
}

func createKey(t *testing.T, s *st.Server, role tidings.Role, tenant string) string {
	t.Helper()
	return testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: role}))(t).Key
}

func TestExampleRequests_Routes_AreAllCovered(t *testing.T) {
	covered := []string{"POST /api/v1/auth/logout"} // by TestPortalToken_…
	for _, example := range exampleRequests {
		covered = append(covered, strings.Replace(example.route, " ", " /api/v1/", 1))
	}
	testutil.AssertEqual(t, "covered routes", strings.Join(slices.Sorted(slices.Values(covered)), "\n"),
		strings.Join(slices.Sorted(slices.Values(svix.ListRoutePatterns())), "\n"))
}

func TestRoutes_EveryRole_EnforcePermissions(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		admin, receiver := newAPIClient(t, s), st.NewReceiver(t)
		runExamples := func(role tidings.Role, fixture applicationFixture, token string) {
			for _, example := range exampleRequests {
				line, body := fixture.expandPlaceholders(example.route), fixture.expandPlaceholders(example.body)
				if role != tidings.RoleAdmin && !slices.Contains(strings.Fields(example.allowedRoles), string(role)) {
					admin.withToken(token).assertResponse(http.StatusForbidden, line, body, `"code":"insufficient access"`, "role "+string(role))
				} else if response := admin.withToken(token).sendRequest(line, body); response.Status/100 != 2 {
					t.Errorf("%s %s: response=%d %s, expected 2xx", role, line, response.Status, response.Body)
				}
			}
		}
		for _, role := range tidings.Roles() {
			fixture, boundTenant := newApplicationFixture(admin, string(role), receiver.URL), ""
			if auth.RequiresTenant(role) {
				boundTenant = fixture.app
			}
			runExamples(role, fixture, createKey(t, s, role, boundTenant))
		}
		for role, body := range map[tidings.Role]string{tidings.RoleTenant: `{}`, tidings.RoleTenantViewer: `{"readOnly":true}`} {
			fixture := newApplicationFixture(admin, "portal-"+string(role), receiver.URL)
			runExamples(role, fixture, admin.requireStatus(http.StatusOK, "POST auth/app-portal-access/"+fixture.app, body).Token)
		}
		for _, example := range exampleRequests {
			for _, token := range []string{"", "wrong"} {
				admin.withToken(token).assertResponse(http.StatusUnauthorized, example.route, example.body, `"code":"authentication_failed"`)
			}
		}
	})
}

func TestGuaranteeTenantIsolation_OtherApplicationsResources_AreInaccessible(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		admin, receiver := newAPIClient(t, s), st.NewReceiver(t)
		own, other := newApplicationFixture(admin, "own", receiver.URL), newApplicationFixture(admin, "other", receiver.URL)
		admin.createMessage(other.app, "a", "") // caches the application by its id
		snapshotOther := func() string {
			return admin.sendRequest("GET app/other/endpoint", "").Body + admin.sendRequest("GET app/other/msg", "").Body + admin.sendRequest("GET app/other", "").Body
		}
		before := snapshotOther()
		tokens := []string{createKey(t, s, tidings.RoleTenant, own.app), createKey(t, s, tidings.RolePublisher, own.app),
			admin.requireStatus(http.StatusOK, "POST auth/app-portal-access/own", `{}`).Token}
		mixed, missing := other, other
		mixed.app, missing.app = own.app, "missing"
		for _, example := range exampleRequests {
			if !strings.Contains(example.route, "{app}") && !strings.Contains(example.route, "{reference}") {
				continue
			}
			body := other.expandPlaceholders(example.body)
			for _, token := range tokens {
				actual := admin.withToken(token).sendRequest(other.expandPlaceholders(example.route), body)
				expected := admin.withToken(token).sendRequest(missing.expandPlaceholders(example.route), body)
				if actual.Status/100 != 4 || actual.Body != expected.Body {
					t.Errorf("%s: response=%d %s, expected that of a missing application: %s", example.route, actual.Status, actual.Body, expected.Body)
				}
			}
			isUpsert := example.route == "PUT app/{app}/endpoint/{endpoint}"
			if !isUpsert && (strings.Contains(example.route, "{endpoint}") || strings.Contains(example.route, "{message}")) {
				admin.assertResponse(http.StatusNotFound, mixed.expandPlaceholders(example.route), body, `"code":"not_found"`)
			}
		}
		admin.assertResponse(http.StatusNotFound, "GET app/own/msg/"+own.message+"/attempt/"+other.attempt, "")
		admin.assertResponse(http.StatusOK, "POST app/own/msg/bulk-expunge", `{"ids":["`+other.message+`"]}`, "not-found")
		testutil.AssertEqual(t, "the other application", snapshotOther(), before)
	})
}
