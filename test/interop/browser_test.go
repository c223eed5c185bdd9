package interop

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/receiver"
)

func (b *browser) signIn(url string) {
	b.t.Helper()
	b.openURL(url)
	b.fillField("Admin key", servertest.AdminKey+kb.Enter)
	b.waitForText("Sign out")
}

func createPortalLink(t *testing.T, server *binarytest.Server) string {
	return testutil.RequireValue(server.Client.For("acme").CreatePortalLink(t.Context()))(t).URL
}

func TestBrowser_Operator_CompletesDestinationLifecycle(t *testing.T) {
	b, server := newBrowser(t), binarytest.StartServer(t)
	b.signIn(server.URL + "/?tenant=acme")
	b.runDestinationLifecycle(server.Client.For("acme"))
}

// The reverse proxy strips a path prefix and rewrites the Host header.
func TestBrowser_TenantBehindProxy_CompletesDestinationLifecycle(t *testing.T) {
	b, proxy := newBrowser(t), httptest.NewUnstartedServer(nil)
	server := binarytest.StartServer(t, "--public-url", "http://"+proxy.Listener.Addr().String()+"/hooks", "--brand-name", "Teapot", "--brand-color", "#ffd400")
	proxy.Config.Handler = http.StripPrefix("/hooks", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(testutil.RequireValue(url.Parse(server.URL))(t))
	}})
	proxy.Start()
	defer proxy.Close()
	b.openURL(createPortalLink(t, server))
	b.clickAndWaitForNavigation("Continue")
	if text := b.getPageText(); !strings.Contains(text, "Teapot") || strings.Contains(text, "Suppressions") {
		t.Errorf("expected the brand name and no operator menu in the portal, actual text:\n%s", text)
	}
	b.runDestinationLifecycle(server.Client.For("acme"))
}

// runDestinationLifecycle adds and tests a destination, replays a failed delivery, rotates the secret and deletes the destination.
func (b *browser) runDestinationLifecycle(client *tidings.Client) {
	mockReceiver := servertest.NewReceiver(b.t)
	secret := b.addAndTestDestination(mockReceiver)
	b.failAndReplayDelivery(client, mockReceiver, secret)
	b.rotateSecret(mockReceiver, secret)

	b.clickAndWaitForNavigation("Our shop")
	b.clickControl("Delete")
	b.clickControl("Cancel")
	b.clickControl("Delete")
	b.clickAndWaitForNavigation("Delete destination")
	b.waitForText("No destinations yet")
	b.clickAndWaitForNavigation("Sign out")
	b.waitForText("You are signed out")
}

// addAndTestDestination returns the signing secret that the page showed.
func (b *browser) addAndTestDestination(mockReceiver *servertest.Receiver) string {
	b.clickAndWaitForNavigation("Add destination")
	b.fillField("URL", "example")
	b.fillField("Description", "Our shop"+kb.Enter)
	b.waitForExpression(`document.activeElement.name === "url" && document.activeElement.ariaInvalid`)
	b.fillField("URL", mockReceiver.URL+kb.Enter)
	secret := b.readDisplayedSecret()
	runAction(b, chromedp.Reload())
	b.waitForText("Recent deliveries")
	if strings.Contains(b.getPageText(), secret) {
		b.t.Error("a reload shows the secret again")
	}
	b.sendTestDelivery()
	if !verifyNextRequest(b.t, mockReceiver, secret) {
		b.t.Error("the test delivery's signature is invalid for the displayed secret")
	}
	return secret
}

func (b *browser) failAndReplayDelivery(client *tidings.Client, mockReceiver *servertest.Receiver, secret string) {
	b.clickAndWaitForNavigation("Deliveries")
	b.clickAndWaitForNavigation("Start live updates")
	mockReceiver.SetStatus(http.StatusGone)
	servertest.PublishEvent(b.t, client, tidings.Event{Data: []byte(`{"id":9007199254740995}`)})
	mockReceiver.WaitForRequest()
	b.waitForText("410 Gone")
	b.clickAndWaitForNavigation("order.created")
	b.waitForText("permanently gone")
	b.waitForText("9007199254740995")
	b.auditPage(b.t.Name() + "-delivery")

	mockReceiver.SetStatus(http.StatusOK)
	b.clickAndWaitForNavigation("Our shop")
	b.clickAndWaitForNavigation("Enable")
	b.auditPage(b.t.Name() + "-destination")
	b.clickAndWaitForNavigation("order.created")
	b.clickAndWaitForNavigation("Replay")
	b.waitForText("Succeeded")
	if !verifyNextRequest(b.t, mockReceiver, secret) {
		b.t.Error("the replayed delivery's signature is invalid")
	}
}

func (b *browser) rotateSecret(mockReceiver *servertest.Receiver, oldSecret string) {
	b.clickAndWaitForNavigation("Our shop")
	b.clickControl("Rotate secret")
	runAction(b, chromedp.KeyEvent("Imm"))
	b.clickAndWaitForNavigation("Rotate now")
	newSecret := b.readDisplayedSecret()
	b.clickAndWaitForNavigation("Done")
	b.sendTestDelivery()
	if !verifyNextRequest(b.t, mockReceiver, newSecret) {
		b.t.Error("the signature is invalid for the new secret")
	}
	b.clickAndWaitForNavigation("Test again")
	if verifyNextRequest(b.t, mockReceiver, oldSecret) {
		b.t.Error("the signature is still valid for the old secret")
	}
}

func (b *browser) readDisplayedSecret() string {
	b.waitForText("Copy it now")
	b.auditPage(b.t.Name() + "-secret")
	return evaluateScript[string](b, `document.querySelector(".secret code").textContent`)
}

func (b *browser) sendTestDelivery() {
	b.clickControl("Send a test")
	b.clickAndWaitForNavigation("Send test")
	b.waitForText("200 OK")
}

// verifyNextRequest waits for a request to mockReceiver, and reports whether its signature is valid for secret.
func verifyNextRequest(t *testing.T, mockReceiver *servertest.Receiver, secret string) bool {
	received := mockReceiver.WaitForRequest()
	request := httptest.NewRequest(http.MethodPost, received.Target, bytes.NewReader(received.Body))
	request.Header = received.Header
	_, err := testutil.RequireValue(receiver.New(receiver.Config{Secrets: []string{secret}}))(t).Verify(request)
	return err == nil
}

func TestBrowser_PortalInIframe_SignsInOnlyUnderAllowedAncestor(t *testing.T) {
	b := newBrowser(t)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src=%q></iframe>`, r.FormValue("link"))
	}))
	defer host.Close()
	// Browsers treat localhost and 127.0.0.1 as different sites.
	_, port, _ := net.SplitHostPort(host.Listener.Addr().String())
	allowedOrigin := "http://localhost:" + port
	signInResults, proxy := make(chan bool, 100), httptest.NewUnstartedServer(nil)
	server := binarytest.StartServer(t, "--frame-ancestor", allowedOrigin, "--public-url", "http://"+proxy.Listener.Addr().String())
	reverseProxy := httputil.NewSingleHostReverseProxy(testutil.RequireValue(url.Parse(server.URL))(t))
	reverseProxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.URL.Path == "/destinations" {
			signInResults <- r.StatusCode == http.StatusOK
		}
		return nil
	}
	proxy.Config.Handler = reverseProxy
	proxy.Start()
	defer proxy.Close()

	b.openURL(allowedOrigin + "/?link=" + url.QueryEscape(createPortalLink(t, server)+"?next=/destinations"))
	select {
	case ok := <-signInResults:
		if !ok {
			t.Error("the request from the iframe had no valid session")
		}
	case <-time.After(testutil.DefaultTimeout):
		t.Fatal("timed out waiting for the iframe to sign in")
	}

	// Under a disallowed ancestor, the script does not run, so the link is not consumed.
	link := createPortalLink(t, server)
	b.openURL(host.URL + "/?link=" + url.QueryEscape(link))
	b.waitForExpression(`(() => { try { frames[0].origin } catch { return true } })()`)
	b.openURL(proxy.URL + "/events")
	b.waitForText("Admin key") // the partitioned cookie is not sent outside the iframe
	b.openURL(link)
	b.clickAndWaitForNavigation("Continue")
	b.waitForText("Webhooks of")
}

func TestBrowser_NonUTCTimeZone_ShowsAndFiltersByLocalTime(t *testing.T) {
	b, server := newBrowser(t), binarytest.StartServer(t)
	acme := server.Client.For("acme")
	zone := b.setTimeZone("Asia/Kathmandu")
	event := testutil.RequireValue(acme.EventRecord(t.Context(), servertest.PublishEvent(t, acme, tidings.Event{})))(t)
	b.signIn(server.URL + "/events")
	b.waitForText(event.AcceptedAt.In(zone).Format("Jan 2, 3:04:05"))
	for _, testCase := range []struct {
		sinceOffset  time.Duration
		expectedText string
	}{{time.Minute, "Nothing matches"}, {-time.Minute, event.ID}} {
		inputValue := event.AcceptedAt.Add(testCase.sinceOffset).In(zone).Format("2006-01-02T15:04")
		evaluateScript[string](b, `document.querySelector("[name=since]").value = `+quoteJS(inputValue))
		b.clickAndWaitForNavigation("Filter")
		b.waitForText(testCase.expectedText)
		b.waitForExpression(`document.querySelector("[name=since]").value === ` + quoteJS(inputValue))
	}
}

func TestBrowser_KeyboardAndMobileViewport_ControlsWork(t *testing.T) {
	b, server := newBrowser(t), binarytest.StartServer(t)
	id := servertest.PublishEvent(t, server.Client.For("acme"), tidings.Event{})
	b.signIn(server.URL)
	runAction(b, chromedp.KeyEvent(kb.Tab+kb.Enter))
	b.waitForExpression(`document.activeElement.id === "main"`)
	runAction(b, chromedp.KeyEvent("/"))
	b.waitForExpression(`document.activeElement.type === "search"`)
	runAction(b, chromedp.KeyEvent(kb.Backspace+id+kb.Enter)) // the driver types the slash even though its keydown was cancelled
	b.waitForText("No destination matched this event")

	b.setViewport(375)
	b.clickControl("Menu")
	b.assertAccessible()
	b.clickAndWaitForNavigation("Suppressions")
	b.fillField("Subject", "someone"+kb.Enter)
	b.waitForText("Suppress this subject?")
	if suppressions := testutil.CollectAll(t, server.Client.Suppressions(t.Context(), tidings.Paging{})); len(suppressions) > 0 {
		t.Error("pressing Enter bypassed the confirmation dialog")
	}
	b.clickAndWaitForNavigation("Suppress subject")
	b.waitForText("The suppression is active")
}
