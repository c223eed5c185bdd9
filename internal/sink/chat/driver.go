// Package chat has the drivers that send events to Slack and Discord incoming webhooks, as plain text messages.
package chat

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

// A provider implements what differs between chat services.
type provider interface {
	// normalizeURL returns the URL to post to. It is idempotent, and its errors do not quote the URL, which is a credential.
	normalizeURL(parsedURL *url.URL) (string, error)
	// renderRequest escapes and truncates text, and appends link unless that is "".
	renderRequest(text, link string) sink.Request
	// isDestinationGone reports whether a permanent error applies to every message for the URL.
	isDestinationGone(response egress.Response) bool
	// getQuotaResetDelay returns the time until the next request is allowed, if header reports an exhausted quota.
	getQuotaResetDelay(header http.Header) time.Duration
}

type driver struct {
	kind             tidings.Kind
	label            string
	defaultRateLimit float64
	provider         provider
	client           *egress.Client
	catalog          *catalog.Catalog
}

func (d *driver) GetDescriptor() sink.Descriptor {
	return sink.Descriptor{
		Kind:                  d.kind,
		Label:                 d.label,
		URLHelp:               "The channel's webhook URL.",
		IsAllowedByDefault:    true,
		IsURLSecret:           true,
		OrdersConditionEvents: true,
		DefaultRateLimit:      d.defaultRateLimit,
	}
}

func (d *driver) ValidateConfig(config sink.Config) (sink.Config, error) {
	return sink.ValidateHTTPConfig(d.client, config, d.normalizeURL)
}

func (d *driver) normalizeURL(rawURL string) (string, error) {
	parsedURL, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || parsedURL.Host == "" {
		return "", errors.New("this is not a valid URL: copy the complete incoming-webhook URL, including https://")
	}
	return d.provider.normalizeURL(parsedURL)
}

func (d *driver) OpenSink(config sink.Config) (sink.Sink, error) {
	target, err := d.client.NewTarget(config.URL, config.Auth)
	if err != nil {
		return nil, err
	}
	return &chatSink{driver: d, target: target, config: config}, nil
}

type chatSink struct {
	driver *driver
	target *egress.Target
	config sink.Config
}

func (s *chatSink) RenderRequest(message *sink.Message) sink.Request {
	request := newContent(message, s.driver.catalog).renderRequest(s.driver.provider)
	request.CompleteHeaders(s.config.Headers, message.Profile)
	return request
}

func (s *chatSink) SendMessage(ctx context.Context, message *sink.Message) sink.Result {
	monotonicStart := time.Now() // message.StartedAt is on the database's clock
	response := s.target.SendRequest(ctx, s.RenderRequest(message).ToEgressRequest(message))
	result := classifyResponse(s.driver.provider, response, message.Profile.Responses, message.StartedAt.Add(time.Since(monotonicStart)))
	result.Response = []byte(redactURLSecrets(string(result.Response), s.config.URL))
	result.Location = redactURLSecrets(result.Location, s.config.URL)
	for _, values := range result.ResponseHeader {
		for i, value := range values {
			values[i] = redactURLSecrets(value, s.config.URL)
		}
	}
	return result
}

// redactURLSecrets masks the path segments and query values of rawURL in text.
// Error pages and redirects often echo the request URL.
func redactURLSecrets(text, rawURL string) string {
	const minSecretLength = 6
	_, hostAndURI, _ := strings.Cut(rawURL, "://")
	_, requestURI, _ := strings.Cut(hostAndURI, "/")
	isDelimiter := func(r rune) bool { return strings.ContainsRune("/?&=", r) }
	for component := range strings.FieldsFuncSeq(requestURI, isDelimiter) {
		if len(component) >= minSecretLength && !slices.Contains([]string{"services", "webhooks", "thread_id"}, component) {
			text = strings.ReplaceAll(text, component, tidings.Masked)
		}
	}
	return text
}
