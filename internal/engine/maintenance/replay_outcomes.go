package maintenance

import (
	"cmp"
	"context"
	"sync"

	"github.com/tidings/tidings/internal/domain"
)

// outcomeCursors holds, by replay, where the next batch of tracked deliveries starts. Losing it only repeats reads.
type outcomeCursors struct {
	mutex      sync.Mutex
	byReplayID map[string]domain.DeliveryKey
}

// CountReplayOutcomes counts one batch of the finished deliveries of each replay. It reports more work only after progress,
// so that a backlog which waits for retries costs one batch in each interval.
func (r *Runner) CountReplayOutcomes(ctx context.Context) (hasMore bool, firstErr error) {
	cursors := &r.outcomeCursors
	cursors.mutex.Lock()
	defer cursors.mutex.Unlock()
	ids, err := r.store.NewReader(ctx).ListPendingReplayIDs()
	if err != nil {
		return false, err
	}
	nextCursors := make(map[string]domain.DeliveryKey, len(ids))
	for _, id := range ids {
		next, hasFinished, err := r.store.CountReplayOutcomes(ctx, id, cursors.byReplayID[id])
		hasMore, firstErr = hasMore || (hasFinished && next != domain.DeliveryKey{}), cmp.Or(firstErr, err)
		nextCursors[id] = next
	}
	cursors.byReplayID = nextCursors
	return hasMore, firstErr
}
