package interop

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// openTab returns another tab of the same browser, which shares its cookies.
func (b *browser) openTab() *browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	testutil.RequireNoError(b.t, chromedp.Do(ctx))
	tab := &browser{b.t, ctx, b.axeSource}
	tab.setViewport(1280)
	tab.activateTab()
	return tab
}

func (b *browser) activateTab() {
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	testutil.RequireNoError(b.t, err)
}

func (b *browser) openPortal(client *tidings.Client, path string) {
	b.openURL(testutil.RequireValue(client.CreatePortalLink(b.t.Context()))(b.t).URL + "?next=" + url.QueryEscape(path))
	b.clickAndWaitForNavigation("Continue")
}

func (b *browser) goBack() {
	evaluateScript[bool](b, `history.back(); true`)
}

func TestBrowser_TwoTenantsInTwoTabs_EachEditsItsOwnDestination(t *testing.T) {
	firstTab, server, receiverURL := newBrowser(t), binarytest.StartServer(t), servertest.NewReceiver(t).URL
	first, second := server.Client.For("t1"), server.Client.For("t2")
	for name, client := range map[string]*tidings.Client{"t1": first, "t2": second} {
		testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{ID: "main", URL: new(receiverURL + "/" + name)}))(t)
	}
	firstTab.openPortal(first, "/destinations/main/edit")
	secondTab := firstTab.openTab()
	secondTab.openPortal(second, "/destinations/main/edit")

	firstTab.activateTab()
	testutil.RequireValue(first.ChangeDestination(t.Context(), "main", tidings.DestinationChange{URL: new(receiverURL + "/t1-moved")}))(t)
	firstTab.fillField("Description", "First shop"+kb.Enter)
	firstTab.waitForText("Someone else changed")
	firstTab.auditPage("conflict")
	firstTab.clickAndWaitForNavigation("Save changes")
	firstTab.waitForText("Your changes are saved")
	for _, label := range []string{"Keys", "API reference"} {
		firstTab.clickAndWaitForNavigation(label)
		firstTab.auditPage("portal-" + strings.Fields(label)[0])
	}
	firstTab.clickAndWaitForNavigation("Sign out")
	firstTab.goBack()
	firstTab.waitForText("This page belongs to t1")

	secondTab.activateTab()
	secondTab.fillField("Description", "Second shop"+kb.Enter)
	secondTab.waitForText("Your changes are saved")
	for client, expected := range map[*tidings.Client]string{first: "First shop /t1-moved", second: "Second shop /t2"} {
		d := testutil.RequireValue(client.Destination(t.Context(), "main"))(t)
		testutil.AssertEqual(t, "description and path", d.Description+" "+strings.TrimPrefix(d.URL, receiverURL), expected)
	}
	secondTab.clickAndWaitForNavigation("Sign out")
	secondTab.goBack()
	secondTab.waitForExpression(`location.search.includes("next=")`)
	if strings.Contains(secondTab.getPageText(), "Admin key") {
		t.Error("after signing out and going back, a customer is asked for the admin key")
	}
}

func TestBrowser_BacklogReplayedTwice_ShowsEachOutcome(t *testing.T) {
	b, server := newBrowser(t), binarytest.StartServer(t)
	acme := server.Client.For("acme")
	_, mockReceiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: servertest.NewRetrySchedule()})
	mockReceiver.SetStatus(http.StatusInternalServerError)
	for i := range 30 {
		servertest.PublishEvent(t, acme, tidings.Event{Type: map[bool]string{true: "order.rejected", false: "order.created"}[i < 4]})
	}
	servertest.WaitForEmptyQueue(t, acme)
	mockReceiver.SetHandler(func(w http.ResponseWriter, r servertest.Request) {
		if strings.Contains(string(r.Body), "order.rejected") {
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	b.openPortal(acme, "/dead-letters")
	b.waitForText("30 dead letters")
	b.clickAndWaitForNavigation("Replay in bulk")
	b.clickAndWaitForNavigation("Count them")
	b.clickAndWaitForNavigation("Replay 30 deliveries")
	b.waitForText("4 of 30 deliveries failed")
	b.auditPage("replay-outcome")

	mockReceiver.SetHandler(func(http.ResponseWriter, servertest.Request) {})
	b.goBack()
	b.clickAndWaitForNavigation("Replay 30 deliveries")
	b.waitForText("Delivered 4 deliveries")
	testutil.AssertEqual(t, "request count", len(mockReceiver.ListRequests()), 64)
	b.clickAndWaitForNavigation("Dead letters")
	b.waitForText("0 dead letters")
	b.auditPage("recent-replays")
}

func TestBrowser_LiveListInterrupted_SaysWhy(t *testing.T) {
	b, proxy := newBrowser(t), httptest.NewUnstartedServer(nil)
	server := binarytest.StartServer(t, "--public-url", "http://"+proxy.Listener.Addr().String())
	var isDown atomic.Bool
	reverseProxy := httputil.NewSingleHostReverseProxy(testutil.RequireValue(url.Parse(server.URL))(t))
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Load() {
			panic(http.ErrAbortHandler)
		}
		reverseProxy.ServeHTTP(w, r)
	})
	proxy.Start()
	defer proxy.Close()
	acme := server.Client.For("acme")
	b.openPortal(acme, "/events?live=on")
	evaluateScript[bool](b, `getSelection().selectAllChildren(document.querySelector("h1")); true`)
	b.waitForText("paused while text is selected")
	isDown.Store(true)
	evaluateScript[bool](b, `getSelection().empty(); true`)
	b.waitForText("The server is not responding")
	b.auditPage("live-interrupted")
	isDown.Store(false)
	b.waitForText(servertest.PublishEvent(t, acme, tidings.Event{}))
	b.waitForExpression(`!document.getElementById("live-status").textContent`)
}

func TestBrowser_LongTenantNameErasureAndChart_AreShownTruly(t *testing.T) {
	b, server := newBrowser(t), binarytest.StartServer(t)
	name := strings.Repeat("W", 68)
	testutil.RequireValue(server.Client.For(name).CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader}))(t)
	zone := b.setTimeZone("America/Los_Angeles")
	b.signIn(server.URL + "/keys?tenant=" + name)
	b.auditPage("long-tenant")
	b.waitForExpression(buildElementQuery("button", "Revoke") + `.getBoundingClientRect().right <= innerWidth`)

	b.clickAndWaitForNavigation("Suppressions")
	b.fillField("Subject", "someone")
	b.clickControl("Also erase")
	b.fillField("Type erase", "erase"+kb.Enter)
	b.waitForText("Suppress and erase this subject?")
	b.auditPage("erase-dialog")
	b.clickAndWaitForNavigation("Suppress and erase subject")
	b.waitForText("stored data about the subject is")

	b.clickAndWaitForNavigation("Overview")
	b.clickAndWaitForNavigation("Week")
	b.waitForExpression(`location.search.includes("timeZone")`)
	lastTick := evaluateScript[time.Time](b, `document.querySelector(".x-axis time:last-child").dateTime`)
	testutil.AssertEqual(t, "local time of the last tick", lastTick.In(zone).Format("15:04"), "00:00")
	b.auditPage("week")
}
