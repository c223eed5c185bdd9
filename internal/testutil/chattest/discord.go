package chattest

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const (
	discordMaxTextLength      = 2000 // code points
	discordSuppressEmbedsFlag = 4
)

var (
	discordUserAgentPattern = regexp.MustCompile(`^DiscordBot \(\S+, \S+\)`)
	discordEscapedPattern   = regexp.MustCompile(`\\[^0-9A-Za-z\s]|<https?://[^\s<>]+>`)
	discordMentionPattern   = regexp.MustCompile(`@everyone|@here|<@[!&]?\d+>`)
	discordLinkPattern      = regexp.MustCompile(`\[[^\]]*\]\([^)]*\)`)
	discordMarkupPattern    = regexp.MustCompile("(?m)[*_~|`<]|^ *[>#-]")
)

type discordProtocol struct{}

// NewDiscord starts a mock Discord webhook.
func NewDiscord(t testing.TB) *Service {
	return startService(t, discordProtocol{}, "/api/webhooks/1001/"+Token, "/api/v10/webhooks/1001/"+Token)
}

func (discordProtocol) handleMessage(w http.ResponseWriter, r *http.Request, body []byte) (Message, bool) {
	var request struct {
		Content         string `json:"content"`
		Flags           int    `json:"flags"`
		AllowedMentions *struct {
			Parse []string `json:"parse"`
		} `json:"allowed_mentions"`
	}
	err := json.Unmarshal(body, &request)
	switch {
	case !discordUserAgentPattern.MatchString(r.UserAgent()):
		writeDiscordError(w, http.StatusForbidden, 40333)
		return Message{}, false
	case err != nil, utf8.RuneCountInString(request.Content) > discordMaxTextLength:
		writeDiscordError(w, http.StatusBadRequest, 50035)
		return Message{}, false
	case strings.TrimSpace(request.Content) == "":
		writeDiscordError(w, http.StatusBadRequest, 50006)
		return Message{}, false
	case !slices.Contains(r.URL.Query()["wait"], "true"):
		// Without wait=true, Discord can drop a message and report success. The mock always does.
		w.WriteHeader(http.StatusNoContent)
		return Message{}, false
	}
	writeResponse(w, http.StatusOK, `{"id":"2001","webhook_id":"1001"}`)
	unescapedText := discordEscapedPattern.ReplaceAllString(request.Content, "x")
	message := Message{
		Text:            request.Content,
		Links:           discordLinkPattern.FindAllString(unescapedText, -1),
		HasMarkup:       discordMarkupPattern.MatchString(unescapedText),
		HasLinkPreviews: request.Flags&discordSuppressEmbedsFlag == 0,
	}
	if request.AllowedMentions == nil || len(request.AllowedMentions.Parse) > 0 {
		message.Mentions = discordMentionPattern.FindAllString(request.Content, -1)
	}
	return message, true
}

func (discordProtocol) writeNotFound(w http.ResponseWriter) {
	writeDiscordError(w, http.StatusNotFound, 10015)
}

func (discordProtocol) writeRateLimited(w http.ResponseWriter, r *http.Request, retryAfter time.Duration) {
	delay := retryAfter.Seconds()
	if !strings.HasPrefix(r.URL.Path, "/api/v10/") {
		delay *= 1000 // the default API version reports milliseconds
	}
	w.Header().Set("Retry-After", fmt.Sprintf("%.0f", math.Ceil(delay)))
	writeResponse(w, http.StatusTooManyRequests, fmt.Sprintf(`{"retry_after":%.3f,"global":false}`, delay+0.001))
}

func writeDiscordError(w http.ResponseWriter, status, code int) {
	writeResponse(w, status, fmt.Sprintf(`{"message":%q,"code":%d}`, http.StatusText(status), code))
}
