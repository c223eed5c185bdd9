package ingest

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

const (
	// maxSkippedRequests bounds the search for requests whose tenants have no commit in flight.
	maxSkippedRequests = 1000

	// Results are buffered for up to resultFlushInterval, or until resultFlushCount are pending.
	resultFlushCount    = 64
	resultFlushInterval = 10 * time.Millisecond
)

var errStopping = fmt.Errorf("%w: the server is stopping", store.ErrUnavailable)

// A commitQueue holds the writes that wait for a group commit. It is safe for concurrent use.
//
// A tenant is in at most one group at a time, and its writes are dequeued in order.
// Concurrent commits therefore never reorder a tenant's events.
type commitQueue struct {
	readySignal                  runloop.Signal
	flushTimer, largeCommitTimer *time.Timer

	mu             sync.Mutex
	pending        fairOrder
	results        []*domain.Result
	inFlightGroups []*commitGroup
	largeGate      largeCommitGate
	isFlushDue     bool
	isClosed       bool
}

func newCommitQueue() *commitQueue {
	q := &commitQueue{readySignal: runloop.NewSignal(), pending: newFairOrder()}
	q.largeCommitTimer = time.AfterFunc(idleInterval, q.readySignal.NotifyReceiver)
	q.largeCommitTimer.Stop()
	q.flushTimer = time.AfterFunc(resultFlushInterval, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.requestFlush()
	})
	return q
}

func (q *commitQueue) requestFlush() {
	if len(q.results) > 0 {
		q.isFlushDue = true
		q.readySignal.NotifyReceiver()
	}
}

// enqueueRequests enqueues all of requests, or none.
func (q *commitQueue) enqueueRequests(requests []*PublishRequest) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed {
		return errStopping
	}
	if err := q.pending.checkAdmission(requests); err != nil {
		return err
	}
	for _, r := range requests {
		q.pending.insertRequest(r)
	}
	q.readySignal.NotifyReceiver()
	return nil
}

func (q *commitQueue) enqueueResults(results []*domain.Result) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wasEmpty := len(q.results) == 0
	q.results = append(q.results, results...)
	if len(q.results) >= resultFlushCount || slices.ContainsFunc(results, requiresImmediateCommit) {
		q.requestFlush()
	} else if wasEmpty {
		q.flushTimer.Reset(resultFlushInterval)
	}
}

// requiresImmediateCommit reports whether other deliveries wait for result to be committed.
func requiresImmediateCommit(result *domain.Result) bool {
	return (result.OrderingHash != 0 && !result.HasPrefetchedSuccessor) || result.DisabledReason != ""
}

// dequeueGroup returns the writes that can be committed now, or nil. It does not wait for more.
// A large group does not count towards maxInFlightCount. The caller must pass the group to finishGroup.
func (q *commitQueue) dequeueGroup(maxInFlightCount int) *commitGroup {
	q.mu.Lock()
	defer q.mu.Unlock()
	group := newCommitGroup()
	q.moveLargeRequest(group)
	if q.largeGate.isInFlight {
		maxInFlightCount++
	}
	if !group.isLarge && len(q.inFlightGroups) < maxInFlightCount {
		q.moveRequests(group, false)
		if len(group.requests) > 0 || q.isFlushDue {
			q.moveResults(group)
		}
	}
	if group.countItems() == 0 {
		return nil
	}
	q.inFlightGroups = append(q.inFlightGroups, group)
	if group.isFull() {
		q.readySignal.NotifyReceiver()
	}
	return group
}

// moveLargeRequest makes the empty group a large one, if a large request may start now.
func (q *commitQueue) moveLargeRequest(group *commitGroup) {
	if q.pending.largeCount == 0 || q.largeGate.isInFlight {
		return
	}
	if delay := q.largeGate.getDelay(len(q.inFlightGroups) > 0); delay > 0 {
		q.largeCommitTimer.Reset(delay)
		return
	}
	q.moveRequests(group, true)
	if group.isLarge = len(group.requests) > 0; group.isLarge {
		q.largeGate.startCommit()
	}
}

// moveRequests fills group with requests that are large, or with those that are not.
func (q *commitQueue) moveRequests(group *commitGroup, isLarge bool) {
	// blockedTenants have a skipped request, which later ones must not overtake.
	blockedTenants, skippedCount := tenantSet{}, 0
	isBlocked := func(tenant string) bool { return blockedTenants[tenant] || q.isInFlight(tenant) }
	q.pending.removeRequests(func(r *PublishRequest) bool {
		if group.isFull() || skippedCount >= maxSkippedRequests {
			return false
		}
		// A request depends on the outcome of the previous one in its call.
		isPreviousUnresolved := r.previous != nil && r.previous.group != group && (r.previous.group == nil || !r.previous.group.isFinished)
		if r.isLarge() != isLarge || isPreviousUnresolved || r.hasTenant(isBlocked) {
			r.collectTenants(blockedTenants)
			skippedCount++
			return false
		}
		group.addRequest(r)
		r.group = group
		return true
	})
}

func (q *commitQueue) getStats() fairshare.Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.pending.getStats()
}

func (q *commitQueue) moveResults(group *commitGroup) {
	q.results = slices.DeleteFunc(q.results, func(result *domain.Result) bool {
		if q.isInFlight(result.Destination.Tenant) {
			return false
		}
		group.addResult(result)
		return true
	})
	if len(q.results) == 0 {
		q.isFlushDue = false
		q.flushTimer.Stop()
	}
}

func (q *commitQueue) isInFlight(tenant string) bool {
	return slices.ContainsFunc(q.inFlightGroups, func(group *commitGroup) bool { return group.tenants[tenant] })
}

// finishGroup makes the tenants of a committed or failed group available again.
func (q *commitQueue) finishGroup(group *commitGroup) {
	q.mu.Lock()
	defer q.mu.Unlock()
	group.isFinished = true
	q.inFlightGroups = slices.DeleteFunc(q.inFlightGroups, func(other *commitGroup) bool { return other == group })
	q.largeGate.finishCommit(group.isLarge)
	if len(q.pending.requests) > 0 || q.isFlushDue {
		q.readySignal.NotifyReceiver()
	}
}

// Close fails the pending requests and all later ones.
func (q *commitQueue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.isClosed = true
	completeRequests(q.pending.requests, errStopping)
	q.pending = newFairOrder()
}
