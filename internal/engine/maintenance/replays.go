package maintenance

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// A replay step ends after replayBatchSize events, or earlier after maxReplayPairs pairs of event and destination.
const (
	replayBatchSize = 200
	maxReplayPairs  = 2000
)

// A replayBatch is the input of one replay step.
type replayBatch struct {
	events    []store.Event
	tables    map[string]*routing.Table
	remaining store.SeqRange
}

// GetReplayEndSeq returns the last sequence number that replay covers. It excludes events accepted after the replay was created.
func GetReplayEndSeq(replay store.Replay) domain.Seq {
	return min(domain.GetFirstSeqAt(replay.Until), domain.GetFirstSeqAt(replay.CreatedAt)) - 1
}

// AdvanceReplays runs one step of each running replay, and reports whether any has more events.
// A replay that fails does not block the others; the first error is returned.
func (r *Runner) AdvanceReplays(ctx context.Context) (hasMore bool, err error) {
	replays, err := r.store.NewReader(ctx).ListRunningReplays()
	if err != nil {
		return false, err
	}
	var firstErr error
	for _, replay := range replays {
		hasMoreEvents, err := r.AdvanceReplay(ctx, replay.Tenant, replay.ID)
		hasMore = hasMore || hasMoreEvents
		if firstErr == nil {
			firstErr = err
		}
	}
	return hasMore, firstErr
}

// AdvanceReplay processes the next batch of one replay and saves its progress, in one transaction.
// An empty tenant means that the replay covers all tenants.
func (r *Runner) AdvanceReplay(ctx context.Context, tenant, id string) (hasMore bool, err error) {
	if err := r.store.CheckFreeSpace(); err != nil {
		return false, err
	}
	matches := replayMatches{}
	hasMore, err = r.runReplayStep(ctx, tenant, id, matches)
	if errors.Is(err, errNeedsFilterMatches) {
		if err := r.evaluateFilters(ctx, matches); err != nil {
			return false, err
		}
		hasMore, err = r.runReplayStep(ctx, tenant, id, matches)
	}
	if errors.Is(err, errNeedsFilterMatches) {
		return true, nil // the batch has changed, as after a concurrent step
	}
	return hasMore, err
}

// runReplayStep writes nothing, and returns errNeedsFilterMatches, if it had to add to matches.
func (r *Runner) runReplayStep(ctx context.Context, tenant, id string, matches replayMatches) (hasMore bool, err error) {
	err = r.store.RunTransaction(ctx, func(tx *store.Tx) error {
		tx.LockScope(tenant)
		replay, err := tx.GetReplay(id)
		if err != nil || replay.State != tidings.Running {
			return err
		}
		batch, err := r.loadReplayBatch(tx, replay)
		if err != nil {
			return err
		}
		if matches.addUnmatchedEvents(replay, batch) {
			return errNeedsFilterMatches
		}
		selected, err := selectRedeliveries(tx, replay, batch, matches)
		if err != nil {
			return err
		}
		if err := r.applyReplayAction(tx, replay, selected); err != nil {
			return err
		}
		if replay.FirstSeq == 0 && len(batch.events) > 0 {
			replay.FirstSeq = batch.events[0].Seq
		}
		replay.Count += int64(len(selected))
		replay.DoneSeq = batch.remaining.First - 1
		hasMore = !batch.remaining.IsEmpty()
		if !hasMore {
			replay.State = tidings.Done
		}
		return tx.SaveReplay(replay)
	})
	return hasMore, err
}

func (r *Runner) loadReplayBatch(tx *store.Tx, replay store.Replay) (replayBatch, error) {
	isFailedOnly, isPendingOnly := replay.Include == tidings.IncludeFailed, replay.Include == tidings.IncludePending
	scan := store.EventScan{
		First: replay.DoneSeq + 1, Last: GetReplayEndSeq(replay), Ascending: true,
		Tenant: replay.TenantKey, OnlyFailed: isFailedOnly, OnlyPending: isPendingOnly, OmitData: isFailedOnly || isPendingOnly, Limit: replayBatchSize,
	}
	events, remaining, err := tx.ScanEvents(scan)
	if err != nil {
		return replayBatch{}, err
	}
	tenants := map[string]bool{}
	for _, event := range events {
		tenants[event.Tenant] = true
	}
	tables, err := r.config.Routing.LoadTables(tx, slices.Collect(maps.Keys(tenants)))
	if err != nil {
		return replayBatch{}, err
	}
	if eventCount := countEventsWithinPairLimit(events, tables); eventCount < len(events) {
		events, remaining = events[:eventCount], scan.SkipThrough(events[eventCount-1].Seq)
	}
	return replayBatch{events: events, tables: tables, remaining: remaining}, nil
}

// countEventsWithinPairLimit returns the length of the shortest prefix of events that reaches maxReplayPairs, or len(events).
func countEventsWithinPairLimit(events []store.Event, tables map[string]*routing.Table) int {
	pairCount := 0
	for i, event := range events {
		pairCount += len(tables[event.Tenant].Destinations)
		if pairCount >= maxReplayPairs {
			return i + 1
		}
	}
	return len(events)
}

func (r *Runner) applyReplayAction(tx *store.Tx, replay store.Replay, selected []store.Redelivery) error {
	if replay.DryRun || len(selected) == 0 {
		return nil
	}
	keys := make([]domain.DeliveryKey, len(selected))
	for i, redelivery := range selected {
		keys[i] = redelivery.GetDeliveryKey()
	}
	if replay.Dismiss {
		tx.DismissDeliveries(keys)
		return nil
	}
	tx.TrackReplayDeliveries(replay.ID, keys)
	if replay.Include == tidings.IncludePending {
		tx.RescheduleDeliveries(r.addOrderingHashes(selected), false)
		return nil
	}
	return r.enqueueRedeliveries(tx, selected, false)
}
