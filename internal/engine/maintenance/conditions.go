package maintenance

import (
	"context"

	"github.com/tidings/tidings/internal/engine/ingest"
)

// dueConditionBatchSize applies to each condition kind.
const dueConditionBatchSize = 200

// ProcessDueConditions emits the expiries and reminders of one batch of due conditions, and reports whether more are due.
func (r *Runner) ProcessDueConditions(ctx context.Context) (hasMore bool, err error) {
	var changes []*ingest.ConditionChange
	for _, kind := range r.config.Catalog.ListConditionKinds() {
		dueKeys, err := r.store.NewReader(ctx).ListDueConditions(kind.Name, dueConditionBatchSize)
		if err != nil {
			return false, err
		}
		hasMore = hasMore || len(dueKeys) == dueConditionBatchSize
		for _, key := range dueKeys {
			changes = append(changes, &ingest.ConditionChange{Tenant: key.Tenant, Kind: kind, Key: key.Key, Decide: kind.ApplyTimers, RequiresExistingTenant: true})
		}
	}
	return hasMore, r.commitConditionChanges(changes)
}

// commitConditionChanges commits each change independently of the others, and returns the first error.
func (r *Runner) commitConditionChanges(changes []*ingest.ConditionChange) error {
	requests := make([]*ingest.PublishRequest, len(changes))
	for i := range changes {
		requests[i] = &ingest.PublishRequest{Changes: changes[i : i+1]}
	}
	r.config.Committer.PublishRequests(requests...)
	for _, request := range requests {
		if request.Err != nil {
			return request.Err
		}
	}
	return nil
}
