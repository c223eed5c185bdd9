// Package webhook is the driver that sends signed HTTP requests, in the format of the destination's profile.
package webhook

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/sink"
)

type driver struct {
	client *egress.Client
}

// NewDriver returns the driver of the webhook kind.
func NewDriver(client *egress.Client) sink.Driver { return &driver{client: client} }

func (*driver) GetDescriptor() sink.Descriptor {
	return sink.Descriptor{Kind: tidings.Webhook, Label: "Webhook", URLHelp: "An https:// URL that accepts POST requests.",
		IsAllowedByDefault: true, IsSigned: true}
}

func (d *driver) ValidateConfig(config sink.Config) (sink.Config, error) {
	return sink.ValidateHTTPConfig(d.client, config, nil)
}

func (d *driver) OpenSink(config sink.Config) (sink.Sink, error) {
	target, err := d.client.NewTarget(config.URL, config.Auth)
	if err != nil {
		return nil, err
	}
	return &webhookSink{target: target, customHeaders: config.Headers}, nil
}

type webhookSink struct {
	target        *egress.Target
	customHeaders map[string]string
}

func (s *webhookSink) RenderRequest(message *sink.Message) sink.Request {
	request := sink.RenderSignedRequest(message, s.target.GetRequestURI())
	request.CompleteHeaders(s.customHeaders, message.Profile)
	return request
}

func (s *webhookSink) SendMessage(ctx context.Context, message *sink.Message) sink.Result {
	monotonicStart := time.Now() // message.StartedAt is on the database's clock
	response := s.target.SendRequest(ctx, s.RenderRequest(message).ToEgressRequest(message))
	return classifyResponse(response, message.Profile.Responses, message.StartedAt.Add(time.Since(monotonicStart)))
}
