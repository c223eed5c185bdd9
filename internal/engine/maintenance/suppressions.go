package maintenance

import "context"

// SweepSuppressions runs one step of each running sweep, and reports whether there was any.
// A sweep that fails does not block the others; the first error is returned.
func (r *Runner) SweepSuppressions(ctx context.Context) (hasMore bool, err error) {
	suppressions, err := r.store.NewReader(ctx).ListRunningSuppressions()
	if err != nil {
		return false, err
	}
	var firstErr error
	for _, suppression := range suppressions {
		_, err := r.SweepSuppression(ctx, suppression.Tenant, suppression.ID)
		if firstErr == nil {
			firstErr = err
		}
	}
	return len(suppressions) > 0, firstErr
}

// SweepSuppression applies one suppression to the next batch of stored events, and reports whether there are more.
// An empty tenant means that the suppression covers all tenants.
func (r *Runner) SweepSuppression(ctx context.Context, tenant, id string) (hasMore bool, err error) {
	return r.store.SweepSuppression(ctx, tenant, id)
}
