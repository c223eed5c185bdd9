package interop

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// newerOrderCount is more than the console searches in one request.
const newerOrderCount = 27_000

func publishNewerOrders(t *testing.T, client *tidings.Client) {
	events := make([]tidings.Event, newerOrderCount)
	for i := range events {
		events[i] = tidings.Event{Type: "order.created", Data: fmt.Appendf(nil, `{"order":"ORD-%d"}`, 500_000+i)}
	}
	for batch := range slices.Chunk(events, 1000) {
		testutil.RequireValue(client.PublishBatch(t.Context(), batch))(t)
	}
}

func (b *browser) submitSearchBox(text string) {
	b.t.Helper()
	evaluateScript[bool](b, `document.querySelector("[type=search]").focus(); true`)
	runAction(b, chromedp.KeyEvent(text+kb.Enter))
}

// startGatedProxy starts a proxy that forwards a request for a later page only when it receives from the returned channel.
func startGatedProxy(t *testing.T, proxy *httptest.Server, targetURL string) chan<- struct{} {
	target, permits := testutil.RequireValue(url.Parse(targetURL))(t), make(chan struct{})
	forwarder := httputil.NewSingleHostReverseProxy(target)
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("cursor") {
			select {
			case <-permits:
			case <-r.Context().Done():
				return
			case <-t.Context().Done():
				return
			}
		}
		forwarder.ServeHTTP(w, r)
	})
	proxy.Start()
	t.Cleanup(proxy.Close)
	return permits
}

func TestBrowser_OrderNumber_FindsEventAmongThousands(t *testing.T) {
	b, proxy := newBrowser(t), httptest.NewUnstartedServer(nil)
	server := binarytest.StartServer(t, "--public-url", "http://"+proxy.Listener.Addr().String())
	permits, client := startGatedProxy(t, proxy, server.URL), server.Client.For("acme")
	_, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{
		Profile: new("foreshock"), EventTypes: &[]string{"order.paid", "order.shipped"}, Retry: servertest.NewRetrySchedule()})
	receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		w.Header().Set("X-Request-Id", "req-42")
		w.Header().Set("Set-Cookie", "session=secret")
		http.Error(w, "The warehouse is closed.", http.StatusConflict)
	})
	data := []byte(`{"customer":{"name":"Zo\u00eb","country":"NL"},"order":"ORD-1234","items":[{"sku":"TEA-250","quantity":2}],"total":"19.50"}`)
	servertest.PublishEvent(t, client, tidings.Event{Type: "order.paid", Data: data, Subjects: []string{"zoe"}})
	attemptID := receiver.WaitForRequest().Header.Get("Foreshock-Delivery-Id")
	publishNewerOrders(t, client)
	servertest.PublishEvent(t, client, tidings.Event{Type: "order.shipped", Data: data})
	servertest.WaitForEmptyQueue(t, client)

	b.openURL(createPortalLink(t, server))
	b.clickAndWaitForNavigation("Continue")
	b.waitForExpression(`/p95: (<1|[\d.]+) m?s/.test(document.body.innerText)`)
	b.saveSearchScreenshots("search-overview")
	b.submitSearchBox("ord-1234")
	b.waitForText("Searched back to")
	b.waitForExpression(`document.querySelectorAll("mark").length === 1`)
	b.auditPage("search-running")
	b.clickControl("Stop searching")
	b.waitForText("You stopped the search")

	b.submitSearchBox(attemptID)
	b.waitForText("No matches yet")
	b.saveSearchScreenshots("search-id")
	close(permits)
	b.waitForText("X-Request-Id: req-42")
	b.waitForText("Set-Cookie: " + tidings.Masked)
	b.saveSearchScreenshots("search-delivery")

	b.submitSearchBox("ord-1234")
	b.waitForText("The search is complete")
	testutil.AssertEqual(t, "marked text", evaluateScript[string](b, `[...document.querySelectorAll("mark")].map((e) => e.innerText).join()`), "ORD-1234,ORD-1234")
	testutil.AssertEqual(t, "pagination link count", evaluateScript[int](b, `document.querySelectorAll("#pagination a").length`), 0)
	b.saveSearchScreenshots("search-events")
	b.clickAndWaitForNavigation("order.paid")
	b.waitForText("TEA-250")

	for _, list := range []string{"deliveries", "dead-letters"} {
		b.openURL(proxy.URL + "/" + list + "?tenant=acme&q=" + url.QueryEscape("zoë"))
		b.waitForExpression(`document.querySelectorAll("mark").length === 2`)
		b.saveSearchScreenshots("search-" + list)
	}
}

// saveSearchScreenshots does nothing unless screenshots are requested, because another test audits these pages.
func (b *browser) saveSearchScreenshots(name string) {
	if *screenshotDirectory != "" {
		b.auditPage(name)
	}
}
