package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/console"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestPortalLink_FetchedByScanner_StillWorksExactlyOnce(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		link, scanner := createPortalLink(t, s.Client.For("acme")), newAnonymousClient(t, s)
		scanner.getPage(link)
		scanner.sendRequest("HEAD "+link, "").requireStatus(statusOK)
		if scanner.cookie != nil {
			t.Error("GET or HEAD of the link set a session cookie")
		}
		newAnonymousClient(t, s).submitForm(link+"?next=/events", "").assertContains("No events yet").assertNotContains("/keys", "/tenants", "/suppressions")
		newAnonymousClient(t, s).sendRequest("POST "+link, "").requireStatus(statusUnauthorized).assertContains("no longer works")

		expiredLink := createPortalLink(t, s.Client.For("acme"))
		s.AdvanceClock(16 * time.Minute)
		newAnonymousClient(t, s).sendRequest("POST "+expiredLink, "").requireStatus(statusUnauthorized)
	})
}

func TestSession_SignOutExpiryOrRevocation_InvalidatesCookie(t *testing.T) {
	s := servertest.StartServer(t)
	key := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleAdmin}))(t)
	for _, endSession := range []func(*testClient){
		func(client *testClient) { client.submitForm("/sign-out", "").assertContains("You are signed out") },
		func(*testClient) { s.AdvanceClock(12*time.Hour + time.Second) },
		func(*testClient) { testutil.RequireNoError(t, s.Client.RevokeKey(t.Context(), key.ID)) },
	} {
		client := newAnonymousClient(t, s)
		client.submitForm("/sign-in", encodeForm("key", "\ufeff "+key.Key+"\r\n")).assertContains("Overview")
		endSession(client) // the client keeps its cookie, which the server must now reject
		if location := client.sendRequest("GET /keys?cursor=", "").requireStatus(statusRedirect).Header.Get("Location"); location != "/sign-in?next=%2Fkeys%3Fcursor%3D" {
			t.Errorf("location=%s, expected the sign-in page with the requested path as next", location)
		}
	}
}

func TestSignInPage_EndedCustomerSession_HasNoKeyInput(t *testing.T) {
	s := servertest.StartServer(t)
	expired, signedOut := newCustomerClient(t, s, "acme"), newCustomerClient(t, s, "acme")
	assertNoKeyPrompt := func(client *testClient) {
		client.getPage(client.sendRequest("GET /events", "").requireStatus(statusRedirect).Header.Get("Location")).assertContains("You are signed out").assertNotContains(`name="key"`)
		client.getPage("/sign-in").assertContains("Admin key")
	}
	signedOut.submitForm("/sign-out", "")
	assertNoKeyPrompt(signedOut)
	s.AdvanceClock(12*time.Hour + time.Second)
	assertNoKeyPrompt(expired)
}

func TestSignIn_NonAdminKey_IsRejected(t *testing.T) {
	s := servertest.StartServer(t)
	for role, tenant := range map[tidings.Role]string{tidings.RolePublisher: "", tidings.RoleMetrics: "", tidings.RoleTenant: "acme", tidings.RoleReader: "acme"} {
		key := testutil.RequireValue(s.Client.For(tenant).CreateKey(t.Context(), tidings.NewKey{Role: role}))(t)
		newAnonymousClient(t, s).sendRequest("POST /sign-in", "key="+key.Key).requireStatus(statusForbidden).assertContains("not an admin key").assertNotContains(key.Key)
	}
	newAnonymousClient(t, s).sendRequest("GET /keys", "", "Authorization: Bearer "+servertest.AdminKey).requireStatus(statusRedirect)
	if actual := s.SendRequest("GET /v1/keys", "", "Authorization: Bearer "+newOperatorClient(t, s).cookie.Value); actual.Status != statusUnauthorized {
		t.Errorf("with a session token as the API key, status=%d, expected 401", actual.Status)
	}
}

func TestSignIn_RepeatedFailures_AreRateLimitedPerClient(t *testing.T) {
	s := servertest.StartServer(t, func(c *server.Config) { c.TrustedProxy = c.AllowNetwork })
	client, validKeyForm := newAnonymousClient(t, s), "key="+servertest.AdminKey
	for range 12 {
		client.sendRequest("POST /sign-in", validKeyForm, "X-Forwarded-For: 2001:db8::1").requireStatus(statusRedirect)
	}
	for i := range 10 {
		client.sendRequest("POST /sign-in", "key=wrong", fmt.Sprintf("X-Forwarded-For: 192.0.2.%d, 2001:db8::%d", i, i)).requireStatus(statusUnauthorized)
	}
	client.sendRequest("POST /sign-in", validKeyForm, "X-Forwarded-For: 2001:db8::1").requireStatus(http.StatusTooManyRequests).assertContains("wait a minute")
	client.sendRequest("POST /sign-in", validKeyForm, "X-Forwarded-For: 192.0.2.1").requireStatus(statusRedirect)
	s.AdvanceClock(time.Minute)
	client.sendRequest("POST /sign-in", validKeyForm, "X-Forwarded-For: 2001:db8::1").requireStatus(statusRedirect)
}

func TestSignIn_ForwardedAddressFromUnlistedPeer_DoesNotAvoidRateLimit(t *testing.T) {
	client := newAnonymousClient(t, servertest.StartServer(t))
	for i := range 10 {
		client.sendRequest("POST /sign-in", "key=wrong", fmt.Sprint("X-Forwarded-For: 192.0.2.", i)).requireStatus(statusUnauthorized)
	}
	client.sendRequest("POST /sign-in", "key=wrong", "X-Forwarded-For: 192.0.2.99").requireStatus(http.StatusTooManyRequests)
}

func TestSignIn_ExternalNextPath_RedirectsToRoot(t *testing.T) {
	s := servertest.StartServer(t)
	for next, expected := range map[string]string{"/destinations/a?tenant=b": "/destinations/a?tenant=b", "https://example.com": "/", "//example.com": "/",
		`/\example.com`: "/", "/\t/example.com": "/", "/..//example.com": "/", "/%2e%2e/up": "/", "events": "/"} {
		actual := newAnonymousClient(t, s).sendRequest("POST /sign-in?next="+url.QueryEscape(next), "key="+servertest.AdminKey).requireStatus(statusRedirect).Header.Get("Location")
		if actual != expected {
			t.Errorf("next=%q: location=%q, expected %q", next, actual, expected)
		}
	}
}

func TestFrameAncestors_EachRole_AllowEmbeddingOnlyThePortal(t *testing.T) {
	const ancestor = "https://app.example.com"
	for _, testCase := range []struct {
		publicURL         string
		ancestors         []string
		role              tidings.Role
		expectedCookie    string
		expectedAncestors string
	}{
		{"http://hooks.example.com", nil, tidings.RoleTenant, "Path=/; HttpOnly; SameSite=Lax", "'none'"},
		{"https://hooks.example.com", nil, tidings.RoleTenant, "Path=/; HttpOnly; Secure; SameSite=Lax", "'none'"},
		{"https://example.com/hooks", []string{" HTTPS://App.example.com/"}, tidings.RoleTenant, "Path=/hooks; HttpOnly; Secure; SameSite=None; Partitioned", ancestor},
		{"http://hooks.example.com", []string{ancestor}, tidings.RoleTenant, "Path=/; HttpOnly; SameSite=Lax", ancestor},
		{"https://hooks.example.com", []string{ancestor}, tidings.RoleAdmin, "Path=/; HttpOnly; Secure; SameSite=Lax", "'none'"},
	} {
		s := servertest.StartServer(t, func(config *server.Config) {
			config.PublicURL, config.Console.FrameAncestor = testCase.publicURL, testCase.ancestors
		})
		client := newOperatorClient(t, s)
		if testCase.role == tidings.RoleTenant {
			client = newCustomerClient(t, s, "acme")
		}
		if _, actual, _ := strings.Cut(client.cookie.Raw, "; "); actual != testCase.expectedCookie {
			t.Errorf("%+v: actual cookie attributes=%s", testCase, actual)
		}
		if policy := client.getPage("/").Header.Get("Content-Security-Policy"); !strings.HasSuffix(policy, "frame-ancestors "+testCase.expectedAncestors) || strings.Contains(policy, "unsafe") {
			t.Errorf("%+v: actual Content-Security-Policy=%s", testCase, policy)
		}
		newAnonymousClient(t, s).sendRequest("GET /sign-in", "", "Sec-Fetch-Dest: iframe").assertNotContains(`name="key"`)
	}
}

var urlAttributePattern = regexp.MustCompile(`(href|src|action)="([^"#]+)"`)

// TestLinks_PublicURLWithPrefix_AllResolve crawls all pages, so it also detects template execution errors.
func TestLinks_PublicURLWithPrefix_AllResolve(t *testing.T) {
	s := servertest.StartServer(t, func(config *server.Config) { config.PublicURL = "https://example.com/hooks/" })
	createAcmeResources(t, s)
	for _, client := range []*testClient{newOperatorClient(t, s), newCustomerClient(t, s, "acme")} {
		visitedURLs, queue := map[string]bool{}, []string{"/hooks/"}
		for ; len(queue) > 0; queue = queue[1:] {
			for _, match := range urlAttributePattern.FindAllStringSubmatch(client.getPage(queue[0]).Body, -1) {
				address := strings.NewReplacer("&amp;", "&", "&#43;", "+").Replace(match[2])
				if !strings.HasPrefix(address, "/hooks/") {
					t.Errorf("%s links to %s, expected the prefix /hooks/", queue[0], address)
				} else if match[1] != "action" && !visitedURLs[address] {
					visitedURLs[address], queue = true, append(queue, address)
				}
			}
		}
		if len(visitedURLs) < 30 {
			t.Errorf("visited %d URLs, expected at least 30", len(visitedURLs))
		}
	}
	// A reverse proxy may have stripped the prefix and rewritten the Host header.
	actual := newAnonymousClient(t, s).sendRequest("POST /sign-in?next=/events", "key="+servertest.AdminKey, "Origin: https://example.com").requireStatus(statusRedirect)
	if location := actual.Header.Get("Location"); location != "/hooks/events" {
		t.Errorf("location=%s, expected /hooks/events", location)
	}
}

func TestBrandSettings_CustomValues_AreServed(t *testing.T) {
	logo := filepath.Join(t.TempDir(), "Logo.SVG")
	testutil.RequireNoError(t, os.WriteFile(logo, []byte("<svg/>"), 0o600))
	for color, expected := range map[string]string{"#0B7285": "--brand:#0b7285;--on-brand:#fff", "fd0": "--brand:#ffdd00;--on-brand:#000"} {
		client := newAnonymousClient(t, servertest.StartServer(t, func(config *server.Config) {
			config.Console = console.Settings{BrandName: "Tea & <Co>", BrandLogo: logo, BrandColor: color}
		}))
		client.getPage("/sign-in").assertContains("Tea & <Co>")
		if !strings.Contains(client.getPage("/assets/console.css").Body, expected) {
			t.Errorf("with color=%q, the stylesheet does not contain %s", color, expected)
		}
		if actual := client.getPage("/assets/logo"); actual.Body != "<svg/>" || actual.Header.Get("Content-Type") != "image/svg+xml" {
			t.Errorf("logo=%q with Content-Type=%s, expected the SVG file", actual.Body, actual.Header.Get("Content-Type"))
		}
	}
}

func TestNew_InvalidSetting_NamesFlag(t *testing.T) {
	s := servertest.StartServer(t)
	for _, testCase := range []struct {
		flag     string
		settings console.Settings
	}{
		{"--brand-color", console.Settings{BrandColor: "red"}},
		{"--brand-color", console.Settings{BrandColor: "#fff;}"}},
		{"--brand-logo", console.Settings{BrandLogo: "absent.png"}},
		{"--brand-logo", console.Settings{BrandLogo: "console.go"}},
		{"--frame-ancestor", console.Settings{FrameAncestor: []string{"*"}}},
		{"--frame-ancestor", console.Settings{FrameAncestor: []string{"app.example.com"}}},
		{"--frame-ancestor", console.Settings{FrameAncestor: []string{"https://app.example.com/settings"}}},
		{"--frame-ancestor", console.Settings{FrameAncestor: []string{"https://a.example; script-src *"}}},
	} {
		if _, err := console.New(s.Service, testCase.settings, nil); err == nil || !strings.HasPrefix(err.Error(), testCase.flag) {
			t.Errorf("settings=%+v: err=%v, expected the prefix %s", testCase.settings, err, testCase.flag)
		}
	}
}
