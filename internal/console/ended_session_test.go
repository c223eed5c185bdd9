package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestForm_SessionExpired_IsKeptAndCanBeSentAgain(t *testing.T) {
	s := servertest.StartServer(t)
	client, description := newCustomerClient(t, s, "acme"), `Typed "once"`
	s.AdvanceClock(13 * time.Hour)
	page := client.sendRequest("POST /new-destination", encodeForm("id", "main", "url", servertest.NewReceiver(t).URL, "description", description)).
		requireStatus(statusUnauthorized).assertContains("Your session has ended", "Nothing was changed").assertNotContains(`"/sign-in`)
	client.submitForm(createPortalLink(t, s.Client.For("acme")), "")
	values, _ := page.parseInputs()
	client.formTenant = ""
	client.sendRequest("POST "+page.findFormAction("/new-destination"), values.Encode()).requireStatus(statusOK)
	testutil.AssertEqual(t, "description", testutil.RequireValue(s.Client.For("acme").Destination(t.Context(), "main"))(t).Description, description)
}

func TestSignInPage_CustomerWithoutSessionCookie_HasNoKeyInput(t *testing.T) {
	s := servertest.StartServer(t, func(config *server.Config) { config.Console.FrameAncestor = []string{"https://app.example.com"} })
	getSignInPage := func(client *testClient, target string) pageResponse {
		return client.getPage(client.sendRequest("GET "+target, "").requireStatus(statusRedirect).Header.Get("Location"))
	}
	// A browser deletes the session cookie at sign-out, and a new tab has no cookie of an iframe.
	customer, operator := newCustomerClient(t, s, "acme"), newOperatorClient(t, s)
	customer.cookie, operator.cookie = nil, nil
	getSignInPage(customer, "/").assertNotContains(`name="key"`)
	getSignInPage(newAnonymousClient(t, s), "/verify?tenant=acme").assertNotContains(`name="key"`)
	getSignInPage(operator, "/verify?tenant=acme").assertContains("Admin key")

	newCustomerClient(t, s, "acme").sendRequest("POST /new-destination", encodeForm("url", servertest.NewReceiver(t).URL), "Sec-Fetch-Dest: iframe").
		assertContains("Copy it now", "how to verify").assertNotContains("_blank")
}

func TestPortalLink_MoreTenantsThanCookieLimit_EndsOldestSession(t *testing.T) {
	s := servertest.StartServer(t)
	client := newAnonymousClient(t, s)
	for i := range 21 {
		client.sendRequest("POST "+createPortalLink(t, s.Client.For(fmt.Sprint("t", i))), "").requireStatus(http.StatusSeeOther)
	}
	client.sendRequest("GET /?tenant=t0", "").requireStatus(statusRedirect)
	client.getPage("/?tenant=t1")
	testutil.AssertEqual(t, "tenant count", len(testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{}))), 21)
}
