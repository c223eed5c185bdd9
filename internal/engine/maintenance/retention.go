package maintenance

import (
	"context"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// maxRescanInterval bounds the time between two scans of the expired events that had to be retained.
const maxRescanInterval = time.Hour

// A pruneCursor is the position of the scan for expired events, so that each step skips those already found to be retained.
type pruneCursor struct {
	mu            sync.Mutex
	afterSeq      domain.Seq
	scanStartedAt time.Time
	isAtEnd       bool
}

func (r *Runner) computeRetentionCutoffs() store.Retention {
	now := r.config.Node.GetRetentionTime()
	return store.Retention{Finished: now.Add(-r.config.Retention), Failed: now.Add(-r.config.FailedRetention)}
}

// PruneEvents deletes one batch of expired events, and reports whether there may be more.
func (r *Runner) PruneEvents(ctx context.Context) (hasMore bool, err error) {
	cursor := &r.pruneCursor
	cursor.mu.Lock()
	defer cursor.mu.Unlock()
	// A rescan finds the events that have finished or expired since the cursor passed them.
	now := r.store.GetTime()
	if cursor.isAtEnd && now.Sub(cursor.scanStartedAt).Abs() > min(r.config.Retention, maxRescanInterval) {
		cursor.afterSeq, cursor.scanStartedAt = 0, now
	}
	cursor.afterSeq, hasMore, err = r.store.PruneEvents(ctx, cursor.afterSeq, r.computeRetentionCutoffs())
	cursor.isAtEnd = !hasMore
	return hasMore, err
}

// PruneRecords deletes one batch of the expired rows that are not events, and reports whether there are more.
func (r *Runner) PruneRecords(ctx context.Context) (hasMore bool, err error) {
	return r.store.PruneRecords(ctx, r.computeRetentionCutoffs())
}

// PruneAuditLog deletes one batch of expired audit entries, and reports whether there are more.
func (r *Runner) PruneAuditLog(ctx context.Context) (hasMore bool, err error) {
	return r.store.PruneAuditLog(ctx, r.config.Node.GetRetentionTime().Add(-r.config.AuditRetention))
}

// PurgeTenants deletes one batch of the rows of a deleted tenant, and reports whether there may be more.
func (r *Runner) PurgeTenants(ctx context.Context) (hasMore bool, err error) {
	return r.store.PurgeTenant(ctx)
}
