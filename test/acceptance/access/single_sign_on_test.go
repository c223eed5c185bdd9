package access_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth/oidc"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func (p *mockProvider) configureServer(c *server.Config) {
	c.OIDC.Issuer, c.OIDC.ClientID, c.Keys.OIDCClientSecret = p.URL, clientID, clientSecret
	c.OIDC.Roles = []oidc.RoleMapping{{Group: "staff", Role: tidings.RoleViewer}, {Group: "ops", Role: tidings.RoleAdmin}}
}

// startSignIn returns the request with which the browser comes back from the provider.
func (b browser) startSignIn(s *st.Server, p *mockProvider) string {
	b.t.Helper()
	return "GET " + p.authorizeRequest(b.t, b.requireStatus(s, http.StatusSeeOther, "GET /oidc/sign-in?next=/events", "").Header.Get("Location"))
}

func (b browser) signIn(s *st.Server, p *mockProvider) browser {
	b.t.Helper()
	b.requireStatus(s, http.StatusSeeOther, b.startSignIn(s, p), "")
	return b
}

func TestSingleSignOn_ProviderResponses_GrantRoleOrRefuse(t *testing.T) {
	t.Parallel()
	p := startMockProvider(t)
	s := st.StartServer(t, p.configureServer)
	const invalid, unmapped = "anonymous reason=invalid_response", "user:ops@example.com reason=no_mapped_group"
	for name, test := range map[string]struct {
		behavior       providerBehavior
		expectedStatus int
		expectedEntry  string // the actor, and the role or the reason
		expectedLog    string
	}{
		"two mapped groups":  {providerBehavior{idToken: claims{"groups": []string{"staff", "ops"}}}, 303, "user:ops@example.com admin", ""},
		"group as a string":  {providerBehavior{idToken: claims{"groups": "staff"}}, 303, "user:ops@example.com viewer", ""},
		"groups in UserInfo": {providerBehavior{idToken: claims{"groups": nil}, userInfo: claims{"groups": "staff"}}, 303, "user:ops@example.com viewer", ""},
		"unverified email":   {providerBehavior{idToken: claims{"email_verified": false}}, 303, "user:u1 admin", ""},
		"oversized email":    {providerBehavior{idToken: claims{"email": strings.Repeat("a", 256)}}, 401, invalid, "longer than 255 bytes"},
		"no mapped group":    {providerBehavior{idToken: claims{"groups": []string{"OPS"}}}, 403, unmapped, ""},
		"no groups":          {providerBehavior{idToken: claims{"groups": nil}}, 403, unmapped, ""},
		"wrong nonce":        {providerBehavior{idToken: claims{"nonce": "another"}}, 401, invalid, "nonce does not match"},
		"no nonce":           {providerBehavior{idToken: claims{"nonce": nil}}, 401, invalid, "nonce does not match"},
		"wrong audience":     {providerBehavior{idToken: claims{"aud": "another"}}, 401, invalid, "expected audience"},
		"wrong party":        {providerBehavior{idToken: claims{"aud": []string{clientID, "another"}, "azp": "another"}}, 401, invalid, "is another client"},
		"wrong issuer":       {providerBehavior{idToken: claims{"iss": p.URL + "/another"}}, 401, invalid, "different provider"},
		"expired token":      {providerBehavior{idToken: claims{"exp": time.Now().Unix() - 1}}, 401, invalid, "token is expired"},
		"wrong signature":    {providerBehavior{usesUnknownKey: true}, 401, invalid, "failed to verify signature"},
		"another's UserInfo": {providerBehavior{idToken: claims{"groups": nil}, userInfo: claims{"sub": "u2", "groups": "ops"}}, 401, invalid, "sub of UserInfo"},
		"token outage":       {providerBehavior{failingPath: "/token"}, 503, "anonymous reason=provider_unavailable", "status=503"},
	} {
		t.Run(name, func(t *testing.T) {
			s.AdvanceClock(time.Minute) // starts a new window of the sign-in rate limiter
			p.setBehavior(test.behavior)
			b, logLength := newBrowser(t), len(s.GetLog())
			entries := s.CaptureAuditEntries(func() { b.requireStatus(s, test.expectedStatus, b.startSignIn(s, p), "") })
			if len(entries) != 1 || entries[0].Actor+" "+string(entries[0].Role)+entries[0].Detail != test.expectedEntry {
				t.Errorf("entries=%+v, expected %s", entries, test.expectedEntry)
			}
			if log := s.GetLog()[logLength:]; !strings.Contains(log, test.expectedLog) {
				t.Errorf("log=%q, expected it to contain %q", log, test.expectedLog)
			}
			if test.expectedStatus == http.StatusSeeOther {
				b.requireStatus(s, http.StatusOK, "GET /destinations", "")
			} else {
				b.requireSignedOut(s)
			}
		})
	}
}

func TestSingleSignOn_WrongStateOrCode_IsRefused(t *testing.T) {
	t.Parallel()
	p := startMockProvider(t)
	s, b := st.StartServer(t, p.configureServer), newBrowser(t)
	statePattern := regexp.MustCompile(`&state=.*`)
	b.requireStatus(s, http.StatusUnauthorized, b.startSignIn(s, p)+"X", "")
	b.requireStatus(s, http.StatusUnauthorized, statePattern.ReplaceAllString(b.startSignIn(s, p), ""), "")

	// Another browser's callback fails on the state, and its code on the PKCE verifier.
	otherCallback := newBrowser(t).startSignIn(s, p)
	b.requireStatus(s, http.StatusUnauthorized, otherCallback, "")
	b.requireStatus(s, http.StatusUnauthorized, statePattern.ReplaceAllString(otherCallback, statePattern.FindString(b.startSignIn(s, p))), "")

	b.requireStatus(s, http.StatusForbidden, b.startSignIn(s, p)+"&error=access_denied", "")
	expiredCallback := b.startSignIn(s, p)
	s.AdvanceClock(15 * time.Minute)
	b.requireStatus(s, http.StatusUnauthorized, expiredCallback, "")
	b.requireSignedOut(s)

	firstTab, secondTab := b.startSignIn(s, p), b.startSignIn(s, p)
	testutil.AssertEqual(t, "location", b.requireStatus(s, http.StatusSeeOther, firstTab, "").Header.Get("Location"), "/events")
	b.requireStatus(s, http.StatusSeeOther, secondTab, "")
	b.requireStatus(s, http.StatusUnauthorized, firstTab, "")
	if strings.Contains(s.GetLog(), clientSecret) {
		t.Error("the log contains the client secret, which the provider's error echoed")
	}
}

func TestSingleSignOn_ProviderDown_KeysAndSessionsWork(t *testing.T) {
	t.Parallel()
	p := startMockProvider(t)
	p.setBehavior(providerBehavior{failingPath: "*"})
	s := st.StartServer(t, p.configureServer)
	newBrowser(t).requireStatus(s, http.StatusServiceUnavailable, "GET /oidc/sign-in", "")
	newBrowser(t).requireStatus(s, http.StatusSeeOther, "POST /sign-in", "key="+createKey(t, s, "", tidings.RoleViewer).Key)

	p.setBehavior(providerBehavior{})
	b := newBrowser(t).signIn(s, p)
	p.Close()
	s.AdvanceClock(time.Minute)
	b.requireStatus(s, http.StatusOK, "GET /keys", "")
	newBrowser(t).requireStatus(s, http.StatusServiceUnavailable, "GET /oidc/sign-in", "")
}

func TestSingleSignOn_TwoNodes_ShareFlowsAndSessions(t *testing.T) {
	t.Parallel()
	p, b := startMockProvider(t), newBrowser(t)
	first := st.StartServer(t, p.configureServer, st.WithDatabase(pgtest.CreateDatabase(t)), func(c *server.Config) { c.PublicURL = "http://127.0.0.1" })
	b.requireStatus(first.StartNode(), http.StatusSeeOther, b.startSignIn(first, p), "")
	b.requireStatus(first, http.StatusSeeOther, "POST /new-tenant", "name=acme")
	b.requireStatus(first, http.StatusSeeOther, "POST /sign-out", "")
	entries := listAuditEntries(t, first.Client, tidings.AuditQuery{Actor: "user:ops@example.com", Action: "session.*"})
	assertEntries(t, entries, "user:ops@example.com session.sign_out []", "user:ops@example.com session.sign_in u1 []")
	testutil.AssertEqual(t, "actor", listAuditEntries(t, first.Client, tidings.AuditQuery{Target: "acme"})[0].Actor, "user:ops@example.com")
}

func TestSingleSignOn_ChangedSettings_EndAffectedSessions(t *testing.T) {
	t.Parallel()
	p := startMockProvider(t)
	s, keyBrowser := st.StartServer(t, p.configureServer), newBrowser(t)
	userBrowser := newBrowser(t).signIn(s, p)
	keyBrowser.requireStatus(s, http.StatusSeeOther, "POST /sign-in", "key="+st.AdminKey)

	s.Config.OIDC.DisableKeySignIn = true
	s.RestartServer()
	keyBrowser.requireSignedOut(s)
	keyBrowser.requireStatus(s, http.StatusForbidden, "POST /sign-in", "key="+st.AdminKey)
	if page := keyBrowser.requireStatus(s, http.StatusOK, "GET /sign-in", "").Body; strings.Contains(page, `type="password"`) {
		t.Error("the sign-in page asks for a key")
	}
	userBrowser.requireStatus(s, http.StatusOK, "GET /keys", "")
	link, customer := testutil.RequireValue(s.Client.For("acme").CreatePortalLink(t.Context()))(t), newBrowser(t)
	customer.requireStatus(s, http.StatusSeeOther, "POST "+strings.TrimPrefix(link.URL, s.URL), "")
	customer.requireStatus(s, http.StatusOK, "GET /destinations?tenant=acme", "")

	s.Config.OIDC.Roles = []oidc.RoleMapping{{Group: "ops", Role: tidings.RoleViewer}}
	s.RestartServer()
	userBrowser.requireSignedOut(s)
	userBrowser.signIn(s, p).requireStatus(s, http.StatusForbidden, "GET /keys", "")
}

func TestSingleSignOn_NextPathWithEncodedSlash_RedirectsWithinConsole(t *testing.T) {
	t.Parallel()
	p := startMockProvider(t)
	s, b := st.StartServer(t, p.configureServer), newBrowser(t)
	for nextPath, expected := range map[string]string{"/%2Fexample.com/é": "/", `/%2fexample.com/"`: "/", "/events/a%2Fb": "/events/a%2Fb"} {
		query := "?next=" + url.QueryEscape(nextPath)
		response := b.requireStatus(s, http.StatusSeeOther, "POST /sign-in"+query, "key="+st.AdminKey)
		testutil.AssertEqual(t, "location after key sign-in with next="+nextPath, response.Header.Get("Location"), expected)
		callback := p.authorizeRequest(t, b.requireStatus(s, http.StatusSeeOther, "GET /oidc/sign-in"+query, "").Header.Get("Location"))
		response = b.requireStatus(s, http.StatusSeeOther, "GET "+callback, "")
		testutil.AssertEqual(t, "location after single sign-on with next="+nextPath, response.Header.Get("Location"), expected)
	}
}
