package dispatch

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
)

type operation string

const (
	opLoadDestinations operation = "LoadDestinations"
	opPeekQueues       operation = "PeekQueues"
	opLoadJobs         operation = "LoadJobs"
	opClaim            operation = "ClaimDestinations"
	opRelease          operation = "ReleaseDestinations"
)

var (
	readOperations = []operation{opLoadDestinations, opPeekQueues, opLoadJobs}
	testPayload    = []byte(`{}`)
	dueBlocked     = time.UnixMicro(math.MaxInt64)
	errInvalidRow  = errors.New("invalid row")
)

// stubCluster is a two-node cluster in which either all destinations or none are assigned to this node.
type stubCluster struct {
	self           domain.NodeID
	isReassigned   bool
	isLeaseExpired bool
}

func (c stubCluster) IsAssigned(domain.DestinationKey) bool { return !c.isReassigned }
func (c stubCluster) HasValidLease() bool                   { return !c.isLeaseExpired }
func (c stubCluster) IsSingleNode() bool                    { return false }
func (c stubCluster) IsOnlyNode() bool                      { return false }

// stubStorage is an in-memory database. Its polls find nothing, so that they do not hide a lost wakeup.
type stubStorage struct {
	wakeup runloop.Signal

	mu             sync.Mutex
	cluster        stubCluster
	destinations   map[domain.DestinationKey]*domain.Destination
	dueTimes       map[domain.DeliveryKey]time.Time
	orderedKeys    map[domain.DeliveryKey]bool // these share one ordering group for each destination
	changedKeys    map[domain.DestinationKey]bool
	pendingResults []*domain.Result
	invalidKey     domain.DestinationKey // LoadJobs fails for this destination
	corruptSeq     domain.Seq            // the queue row of this event is on a corrupt page
	isClaimDenied  bool
	calls          []operation
	nextErrors     map[operation]error
	nextGates      map[operation]chan struct{}
}

func newStubStorage() *stubStorage {
	return &stubStorage{
		wakeup:       runloop.NewSignal(),
		cluster:      stubCluster{self: 1},
		destinations: map[domain.DestinationKey]*domain.Destination{},
		dueTimes:     map[domain.DeliveryKey]time.Time{},
		orderedKeys:  map[domain.DeliveryKey]bool{},
		changedKeys:  map[domain.DestinationKey]bool{},
		nextErrors:   map[operation]error{},
		nextGates:    map[operation]chan struct{}{},
	}
}

func (s *stubStorage) runLocked(access func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	access()
}

// executeOperation calls takeSnapshot before it waits for the gate of op, so a blocked call returns stale data.
func (s *stubStorage) executeOperation(ctx context.Context, op operation, takeSnapshot func()) (err error) {
	var gate chan struct{}
	s.runLocked(func() {
		s.calls = append(s.calls, op)
		gate, err = s.nextGates[op], s.nextErrors[op]
		delete(s.nextGates, op)
		delete(s.nextErrors, op)
		takeSnapshot()
	})
	if gate == nil {
		return err
	}
	select {
	case <-gate:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stubStorage) GetTime() time.Time { return time.Now() }

func (s *stubStorage) RecordResult(result *domain.Result) {
	s.runLocked(func() { s.pendingResults = append(s.pendingResults, result) })
}

func (s *stubStorage) GetMembership() membership {
	var cluster stubCluster
	s.runLocked(func() { cluster = s.cluster })
	members := []domain.NodeID{cluster.self}
	if cluster.isReassigned {
		members = append(members, 100)
	}
	return membership{clusterView: cluster, self: cluster.self, members: members}
}

func (s *stubStorage) StartDraining() {}

func (s *stubStorage) GetWakeupChannel() <-chan struct{} { return s.wakeup }

func (s *stubStorage) DrainChangedDestinations() (keys map[domain.DestinationKey]bool) {
	s.runLocked(func() { keys, s.changedKeys = s.changedKeys, map[domain.DestinationKey]bool{} })
	return keys
}

func (s *stubStorage) ListDueQueues(context.Context) (map[domain.DestinationKey]dueQueue, error) {
	return nil, nil
}

func (s *stubStorage) LoadDestinations(ctx context.Context, keys []domain.DestinationKey) (map[domain.DestinationKey]destinationWithHealth, error) {
	destinations := map[domain.DestinationKey]destinationWithHealth{}
	err := s.executeOperation(ctx, opLoadDestinations, func() {
		for _, key := range keys {
			destinations[key] = destinationWithHealth{Destination: s.destinations[key]}
		}
	})
	return destinations, err
}

func (s *stubStorage) PeekQueues(ctx context.Context, limits map[domain.DestinationKey]int) (map[domain.DestinationKey][]queueEntry, error) {
	queues := map[domain.DestinationKey][]queueEntry{}
	err := s.executeOperation(ctx, opPeekQueues, func() {
		for key, limit := range limits {
			entries := slices.DeleteFunc(s.listEntries(key), queueEntry.IsBlocked)
			queues[key] = entries[:min(limit, len(entries))]
		}
	})
	return queues, err
}

func (s *stubStorage) listEntries(key domain.DestinationKey) (entries []queueEntry) {
	for deliveryKey, dueAt := range s.dueTimes {
		if deliveryKey.Destination == key {
			entries = append(entries, queueEntry{EventSeq: deliveryKey.Event, DueAt: dueAt, Size: len(testPayload)})
		}
	}
	slices.SortFunc(entries, func(a, b queueEntry) int {
		return cmp.Or(a.DueAt.Compare(b.DueAt), cmp.Compare(a.EventSeq, b.EventSeq))
	})
	return entries
}

func (s *stubStorage) listOrderedEntries(key domain.DestinationKey) []queueEntry {
	return slices.DeleteFunc(s.listEntries(key), func(e queueEntry) bool {
		return !s.orderedKeys[domain.DeliveryKey{Event: e.EventSeq, Destination: key}]
	})
}

// scheduleGroupHead makes the first ordered delivery of a destination due, unless another one is.
func (s *stubStorage) scheduleGroupHead(key domain.DestinationKey) {
	if entries := s.listOrderedEntries(key); len(entries) > 0 && entries[0].IsBlocked() {
		s.dueTimes[domain.DeliveryKey{Event: entries[0].EventSeq, Destination: key}] = time.Now()
	}
}

func (s *stubStorage) PeekOrderingGroups(_ context.Context, limits map[domain.DestinationKey]map[domain.OrderingHash]int) (map[domain.DestinationKey]groupEntries, error) {
	groups := map[domain.DestinationKey]groupEntries{}
	s.runLocked(func() {
		for key, groupLimits := range limits {
			entries := s.listOrderedEntries(key)
			groups[key] = groupEntries{domain.TotalOrdering: entries[:min(groupLimits[domain.TotalOrdering], len(entries))]}
		}
	})
	return groups, nil
}

func (s *stubStorage) LoadJobs(ctx context.Context, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error) {
	var jobs []domain.Job
	var hasInvalidRow bool
	err := s.executeOperation(ctx, opLoadJobs, func() {
		_, hasInvalidRow = destinations[s.invalidKey]
		for _, key := range keys {
			destination := destinations[key.Destination].Destination
			if _, isPending := s.dueTimes[key]; isPending && s.destinations[key.Destination].Revision == destination.Revision {
				job := newTestJob(key.Event, destination)
				if s.orderedKeys[key] {
					job.OrderingHash, job.IsBlocked = domain.TotalOrdering, s.dueTimes[key].Equal(dueBlocked)
				}
				jobs = append(jobs, job)
			}
		}
	})
	if hasInvalidRow {
		return nil, errInvalidRow
	}
	if slices.ContainsFunc(jobs, func(job domain.Job) bool { return job.Event.Seq == s.corruptSeq }) {
		return nil, domain.ErrCorrupt
	}
	return jobs, err
}

func (s *stubStorage) LoadJobsWithoutEvents(context.Context, []domain.DeliveryKey, map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error) {
	return nil, domain.ErrCorrupt
}

func (s *stubStorage) ClaimDestinations(ctx context.Context, _ domain.NodeID, keys []domain.DestinationKey) (grantedKeys []domain.DestinationKey, err error) {
	err = s.executeOperation(ctx, opClaim, func() {
		if !s.isClaimDenied {
			grantedKeys = keys
		}
	})
	return grantedKeys, err
}

func (s *stubStorage) ReleaseDestinations(ctx context.Context, _ domain.NodeID, _ []domain.DestinationKey) error {
	return s.executeOperation(ctx, opRelease, func() {})
}

func newTestJob(seq domain.Seq, destination *domain.Destination) domain.Job {
	return domain.Job{Event: &domain.Event{Seq: seq, Data: testPayload}, Destination: destination, Generation: seq}
}
