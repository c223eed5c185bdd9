package console_test

import (
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A testClient stores its session cookie and does not follow redirects.
type testClient struct {
	t      testing.TB
	server *servertest.Server
	cookie *http.Cookie // the one that was set last
	// otherCookies are the earlier ones with other names. None is deleted, so tests see whether the server has ended a session.
	otherCookies []*http.Cookie
	// formTenant is added to the URL of a POST that has no tenant, as in the action of a portal form.
	formTenant string
}

type pageResponse struct {
	t testing.TB
	servertest.Response
	requestLine string
}

func newAnonymousClient(t testing.TB, s *servertest.Server) *testClient {
	return &testClient{t: t, server: s}
}

func newOperatorClient(t testing.TB, s *servertest.Server) *testClient {
	t.Helper()
	c := newAnonymousClient(t, s)
	c.sendRequest("POST /sign-in", "key="+servertest.AdminKey).requireStatus(http.StatusSeeOther)
	return c
}

// createPortalLink returns the URL path of a new portal link.
func createPortalLink(t testing.TB, client *tidings.Client) string {
	t.Helper()
	link := testutil.RequireValue(client.CreatePortalLink(t.Context()))(t)
	return testutil.RequireValue(url.Parse(link.URL))(t).Path
}

func newCustomerClient(t testing.TB, s *servertest.Server, tenant string) *testClient {
	t.Helper()
	c := newAnonymousClient(t, s)
	c.sendRequest("POST "+createPortalLink(t, s.Client.For(tenant)), "").requireStatus(http.StatusSeeOther)
	c.formTenant = tenant
	return c
}

// sendRequest sends a request such as "POST /keys". Headers are "Name: value".
func (c *testClient) sendRequest(line, form string, headers ...string) pageResponse {
	c.t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request := testutil.RequireValue(http.NewRequestWithContext(c.t.Context(), method, c.server.URL+target, strings.NewReader(form)))(c.t)
	if query := request.URL.Query(); method == http.MethodPost && c.formTenant != "" && !query.Has("tenant") {
		query.Set("tenant", c.formTenant)
		request.URL.RawQuery = query.Encode()
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	for _, cookie := range c.otherCookies {
		request.AddCookie(cookie)
	}
	if c.cookie != nil {
		request.AddCookie(c.cookie)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	testutil.RequireNoError(c.t, err)
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		if cookie.Value != "" {
			c.storeCookie(cookie)
		}
	}
	body := testutil.RequireValue(io.ReadAll(response.Body))(c.t)
	return pageResponse{c.t, servertest.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, line}
}

func (c *testClient) storeCookie(cookie *http.Cookie) {
	if c.cookie != nil {
		c.otherCookies = slices.DeleteFunc(append(c.otherCookies, c.cookie), func(other *http.Cookie) bool { return other.Name == cookie.Name })
	}
	c.cookie = cookie
}

func (c *testClient) getPage(target string) pageResponse {
	c.t.Helper()
	return c.sendRequest("GET "+target, "").requireStatus(http.StatusOK)
}

// submitForm posts form and follows the redirect.
func (c *testClient) submitForm(target, form string) pageResponse {
	c.t.Helper()
	return c.getPage(c.sendRequest("POST "+target, form).requireStatus(http.StatusSeeOther).Header.Get("Location"))
}

func (p pageResponse) requireStatus(expected int) pageResponse {
	p.t.Helper()
	if p.Status != expected {
		p.t.Fatalf("%s: status=%d, expected %d: %s", p.requestLine, p.Status, expected, p.extractText())
	}
	return p
}

// extractText returns the text of the main element, with whitespace collapsed.
func (p pageResponse) extractText() string {
	_, content, _ := strings.Cut(p.Body, "<main")
	var text strings.Builder
	for fragment := range strings.SplitSeq(content, "<") {
		_, after, _ := strings.Cut(fragment, ">")
		text.WriteString(after + " ")
	}
	return strings.Join(strings.Fields(html.UnescapeString(text.String())), " ")
}

func (p pageResponse) assertContains(texts ...string) pageResponse {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.extractText(), text) {
			p.t.Errorf("%s does not contain %q: %s", p.requestLine, text, p.extractText())
		}
	}
	return p
}

// assertNotContains searches the whole HTML source, including attributes.
func (p pageResponse) assertNotContains(texts ...string) pageResponse {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.Body, text) || strings.Contains(p.extractText(), text) {
			p.t.Errorf("%s unexpectedly contains %q", p.requestLine, text)
		}
	}
	return p
}

func encodeForm(pairs ...string) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return values.Encode()
}

// createDeadLetter creates a destination for client's tenant, and a permanently failed delivery of event to it.
func createDeadLetter(t testing.TB, client *tidings.Client, event tidings.Event) (tidings.Delivery, *servertest.Receiver) {
	t.Helper()
	destination, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{Retry: servertest.NewRetrySchedule()})
	receiver.SetStatus(http.StatusInternalServerError)
	id := servertest.PublishEvent(t, client, event)
	return servertest.WaitForDelivery(t, client, tidings.DeliveryQuery{Destination: destination.ID, Event: id, State: tidings.Failed}, 1), receiver
}
