package interop

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// startServerWithProvider starts oidc-provider, and a server that is its client.
func startServerWithProvider(t *testing.T) *binarytest.Server {
	const clientSecret = "a secret: with+reserved/characters"
	provider := exec.CommandContext(t.Context(), pgtest.RequireProgram(t, "node"), "oidc_provider.mjs")
	provider.Stderr = t.Output()
	input, output := testutil.RequireValue(provider.StdinPipe())(t), bufio.NewScanner(testutil.RequireValue(provider.StdoutPipe())(t))
	testutil.RequireNoError(t, provider.Start())
	t.Cleanup(func() { _ = provider.Wait() }) // the test's context kills it
	if !output.Scan() {
		t.Fatal("oidc_provider.mjs printed no issuer: run npm ci first")
	}
	server := binarytest.NewServer(t, "--oidc-issuer", output.Text(), "--oidc-client-id", "tidings", "--oidc-role", "helpdesk=support", "--oidc-role", "ops=admin")
	server.Env = append(server.Env, "TIDINGS_OIDC_CLIENT_SECRET="+clientSecret)
	server.StartProcess()
	testutil.RequireNoError(t, json.NewEncoder(input).Encode(map[string]string{"clientSecret": clientSecret, "redirectUri": server.URL + "/oidc/callback"}))
	testutil.RequireNoError(t, input.Close())
	for output.Text() != "ready" {
		if !output.Scan() {
			t.Fatal("oidc_provider.mjs exited before it was ready")
		}
	}
	return server
}

func TestBrowser_SingleSignOn_GrantsRoleOfMappedGroup(t *testing.T) {
	b, server := newBrowser(t), startServerWithProvider(t)
	destination, _ := servertest.CreateReceiverDestination(t, server.Client.For("acme"), tidings.DestinationChange{Description: new("Orders")})
	testutil.RequireValue(server.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleBackend}))(t)
	pageURL := server.URL + "/destinations/" + destination.ID + "?tenant=acme"

	b.openURL(pageURL)
	b.auditPage("single-sign-on")
	b.clickControl("Sign in with single sign-on")
	b.fillField("User name", "guest"+kb.Enter)
	b.waitForText("guest@example.com is in no group")
	b.auditPage("single-sign-on-refused")

	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{}) // ends the session at the provider
	testutil.RequireNoError(t, err)
	b.clickControl("Try again")
	b.fillField("User name", "sam"+kb.Enter)
	b.waitForText("Send a test")
	testutil.AssertEqual(t, "URL after sign-in", evaluateScript[string](b, `location.href`), pageURL)
	testutil.AssertEqual(t, "support has an Edit button", evaluateScript[bool](b, `Boolean(`+buildElementQuery("a, button", "Edit")+`)`), false)
	b.auditPage("destination-as-support")
	b.clickControl("Send a test")
	b.clickAndWaitForNavigation("Send test")

	b.openURL(server.URL + "/audit-log")
	b.waitForExpression(`/destination\.test[^]*?user:sam@example\.com/.test(document.querySelector("tbody tr").innerText)`)
	b.auditPage("audit-log")
}
