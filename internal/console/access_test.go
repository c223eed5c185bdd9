package console_test

import (
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var controlPattern = regexp.MustCompile(`<a [^>]*href="(/[^"]*)"|<form [^>]*method="post"[^>]*action="(/[^"]*)"`)

// deniedRoutesByRole matches the patterns of the routes that each role may not use.
var deniedRoutesByRole = map[tidings.Role]string{
	tidings.RoleBackend:      `keys|/suppressions|/erase|/dispatch|/alert-email/test`,
	tidings.RoleSupport:      `keys|/suppressions|/new-(destination|tenant|event-type)|/edit|/(tenants|event-types)/|^POST /(dispatch|alert-email|event|destinations/.*/(state|rotate|delete))`,
	tidings.RoleViewer:       `^POST|keys|/suppressions|/new-|/edit|/(tenants|event-types)/`,
	tidings.RoleTenantViewer: `^POST|keys|/suppressions|/new-|/edit|/invalid-messages|/tenants|/event-types/`,
}

func newClientWithRole(t *testing.T, s *servertest.Server, role tidings.Role) *testClient {
	c := newAnonymousClient(t, s)
	if role == tidings.RoleTenantViewer {
		link := testutil.RequireValue(s.Client.For("acme").CreateReadOnlyPortalLink(t.Context()))(t)
		c.sendRequest("POST "+strings.TrimPrefix(link.URL, s.URL), "").requireStatus(statusRedirect)
	} else {
		key := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: role}))(t)
		c.sendRequest("POST /sign-in", "key="+key.Key).requireStatus(statusRedirect)
	}
	return c
}

func buildAcmeRequestLine(pattern, target string) string {
	method, _, _ := strings.Cut(pattern, " ")
	if strings.Contains(target, "?") {
		return method + " " + target + "&tenant=acme"
	}
	return method + " " + target + "?tenant=acme"
}

func TestPages_RestrictedRole_ShowsOnlyPermittedControls(t *testing.T) {
	s, mux := servertest.StartServer(t), http.NewServeMux()
	for _, row := range routePermissions {
		mux.Handle(row.pattern, http.NotFoundHandler())
	}
	placeholders, _ := createAcmeResources(t, s)
	testutil.RequireValue(s.Client.SetEventType(t.Context(), "order.paid", tidings.EventTypeChange{}))(t)
	for role, deniedRoutes := range deniedRoutesByRole {
		client, isDenied := newClientWithRole(t, s, role), regexp.MustCompile(deniedRoutes).MatchString
		for _, row := range routePermissions {
			if row.anonymousStatus != statusSignInRedirect || row.pattern == "POST /sign-out" {
				continue
			}
			line := buildAcmeRequestLine(row.pattern, placeholders.Replace(row.target))
			if isDenied(row.pattern) {
				client.sendRequest(line, placeholders.Replace(row.form)).requireStatus(statusForbidden)
				continue
			}
			if !strings.HasPrefix(line, http.MethodGet) {
				continue
			}
			for _, match := range controlPattern.FindAllStringSubmatch(client.sendRequest(line, "").requireStatus(row.operatorStatus).Body, -1) {
				method := http.MethodGet
				if match[2] != "" {
					method = http.MethodPost
				}
				_, pattern := mux.Handler(testutil.RequireValue(http.NewRequest(method, html.UnescapeString(match[1]+match[2]), nil))(t))
				if isDenied(pattern) && pattern != "POST /sign-out" {
					t.Errorf("%s: %s has a control for %s", role, line, pattern)
				}
			}
		}
	}
}

// unauditedRoutes are the POST routes whose request in routePermissions changes nothing.
var unauditedRoutes = []string{"POST /sign-in/{token}"}

func TestRoutes_EveryPost_WritesAuditEntry(t *testing.T) {
	s, consumesResource := servertest.StartServer(t), regexp.MustCompile(`/de|/erase|/revoke`).MatchString
	placeholders, _ := createAcmeResources(t, s)
	for _, row := range routePermissions {
		if !strings.HasPrefix(row.pattern, http.MethodPost) || slices.Contains(unauditedRoutes, row.pattern) {
			continue
		}
		s.AdvanceClock(time.Minute) // starts a new window of the sign-in rate limiter
		target := strings.Replace(row.target, "/unknown/", "/KEY/", 1)
		client, line := newOperatorClient(t, s), buildAcmeRequestLine(row.pattern, placeholders.Replace(target))
		entries := s.CaptureAuditEntries(func() { client.sendRequest(line, placeholders.Replace(row.form)) })
		if len(entries) == 0 || entries[0].Address != "127.0.0.1" {
			t.Errorf("%s: entries=%+v, expected one with the client's address", row.pattern, entries)
		}
		if consumesResource(row.pattern) {
			placeholders, _ = createAcmeResources(t, s)
		}
	}
	entries := s.CaptureAuditEntries(func() { newCustomerClient(t, s, "acme") })
	testutil.AssertEqual(t, "a customer's sign-in", entries[0].Actor+" "+entries[0].Action, "portal:"+entries[1].Target+" session.sign_in")
}
