package svix_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// A portalUser holds a portal token, and the session of its link.
type portalUser struct {
	client  apiClient
	token   string
	session string
}

func newPortalUser(c apiClient, body string) portalUser {
	c.t.Helper()
	access := c.requireStatus(http.StatusOK, "POST auth/app-portal-access/acme", body)
	link := strings.TrimPrefix(access.URL, c.server.URL+service.LinkPath)
	session := testutil.RequireValue(c.server.Service.RedeemLink(c.t.Context(), link))(c.t)
	return portalUser{newAPIClient(c.t, c.server).withToken(access.Token), access.Token, session.Token}
}

func (u portalUser) assertValidity(label string, expected bool) {
	t := u.client.t
	t.Helper()
	_, err := u.client.server.Service.AuthenticateSession(t.Context(), u.session)
	testutil.AssertEqual(t, label+": the session is valid", err == nil, expected)
	testutil.AssertEqual(t, label+": the token is valid", u.client.sendRequest("GET app/acme", "").Status == http.StatusOK, expected)
}

func TestPortalToken_EachWayToEnd_EndsTokenAndSession(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		admin := newAPIClient(t, s)
		first := newPortalUser(admin, `{"sessionId":"first","application":{"name":"Acme","uid":"acme"}}`)
		second, third, short := newPortalUser(admin, `{"sessionId":"second"}`), newPortalUser(admin, `{}`), newPortalUser(admin, `{"expiry":3600}`)
		tenantKey := admin.withToken(createKey(t, s, tidings.RoleTenant, admin.getResource("app/acme").ID))
		testutil.AssertEqual(t, "status on /v1", s.SendRequest("GET /v1/destinations", "", "Authorization: Bearer "+first.token).Status, http.StatusUnauthorized)

		admin.requireStatus(http.StatusNoContent, "POST auth/app/acme/expire-all", `{"sessionIds":["first"]}`)
		first.assertValidity("expired by session id", false)
		second.assertValidity("another session id", true)
		second.client.requireStatus(http.StatusNoContent, "POST auth/logout", "")
		second.assertValidity("logged out", false)
		tenantKey.assertResponse(http.StatusForbidden, "POST auth/logout", "")

		key := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleBackend}))(t)
		child := newPortalUser(admin.withToken(key.Key), `{}`)
		testutil.RequireNoError(t, s.Client.RevokeKey(t.Context(), key.ID))
		child.assertValidity("issued by a revoked key", false)

		admin.requireStatus(http.StatusNoContent, "POST auth/app/acme/expire-all", `{"expiry":7200}`)
		short.assertValidity("before its expiry", true)
		s.AdvanceClock(time.Hour)
		short.assertValidity("after its expiry", false)
		third.assertValidity("during the delay of expire-all", true)
		s.AdvanceClock(time.Hour)
		third.assertValidity("after the delay of expire-all", false)
		tenantKey.getResource("app/acme")
	})
}

func TestEventTypes_FeatureFlag_IsVisibleOnlyToTokensThatHaveIt(t *testing.T) {
	t.Parallel()
	admin := newAPIClient(t, st.StartServer(t))
	admin.createApplication("acme")
	admin.requireStatus(http.StatusCreated, "POST event-type", `{"name":"public","description":""}`)
	admin.requireStatus(http.StatusCreated, "POST event-type", `{"name":"beta.feature","description":"","featureFlag":"beta"}`)
	plain, flagged := newPortalUser(admin, `{"featureFlags":["other"]}`).client, newPortalUser(admin, `{"featureFlags":["beta"]}`).client
	testutil.AssertEqual(t, "types without the flag", joinIDs(plain.getResource("event-type").Data...), "public")
	testutil.AssertEqual(t, "types with the flag", joinIDs(flagged.getResource("event-type").Data...), "beta.feature public")
	testutil.AssertEqual(t, "types of an admin", joinIDs(admin.getResource("event-type").Data...), "beta.feature public")
	plain.assertResponse(http.StatusNotFound, "GET event-type/beta.feature", "")
	flagged.assertResponse(http.StatusOK, "GET event-type/beta.feature", "", `"featureFlags":["beta"]`)
}

func TestCORS_ListedAndOtherOrigins_AllowsOnlyListed(t *testing.T) {
	t.Parallel()
	var origin svix.Origin
	for _, invalid := range []string{"*", "https://*.example.com", "example.com", "https://example.com/path", "null", "ftp://example.com"} {
		if origin.UnmarshalText([]byte(invalid)) == nil {
			t.Errorf("the origin %q was accepted", invalid)
		}
	}
	testutil.RequireNoError(t, origin.UnmarshalText([]byte("https://App.example.com:443/")))
	admin := newAPIClient(t, st.StartServer(t, func(c *server.Config) { c.Svix.SvixAllowOrigin = []svix.Origin{origin} }))
	for origin, allowedOrigin := range map[string]string{"https://app.example.com": "https://app.example.com", "https://app.example.com.test": ""} {
		browser := admin.withHeader("Origin: " + origin).withHeader("Access-Control-Request-Headers: authorization,svix-req-id")
		for _, line := range []string{"OPTIONS app", "GET app", "GET app/missing"} {
			testutil.AssertEqual(t, origin+" "+line, browser.sendRequest(line, "").Header.Get("Access-Control-Allow-Origin"), allowedOrigin)
		}
		preflight := browser.withToken("").sendRequest("OPTIONS app", "")
		isAllowed := preflight.Status == http.StatusNoContent && preflight.Header.Get("Access-Control-Allow-Headers") == "authorization,svix-req-id"
		testutil.AssertEqual(t, origin+" passes the preflight", isAllowed, allowedOrigin != "")
	}
}
