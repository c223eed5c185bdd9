package ingest

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// A cost estimates commit time. Its unit is the time to store one delivery.
const (
	eventCost       = 2
	bytesPerCost    = 4 << 10
	patternsPerCost = 2000
)

// minPreloadEvents is the size of a request from which its cost is worth reading the routing tables that are not cached.
const minPreloadEvents = 16

var emptyTable = &routing.Table{}

// prepareRequest does, on the publisher's goroutine, the work that grows with a tenant's filters. It also sets the cost of r.
func (c *Committer) prepareRequest(r *PublishRequest) error {
	if err := c.preloadTables(r); err != nil {
		return err
	}
	var table *routing.Table
	var byteCount, patternCount int
	r.cost = 0
	hasManyTenants := false
	selectTable := func(tenant string) {
		if table != nil && tenant == r.shareKey {
			return
		}
		if r.shareKey = tenant; table != nil {
			hasManyTenants = true
		}
		if table = c.deps.Routing.GetLatestTable(tenant); table == nil {
			table = emptyTable
		}
	}
	for _, event := range r.Events {
		selectTable(event.Tenant)
		if err := c.evaluateFilters(event.Tenant, table, event.Data, &event.filterMatch); err != nil {
			return err
		}
		for _, isMatch := range table.MatchEvent(&event.Event, event.filterMatch) {
			if isMatch {
				r.cost++
			}
		}
		byteCount, patternCount = byteCount+len(event.Data), patternCount+table.Matcher.PatternCount
	}
	for _, change := range r.Changes {
		selectTable(change.Tenant)
		if err := c.evaluateFilters(change.Tenant, table, change.Data, &change.filterMatch); err != nil {
			return err
		}
		// The event that a change emits is not known yet. Its data is stored twice: in the condition and in the event.
		r.cost += len(table.Destinations)
		byteCount, patternCount = byteCount+2*len(change.Data), patternCount+table.Matcher.PatternCount
	}
	if hasManyTenants {
		r.shareKey = ""
	}
	r.cost += eventCost*r.countEvents() + byteCount/bytesPerCost + patternCount/patternsPerCost
	return nil
}

func (c *Committer) preloadTables(r *PublishRequest) error {
	if r.countEvents() < minPreloadEvents {
		return nil
	}
	tenants := tenantSet{}
	r.collectTenants(tenants)
	if _, err := c.deps.Routing.GetCachedTables(context.Background(), slices.Collect(maps.Keys(tenants))); errors.Is(err, store.ErrUnavailable) {
		return err
	}
	return nil // the commit reports any other error
}
