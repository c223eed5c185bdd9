package service

import (
	"context"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
)

// eventTypePollInterval bounds how long a node applies an event type's previous definition after another node has changed it.
const eventTypePollInterval = 500 * time.Millisecond

// eventTypeCache tracks which changes to stored event types the catalog has.
type eventTypeCache struct {
	mu      sync.Mutex
	version int64
}

// refreshEventTypes applies to the catalog every change that was committed before the call.
func (s *Service) refreshEventTypes(ctx context.Context) error {
	s.eventTypes.mu.Lock()
	version := s.eventTypes.version
	s.eventTypes.mu.Unlock()
	changes, err := s.store.NewReader(ctx).LoadEventTypeChanges(version)
	if err != nil {
		return err
	}
	s.eventTypes.mu.Lock()
	defer s.eventTypes.mu.Unlock()
	if changes.Version > s.eventTypes.version { // otherwise a concurrent call has read a later snapshot
		s.catalog.UpdateStoredTypes(changes.Changed, changes.DeletedNames)
		s.eventTypes.version = changes.Version
	}
	return nil
}

// PollEventTypes applies other nodes' changes to event types, until ctx is cancelled. It also makes up for a refresh that failed.
func (s *Service) PollEventTypes(ctx context.Context, failures runloop.FailureReporter) {
	failureLog := failures.NewFailureLog("event_types", "cannot read the changes to event types")
	runloop.RunPeriodically(ctx, eventTypePollInterval, func() { failureLog.RecordResult(ctx, s.refreshEventTypes(ctx)) })
}
