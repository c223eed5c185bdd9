package chat

import (
	"encoding/json/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/chattemplate"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/chattest"
)

const alertURL = "https://example.com/alerts/1"

// A mockChannel is a mock chat service, with the provider that sends to it.
type mockChannel struct {
	*chattest.Service
	t        *testing.T
	provider provider
	target   *egress.Target
}

func runOnEachProvider(t *testing.T, test func(t *testing.T, channel mockChannel)) {
	t.Run("slack", func(t *testing.T) { test(t, newMockChannel(t, slackProvider{}, chattest.NewSlack(t))) })
	t.Run("discord", func(t *testing.T) { test(t, newMockChannel(t, discordProvider{}, chattest.NewDiscord(t))) })
}

func newMockChannel(t *testing.T, p provider, service *chattest.Service) mockChannel {
	t.Helper()
	client := egress.New(egress.Config{AllowedNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}})
	t.Cleanup(client.Close)
	normalizedURL := testutil.RequireValue((&driver{provider: p}).normalizeURL(service.URL))(t)
	return mockChannel{service, t, p, testutil.RequireValue(client.NewTarget(normalizedURL, nil))(t)}
}

func (c mockChannel) sendRequest(request sink.Request) sink.Result {
	response := c.target.SendRequest(c.t.Context(), egress.Request{Header: request.Header.Clone(), Body: request.Body, Timeout: testutil.DefaultTimeout})
	return classifyResponse(c.provider, response, profile.ResponseRules{}, time.Now())
}

// requireAccepted sends request, and returns the message that the channel displays.
func (c mockChannel) requireAccepted(request sink.Request) chattest.Message {
	c.t.Helper()
	if result := c.sendRequest(request); result.Status != 200 || result.Outcome != domain.OutcomeSucceeded || result.RetryAfter != 0 {
		c.t.Fatalf("result=%+v for body %.200s, expected status 200 without RetryAfter", result, request.Body)
	}
	messages := c.WaitForMessages(1)
	return messages[len(messages)-1]
}

func newAlertContent(summary, link string) content {
	public, _ := json.Marshal(map[string]string{"summary": summary, "url": link})
	return content{eventType: "alert.firing", event: chattemplate.Event{Public: public}}
}

// renderBodyText returns the text in the request body that p renders for c.
func renderBodyText(p provider, c content) string {
	body := chattemplate.Event{Public: c.renderRequest(p).Body}
	return body.GetFieldText("text") + body.GetFieldText("content")
}
