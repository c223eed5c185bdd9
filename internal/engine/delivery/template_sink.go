package delivery

import (
	"context"
	"fmt"
	"sync"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
)

// A templateSink replaces each message's body with the output of the destination's template, before the sink signs it.
type templateSink struct {
	sink.Sink
	// loadTemplate parses on first use, which is not in the dispatcher's loop.
	loadTemplate func() (*profile.DestinationTemplate, error)
}

func newTemplateSink(inner sink.Sink, source []byte) sink.Sink {
	return templateSink{inner, sync.OnceValues(func() (*profile.DestinationTemplate, error) { return profile.ParseDestinationTemplate(source) })}
}

func (s templateSink) renderBody(message *sink.Message) error {
	if !message.Profile.AllowsTemplates {
		return fmt.Errorf("the profile %s no longer allows templates", message.Profile.Name)
	}
	template, err := s.loadTemplate()
	if err != nil {
		return fmt.Errorf("the stored template %w", err)
	}
	message.Body, err = message.Profile.RenderTemplate(template, message.ToProfileMessage())
	return err
}

// RenderRequest returns an empty body if SendMessage would send nothing.
func (s templateSink) RenderRequest(message *sink.Message) sink.Request {
	if s.renderBody(message) != nil {
		message.Body = []byte{}
	}
	return s.Sink.RenderRequest(message)
}

func (s templateSink) SendMessage(ctx context.Context, message *sink.Message) sink.Result {
	if err := s.renderBody(message); err != nil {
		return sink.Result{Outcome: domain.OutcomeRejected, Reason: tidings.TemplateFailed, Failure: tidings.FailureTemplate, Error: err.Error()}
	}
	return s.Sink.SendMessage(ctx, message)
}
