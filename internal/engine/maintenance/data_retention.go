package maintenance

import (
	"context"

	"github.com/tidings/tidings/internal/store"
)

const dataExpiryBatchSize = 100

// ExpireEventData erases the data of one batch of events that have outlived their own retention, and reports whether there may be more.
func (r *Runner) ExpireEventData(ctx context.Context) (hasMore bool, err error) {
	reader := r.store.NewReader(ctx)
	seqs, err := reader.ListEventsWithExpiredData(dataExpiryBatchSize)
	if err != nil {
		return false, err
	}
	events, err := reader.LoadEventsWithoutData(seqs)
	if err != nil || len(events) == 0 {
		return false, err
	}
	var tenants []string
	for _, event := range events {
		tenants = append(tenants, event.Tenant)
	}
	return len(seqs) == dataExpiryBatchSize, r.store.RunTransaction(ctx, func(tx *store.Tx) error {
		tx.LockTenants(tenants...)
		for _, event := range events {
			if err := tx.ExpireEventData(event); err != nil {
				return err
			}
		}
		return nil
	})
}
