package chattest

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// Slack recommends this limit, and may split a longer text. The mock rejects one.
const slackMaxTextLength = 4000

var (
	// These also match Mattermost's bare mentions and Markdown links, because it accepts the same requests.
	slackMentionPattern = regexp.MustCompile(`<[!@#][^>]*>|\B@\w+`)
	slackLinkPattern    = regexp.MustCompile(`<[^!@#>][^>]*\|[^>]*>|\[[^\]]*\]\([^)]*\)`)
	bareLinkPattern     = regexp.MustCompile(`(?m)^https?://\S+$`)
)

type slackProtocol struct{}

// NewSlack starts a mock Slack incoming webhook.
func NewSlack(t testing.TB) *Service {
	return startService(t, slackProtocol{}, "/services/T0001/B0001/"+Token)
}

func (slackProtocol) handleMessage(w http.ResponseWriter, _ *http.Request, body []byte) (Message, bool) {
	request := struct {
		Text        string `json:"text"`
		Markdown    bool   `json:"mrkdwn"`
		UnfurlLinks bool   `json:"unfurl_links"`
		UnfurlMedia bool   `json:"unfurl_media"`
	}{Markdown: true, UnfurlMedia: true}
	err := json.Unmarshal(body, &request)
	switch {
	case err != nil, utf8.RuneCountInString(request.Text) > slackMaxTextLength:
		writeResponse(w, http.StatusBadRequest, "invalid_payload")
		return Message{}, false
	case strings.TrimSpace(request.Text) == "":
		writeResponse(w, http.StatusBadRequest, "no_text")
		return Message{}, false
	}
	writeResponse(w, http.StatusOK, "ok")
	textWithoutLinks := bareLinkPattern.ReplaceAllString(request.Text, "")
	return Message{
		Text:            request.Text,
		Mentions:        slackMentionPattern.FindAllString(textWithoutLinks, -1),
		Links:           slackLinkPattern.FindAllString(request.Text, -1),
		HasMarkup:       request.Markdown && strings.ContainsAny(textWithoutLinks, "*_~`"),
		HasLinkPreviews: request.UnfurlLinks || request.UnfurlMedia,
	}, true
}

func (slackProtocol) writeNotFound(w http.ResponseWriter) {
	writeResponse(w, http.StatusNotFound, "no_service")
}

func (slackProtocol) writeRateLimited(w http.ResponseWriter, _ *http.Request, retryAfter time.Duration) {
	w.Header().Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(retryAfter.Seconds())))
	writeResponse(w, http.StatusTooManyRequests, "rate_limited")
}

func writeResponse(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}
