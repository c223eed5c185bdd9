// Package source defines how events enter the server from an external system. Each kind of source is a subpackage.
package source

import (
	"context"
	"errors"
	"net/http"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

// A Source reads messages from an external system. It acknowledges a message only after the message
// is stored, is found to be a duplicate, or is recorded as invalid.
type Source interface {
	// GetName returns the id of the source's principal, which is also its label in metrics and logs.
	GetName() string
	// Run publishes messages until ctx is cancelled, and then returns nil. It retries through outages.
	Run(ctx context.Context, publisher Publisher) error
}

// A Publisher stores the events of one source.
type Publisher interface {
	// PublishEach durably stores events in order, each independently, and returns one result per event.
	// The result is nil for a stored or duplicate event. If AsRejection accepts it, the event is invalid.
	// If it matches domain.ErrCorrupt, only that event failed, and a retry would fail again.
	// Any other error is transient, and every later event then fails too.
	PublishEach(ctx context.Context, events []tidings.Event) []error
}

// PublisherFunc adapts a function to Publisher.
type PublisherFunc func(ctx context.Context, events []tidings.Event) []error

// PublishEach calls f.
func (f PublisherFunc) PublishEach(ctx context.Context, events []tidings.Event) []error {
	return f(ctx, events)
}

// An EventService is the part of the service that sources use.
type EventService interface {
	PublishEach(ctx context.Context, caller auth.Caller, events []tidings.Event) []error
}

// RunSource runs source until ctx is cancelled, publishing to service as the source's own principal.
func RunSource(ctx context.Context, source Source, service EventService) error {
	caller := auth.NewSourceCaller(source.GetName())
	return source.Run(ctx, PublisherFunc(func(ctx context.Context, events []tidings.Event) []error {
		return service.PublishEach(ctx, caller, events)
	}))
}

// AsRejection returns the problem in err, and true, if err means that the event is invalid and must not be retried.
func AsRejection(err error) (*tidings.Problem, bool) {
	problem, ok := errors.AsType[*tidings.Problem](err)
	if !ok || problem.Status/100 != 4 || isRateLimited(err) {
		return nil, false
	}
	return problem, true
}

func isRateLimited(err error) bool {
	problem, ok := errors.AsType[*tidings.Problem](err)
	return ok && problem.Status == http.StatusTooManyRequests
}
