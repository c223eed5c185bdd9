package chat

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/sink"
)

const (
	discordMaxTextLength      = 2000
	discordSuppressEmbedsFlag = 1 << 2
	// Discord may block a User-Agent of any other form.
	discordUserAgent = "DiscordBot (https://github.com/tidings/tidings, 1)"
	// Older API versions, including the default, report rate limits in milliseconds.
	discordPathPrefix = "/api/v10/webhooks/"

	discordUnknownWebhookCode = "10015"
	discordInvalidTokenCode   = "50027"
)

var (
	discordPathPrefixPattern = regexp.MustCompile(`^/api(/v\d+)?/webhooks/`)
	// These endpoints accept the body formats of other services.
	discordAdapterPathPattern = regexp.MustCompile(`/webhooks/[^/]+/[^/]+/(slack|github)/?$`)
)

// NewDiscordDriver returns the driver of the discord kind. It reads message templates from eventCatalog.
func NewDiscordDriver(client *egress.Client, eventCatalog *catalog.Catalog) sink.Driver {
	return &driver{kind: tidings.Discord, label: "Discord", defaultRateLimit: 0.5, provider: discordProvider{}, client: client, catalog: eventCatalog}
}

type discordProvider struct{}

type discordBody struct {
	Content         string `json:"content"`
	AllowedMentions struct {
		Types [0]string `json:"parse"`
	} `json:"allowed_mentions"`
	Flags int `json:"flags"`
}

func (discordProvider) normalizeURL(parsedURL *url.URL) (string, error) {
	if discordAdapterPathPattern.MatchString(parsedURL.Path) {
		return "", errors.New("this Discord URL expects another service's message format: remove its last path segment, so that it ends with the token")
	}
	parsedURL.Path = discordPathPrefixPattern.ReplaceAllLiteralString(parsedURL.Path, discordPathPrefix)
	parsedURL.RawPath = discordPathPrefixPattern.ReplaceAllLiteralString(parsedURL.RawPath, discordPathPrefix)

	// Without wait=true, Discord reports success even for a message that it did not save.
	parameters := slices.DeleteFunc(strings.Split(parsedURL.RawQuery, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return name == "" || name == "wait"
	})
	parsedURL.RawQuery = strings.Join(append(parameters, "wait=true"), "&")
	return parsedURL.String(), nil
}

func (discordProvider) renderRequest(text, link string) sink.Request {
	if link != "" {
		link = "<" + link + ">"
	}
	text = formatText(text, link, discordMaxTextLength, escapeDiscordRune)
	return newJSONRequest(discordUserAgent, discordBody{Content: text, Flags: discordSuppressEmbedsFlag})
}

// isDestinationGone includes every 404, because Discord restricts senders that keep posting to a URL after one.
func (discordProvider) isDestinationGone(response egress.Response) bool {
	code := string(rawjson.ConvertToText(getBodyMember(response.Body, "code")))
	return response.Status == http.StatusNotFound || code == discordUnknownWebhookCode || code == discordInvalidTokenCode
}

func (discordProvider) getQuotaResetDelay(header http.Header) time.Duration {
	if header.Get("X-RateLimit-Remaining") != "0" {
		return 0
	}
	return parseDelaySeconds(header.Get("X-RateLimit-Reset-After"))
}

// escapeDiscordRune escapes Markdown. Mentions are disabled by allowed_mentions.
func escapeDiscordRune(prefix string, r rune, suffix string) string {
	switch {
	case strings.ContainsRune("\\*_~|`[]<", r),
		strings.ContainsRune(">#-", r) && isLastLineBlank(prefix), // quotes, headings and lists
		strings.HasPrefix(suffix, "://"):                          // inside an autolink, the other backslashes would be visible
		return `\` + string(r)
	default:
		return string(r)
	}
}

func isLastLineBlank(text string) bool {
	text = strings.TrimRight(text, " ")
	return text == "" || strings.HasSuffix(text, "\n")
}
