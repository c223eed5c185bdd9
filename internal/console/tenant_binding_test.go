package console_test

import (
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// findFormAction returns the first form action that starts with prefix.
func (p pageResponse) findFormAction(prefix string) string {
	p.t.Helper()
	for _, match := range urlAttributePattern.FindAllStringSubmatch(p.Body, -1) {
		if match[1] == "action" && strings.HasPrefix(match[2], prefix) {
			return html.UnescapeString(match[2])
		}
	}
	p.t.Fatalf("%s has no form action with the prefix %s", p.requestLine, prefix)
	return ""
}

func TestPortal_TwoTenantsInOneBrowser_EachPageKeepsItsTenant(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		receiverURL := servertest.NewReceiver(t).URL
		for _, tenant := range []string{"t1", "t2"} {
			destination := tidings.NewDestination{ID: "main", URL: new(receiverURL + "/" + tenant)}
			testutil.RequireValue(s.Client.For(tenant).CreateDestination(t.Context(), destination))(t)
		}
		browser := newAnonymousClient(t, s)
		pageURL := browser.sendRequest("POST "+createPortalLink(t, s.Client.For("t1"))+"?next=/destinations/main/edit", "").Header.Get("Location")
		action := browser.getPage("/destinations/main/edit").findFormAction("/destinations/main/edit")
		browser.submitForm(createPortalLink(t, s.Client.For("t2")), "")

		form := encodeForm("url", receiverURL+"/t1-edited")
		browser.sendRequest("POST /destinations/main/edit", form).requireStatus(statusForbidden).assertContains("Nothing was changed")
		browser.submitForm(action, form).assertContains("Your changes are saved", "t1-edited")
		browser.getPage(pageURL).assertNotContains("/t2")
		browser.getPage("/destinations/main?tenant=t2").assertContains(receiverURL + "/t2").assertNotContains("t1-edited")
		browser.sendRequest("GET /?tenant=t3", "").requireStatus(statusForbidden).assertContains("belongs to t3").assertNotContains("tenant=t2")

		browser.submitForm(browser.getPage(pageURL).findFormAction("/sign-out"), "").assertContains("You are signed out")
		browser.sendRequest("GET "+pageURL, "").requireStatus(statusRedirect)
		browser.sendRequest("POST "+action, encodeForm("url", receiverURL)).requireStatus(statusUnauthorized)
		browser.getPage("/destinations/main?tenant=t2").assertContains(receiverURL + "/t2")
	})
}

func TestPortal_EveryPage_BindsLinksAndFormsToTenant(t *testing.T) {
	s := servertest.StartServer(t)
	createAcmeResources(t, s)
	client := newCustomerClient(t, s, "acme")
	visitedPaths := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		body := client.getPage(queue[0]).Body
		if !strings.Contains(body, `data-tenant="acme"`) {
			t.Errorf("%s has no data-tenant attribute", queue[0])
		}
		for _, match := range urlAttributePattern.FindAllStringSubmatch(body, -1) {
			target := testutil.RequireValue(url.Parse(html.UnescapeString(match[2])))(t)
			// The search form has the tenant in a hidden input.
			if strings.HasPrefix(target.Path, "/assets/") || target.Path == "/openapi.json" || target.Path == "/sign-out" || target.Path == "/find" {
				continue
			}
			if target.Query().Get("tenant") != "acme" {
				t.Errorf("%s refers to %s, expected tenant=acme in the query", queue[0], target)
			}
			if match[1] == "href" && !visitedPaths[target.Path] {
				visitedPaths[target.Path], queue = true, append(queue, target.Path)
			}
		}
	}
	if len(visitedPaths) < 14 {
		t.Errorf("visited %d paths, expected at least 14", len(visitedPaths))
	}
}
