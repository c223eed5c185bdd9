package ingest

import (
	"context"
	"errors"

	"github.com/tidings/tidings/internal/engine/routing"
)

// maxUnscheduledBytes is the size of filters and data up to which matching costs less than waiting for a processor would.
const maxUnscheduledBytes = 16 << 10

// errNeedsFilterMatches returns a request to its publisher, which then evaluates the filters that the committer found.
var errNeedsFilterMatches = errors.New("the request must be matched against the tenant's current filters")

// RunTenantWork runs work, whose cost grows with byteCount bytes of a tenant's input, within the tenant's share of the processors.
func (c *Committer) RunTenantWork(ctx context.Context, tenant string, byteCount int, work func()) error {
	if byteCount > maxUnscheduledBytes {
		lease, err := c.processors.AcquireLease(ctx, tenant, 1)
		if err != nil {
			return err
		}
		defer lease.ReleaseAmount()
	}
	work()
	return nil
}

// evaluateFilters completes *match. If that is nil, it first creates one for table, provided that table has filters.
func (c *Committer) evaluateFilters(tenant string, table *routing.Table, data []byte, match **routing.FilterMatch) error {
	if *match == nil && table.Matcher.HasFilters() && data != nil {
		*match = &routing.FilterMatch{Table: table, Data: data}
	}
	m := *match
	if m == nil || !m.Table.Matcher.HasFilters() {
		return nil
	}
	return c.RunTenantWork(context.Background(), tenant, m.Table.Matcher.FilterBytes+len(m.Data), m.EvaluateFilters)
}

// checkFilterMatches returns errNeedsFilterMatches if routing r would evaluate a filter, or if the previous request of its call was returned.
// It then gives each item of r the table and the data to match, so that r is not returned for that again.
func (w *groupWriter) checkFilterMatches(r *PublishRequest) error {
	if (r.previous == nil || !errors.Is(r.previous.Err, errNeedsFilterMatches)) && w.hasFilterMatches(r) {
		return nil
	}
	if w.isOptimistic {
		return errNeedsFilterMatches // the tables are not known to be current
	}
	for _, event := range r.Events {
		event.filterMatch = w.confirmMatch(event.Tenant, event.Data)
	}
	for _, change := range r.Changes {
		change.filterMatch = w.confirmMatch(change.Tenant, w.previewEvent(change).Data)
	}
	return errNeedsFilterMatches
}

func (w *groupWriter) confirmMatch(tenant string, data []byte) *routing.FilterMatch {
	return &routing.FilterMatch{Table: w.tables[tenant], Data: data, IsConfirmed: true}
}

func (w *groupWriter) hasFilterMatches(r *PublishRequest) bool {
	for _, event := range r.Events {
		if !w.tables[event.Tenant].CanRouteWith(event.filterMatch, event.Data) {
			return false
		}
	}
	for _, change := range r.Changes {
		if table := w.tables[change.Tenant]; table.Matcher.HasFilters() {
			if transition := w.previewTransition(change); transition.IgnoredReason == "" && !table.CanRouteWith(change.filterMatch, transition.Data) {
				return false
			}
		}
	}
	return true
}
