package ingest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// maxSkippedGroups bounds the backoff of optimistic commits.
const maxSkippedGroups = 16

// errNeedsReads means that the outcome of a group depends on stored rows, so it cannot be committed optimistically.
var errNeedsReads = errors.New("the group must be committed with reads")

// An optimisticBackoff skips exponentially more groups while optimistic commits fail, as they do during a stream of duplicates.
type optimisticBackoff struct {
	mu                       sync.Mutex
	skipCount, nextSkipCount int
}

func (b *optimisticBackoff) shouldAttempt() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.skipCount = max(b.skipCount-1, -1)
	return b.skipCount < 0
}

func (b *optimisticBackoff) recordResult(isSuccess bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if isSuccess {
		b.nextSkipCount = 0
		return
	}
	b.skipCount, b.nextSkipCount = b.nextSkipCount, min(2*b.nextSkipCount+1, maxSkippedGroups)
}

// commitOptimistically commits a group in one round trip, on the assumption that the cached routing tables are current
// and that no event is a duplicate or suppressed. It returns errNeedsReads if that did not hold, and then nothing is stored.
func (c *Committer) commitOptimistically(ctx context.Context, group *commitGroup) (*groupWriter, error) {
	hasConditionChanges := slices.ContainsFunc(group.requests, func(r *PublishRequest) bool { return len(r.Changes) > 0 })
	if !c.deps.Store.IsMultiNode() || hasConditionChanges || !c.backoff.shouldAttempt() {
		return nil, errNeedsReads
	}
	tenants := group.listTenants()
	tables, err := c.deps.Routing.GetCachedTables(ctx, tenants)
	if errors.Is(err, store.ErrUnavailable) {
		return nil, err
	}
	if err != nil || len(tables) < len(tenants) {
		return nil, errNeedsReads
	}
	var writer *groupWriter
	err = c.deps.Store.RunEngineTransaction(ctx, func(tx *store.Tx) error {
		tx.LockTenants(tenants...)
		writer = newGroupWriter(&c.deps, tx, tables)
		if err := writer.writeRequestsOptimistically(group.requests); err != nil {
			return err
		}
		if len(group.results) > 0 {
			tx.RecordResults(omitDeletedTenants(group.results, tables), tx.AssumeFence())
		}
		return nil
	})
	if errors.Is(err, store.ErrUnavailable) {
		return nil, err
	}
	c.backoff.recordResult(err == nil)
	if err != nil {
		return nil, errNeedsReads
	}
	return writer, nil
}

func (w *groupWriter) writeRequestsOptimistically(requests []*PublishRequest) error {
	w.batch, w.acceptedAt = w.tx.NewOptimisticEventBatch()
	w.isOptimistic = true
	w.idempotencyRecords = map[store.IdempotencyRecordID]store.IdempotencyRecord{}
	w.tx.AssertAssumptions(w.listAssumptions(requests))
	if err := w.applyRequests(requests); err != nil {
		return err
	}
	// A request that seems invalid may be a repeat of one that succeeded.
	if slices.ContainsFunc(requests, func(r *PublishRequest) bool { return r.Err != nil }) {
		return errNeedsReads
	}
	w.batch.WriteRows()
	w.tx.InsertIdempotencyRecords(w.newIdempotencyRecords)
	return nil
}

// listAssumptions covers every row that loadState would read.
func (w *groupWriter) listAssumptions(requests []*PublishRequest) *store.Assumptions {
	var assumptions store.Assumptions
	hasNewEvents := make(map[*routing.Table]bool, len(w.tables))
	for _, r := range requests {
		for _, event := range r.Events {
			table := w.tables[event.Tenant]
			hasNewEvents[table] = true
			assumptions.AssumeNotSuppressed(table.Key, event.Subjects)
			if event.HasClientID {
				assumptions.AssumeNewEvent(w.getEventID(event))
			}
		}
	}
	firstSeq := w.batch.AllocateSeq()
	for _, table := range w.tables {
		switch {
		case hasNewEvents[table]:
			assumptions.AssumeTenant(table.TenantVersion, firstSeq)
		case table.Key != domain.AllTenants:
			assumptions.AssumeTenant(table.TenantVersion, domain.MaxSeq)
		}
	}
	return &assumptions
}
