package console_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api"
	"github.com/tidings/tidings/internal/console"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestNew_PublicPathAmbiguousWithOwnPath_IsRejected(t *testing.T) {
	s := servertest.StartServer(t)
	s.StopGracefully()
	for path, isAmbiguous := range map[string]bool{"/events": true, "/events/hooks": true, "/assets": true, "/v1": true, "/metrics": true,
		"/api": true, "/api/v1": true, "/api/webhooks": false, "/api/v1/webhooks": false,
		"/webhooks": false, "/hooks/events": false, "/v1/webhooks": false, "/eventsx": false} {
		s.Service.PublicURL = "https://example.com" + path
		_, err := console.New(s.Service, console.Settings{}, api.GetOpenAPIDocument)
		if (err != nil) != isAmbiguous || (isAmbiguous && !strings.HasPrefix(err.Error(), "--public-url: the path "+path)) {
			t.Errorf("path=%s: err=%v, expected isAmbiguous=%t", path, err, isAmbiguous)
		}
	}
}

func TestLists_ReversedRangeOrDamagedCursor_ReportsError(t *testing.T) {
	client := newCustomerClient(t, servertest.StartServer(t), "acme")
	for _, path := range []string{"/events", "/deliveries"} {
		client.sendRequest("GET "+path+"?since=2026-02-01T00:00&until=2026-01-01T00:00", "").requireStatus(statusInvalid).
			assertContains("must be later than the start", "A filter is invalid").assertNotContains("Nothing matches")
		client.sendRequest("GET "+path+"?cursor=AAAAAAAA", "").requireStatus(statusInvalid).assertContains("This link is damaged", "Go to the first page")
	}
}

func TestDestinationForm_PasswordWithSurroundingSpaces_IsSentUnchanged(t *testing.T) {
	client, receiver := newCustomerClient(t, servertest.StartServer(t), "acme"), servertest.NewReceiver(t)
	client.sendRequest("POST /new-destination", encodeForm("id", "main", "url", receiver.URL, "auth.type", "basic", "auth.username", "me", "auth.password", " a b "))
	client.submitForm("/destinations/main/test", "")
	testutil.AssertEqual(t, "Authorization", receiver.WaitForRequest().Header.Get("Authorization"), "Basic "+base64.StdEncoding.EncodeToString([]byte("me: a b ")))
}

func TestDestinationList_ChatWithGeneratedID_IsNamedByKind(t *testing.T) {
	s := servertest.StartServer(t)
	chat := tidings.NewDestination{Kind: tidings.Slack, URL: new(servertest.NewReceiver(t).URL + "/services/T0/B0/x")}
	id := testutil.RequireValue(s.Client.For("acme").CreateDestination(t.Context(), chat))(t).ID
	page := newCustomerClient(t, s, "acme").getPage("/destinations").assertContains("Slack destination " + id[len(id)-4:])
	if strings.Contains(page.extractText(), id) {
		t.Errorf("the list shows the ID %s", id)
	}
}

func TestVerificationGuide_SectionsAndCodeBlocks_HaveLinksAndCopyButtons(t *testing.T) {
	body := newCustomerClient(t, servertest.StartServer(t), "acme").getPage("/verify").Body
	headings := regexp.MustCompile(`<h2 id="([^"]+)"`).FindAllStringSubmatch(body, -1)
	if len(headings) < 3 || !strings.Contains(body, "<pre>") {
		t.Fatalf("heading count=%d, expected at least 3, and a code block", len(headings))
	}
	for _, heading := range headings {
		testutil.AssertEqual(t, "link count of "+heading[1], strings.Count(body, `href="#`+heading[1]+`"`), 1)
	}
	testutil.AssertEqual(t, "Copy button count", strings.Count(body, "data-copy"), strings.Count(body, "<pre>"))
}
