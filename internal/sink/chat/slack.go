package chat

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

const (
	slackMaxTextLength = 4000
	zeroWidthSpace     = "\u200b"
)

// slackGoneErrors are the response bodies after which no message to the URL can succeed.
var slackGoneErrors = []string{
	"channel_is_archived", "channel_not_found", "invalid_token", "no_active_hooks",
	"no_service", "no_service_id", "no_team", "team_disabled",
}

// NewSlackDriver returns the driver of the slack kind. It reads message templates from eventCatalog.
func NewSlackDriver(client *egress.Client, eventCatalog *catalog.Catalog) sink.Driver {
	return &driver{kind: tidings.Slack, label: "Slack", defaultRateLimit: 1, provider: slackProvider{}, client: client, catalog: eventCatalog}
}

type slackProvider struct{}

type slackBody struct {
	Text           string `json:"text"`
	ParsesMarkdown bool   `json:"mrkdwn"`
	UnfurlsLinks   bool   `json:"unfurl_links"`
	UnfurlsMedia   bool   `json:"unfurl_media"`
}

func (slackProvider) normalizeURL(parsedURL *url.URL) (string, error) {
	if strings.HasPrefix(parsedURL.Path, "/triggers/") {
		return "", errors.New("this URL triggers a Slack workflow, which requires a different body: create an incoming webhook and use its URL")
	}
	return parsedURL.String(), nil
}

func (slackProvider) renderRequest(text, link string) sink.Request {
	link = strings.ReplaceAll(link, "&", "&amp;")
	return newJSONRequest("Tidings", slackBody{Text: formatText(text, link, slackMaxTextLength, escapeSlackRune)})
}

func (slackProvider) isDestinationGone(response egress.Response) bool {
	return slices.Contains(slackGoneErrors, strings.TrimSpace(string(response.Body)))
}

// getQuotaResetDelay returns 0, because Slack reports its rate limit only with status 429.
func (slackProvider) getQuotaResetDelay(http.Header) time.Duration { return 0 }

// escapeSlackRune also covers Mattermost, which accepts Slack's format but interprets a bare @channel
// and Markdown links, and has no option to disable either.
func escapeSlackRune(prefix string, r rune, suffix string) string {
	switch {
	case r == '&':
		return "&amp;"
	case r == '<':
		return "&lt;"
	case r == '>':
		return "&gt;"
	case r == '@' && !hasAlphanumericSuffix(prefix), strings.HasPrefix(suffix, "]("), strings.HasPrefix(suffix, "]:"):
		return string(r) + zeroWidthSpace
	default:
		return string(r)
	}
}

// hasAlphanumericSuffix distinguishes an email address from a mention. It accepts only ASCII,
// because other scripts may have no space before a mention.
func hasAlphanumericSuffix(text string) bool {
	lastRune, _ := utf8.DecodeLastRuneInString(text)
	return lastRune <= unicode.MaxASCII && (unicode.IsLetter(lastRune) || unicode.IsDigit(lastRune))
}
