package chat

import (
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

func TestNormalizeURL_IncomingWebhookURL_IsNormalizedOrRejected(t *testing.T) {
	const slackOrigin, discordOrigin = "https://hooks.slack.com", "https://discord.com"
	slack, discord := &driver{provider: slackProvider{}}, &driver{provider: discordProvider{}}
	for _, test := range []struct {
		driver   *driver
		rawURL   string
		expected string // "" if rawURL is invalid
	}{
		{slack, slackOrigin + "/services/T/B/CANARY\n", slackOrigin + "/services/T/B/CANARY"},
		{slack, "https://chat.example/hooks/CANARY", "https://chat.example/hooks/CANARY"},
		{slack, slackOrigin + "/triggers/T/1/CANARY", ""},
		{slack, slackOrigin + "/CANARY%zz", ""},
		{slack, "CANARY", ""},
		{discord, discordOrigin + "/api/webhooks/1/CANARY", discordOrigin + "/api/v10/webhooks/1/CANARY?wait=true"},
		{discord, discordOrigin + "/api/v6/webhooks/1/a%2Fb?wait=false&thread_id=7", discordOrigin + "/api/v10/webhooks/1/a%2Fb?thread_id=7&wait=true"},
		{discord, "https://relay.example/CANARY?", "https://relay.example/CANARY?wait=true"},
		{discord, discordOrigin + "/api/webhooks/1/CANARY/github", ""},
	} {
		actual, err := test.driver.normalizeURL(test.rawURL)
		if actual != test.expected || (err != nil) != (test.expected == "") {
			t.Errorf("normalizeURL(%q) = %q, %v, expected %q", test.rawURL, actual, err, test.expected)
		}
		if err != nil && strings.Contains(err.Error(), "CANARY") {
			t.Errorf("normalizeURL(%q) returned an error that contains the credential: %v", test.rawURL, err)
		}
		renormalized, _ := test.driver.normalizeURL(actual)
		testutil.AssertEqual(t, "URL after a second normalization", renormalized, actual)
	}
}

func TestRedactURLSecrets_EchoedURL_MasksToken(t *testing.T) {
	actual := redactURLSecrets("chat.example cannot POST %2Fservices%2FT1%2FCANARY", "https://chat.example/services/T1/CANARY?key=SECOND-CANARY")
	testutil.AssertEqual(t, "redacted text", actual, "chat.example cannot POST %2Fservices%2FT1%2F"+tidings.Masked)
}
