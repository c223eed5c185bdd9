package cluster

import (
	"maps"
	"slices"
	"sync"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

// subscriptions wakes this node's dispatcher and feed readers after a commit. Wakeups are hints: polling guarantees progress.
type subscriptions struct {
	dispatchSignal runloop.Signal

	mu                  sync.Mutex
	changedDestinations ChangedDestinations
	feedWatches         map[string]*feedWatch
}

// ChangedDestinations holds true for a destination whose settings changed, and false if only its queue did.
type ChangedDestinations = map[domain.DestinationKey]bool

type feedWatch struct {
	changed      chan struct{}
	watcherCount int
}

func newSubscriptions() subscriptions {
	return subscriptions{dispatchSignal: runloop.NewSignal(),
		changedDestinations: ChangedDestinations{}, feedWatches: map[string]*feedWatch{}}
}

// GetWakeupChannel returns a channel that is signalled when a destination or the membership changes.
func (s *subscriptions) GetWakeupChannel() <-chan struct{} { return s.dispatchSignal }

// DrainChangedDestinations returns and clears the set of destinations whose settings or queue changed.
func (s *subscriptions) DrainChangedDestinations() ChangedDestinations {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.changedDestinations) == 0 {
		return nil
	}
	changed := s.changedDestinations
	s.changedDestinations = ChangedDestinations{}
	return changed
}

// WatchFeed returns a channel that is closed when tenant gets its next event. The caller must call stopWatching.
func (s *subscriptions) WatchFeed(tenant string) (changed <-chan struct{}, stopWatching func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	watch := s.feedWatches[tenant]
	if watch == nil {
		watch = &feedWatch{changed: make(chan struct{})}
		s.feedWatches[tenant] = watch
	}
	watch.watcherCount++
	return watch.changed, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		watch.watcherCount--
		if watch.watcherCount == 0 && s.feedWatches[tenant] == watch {
			delete(s.feedWatches, tenant)
		}
	}
}

func (s *subscriptions) listWatchedTenants() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.feedWatches))
}

func (s *subscriptions) notifySubscribers(changes store.Changes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range changes.Destinations {
		s.changedDestinations[key] = true
	}
	for _, key := range changes.Queues {
		if _, isListed := s.changedDestinations[key]; !isListed {
			s.changedDestinations[key] = false
		}
	}
	if len(changes.Destinations)+len(changes.Queues) > 0 {
		s.dispatchSignal.NotifyReceiver()
	}
	for _, tenant := range changes.FeedTenants {
		if watch := s.feedWatches[tenant]; watch != nil {
			close(watch.changed)
			delete(s.feedWatches, tenant)
		}
	}
}
