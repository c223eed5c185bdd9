package ingest

import (
	"maps"
	"slices"

	"github.com/tidings/tidings/internal/domain"
)

// A group ends at either limit, so that one commit stays short.
const (
	maxGroupEvents = 500
	maxGroupCost   = 4000
)

type tenantSet map[string]bool

// A commitGroup is the writes of one transaction.
type commitGroup struct {
	requests []*PublishRequest
	results  []*domain.Result
	tenants  tenantSet

	eventCount, cost int
	// isLarge is set if the group is one request whose cost exceeds maxGroupCost.
	isLarge    bool
	isFinished bool // guarded by commitQueue.mu
}

func newCommitGroup() *commitGroup { return &commitGroup{tenants: tenantSet{}} }

func (g *commitGroup) addRequest(r *PublishRequest) {
	g.requests = append(g.requests, r)
	r.collectTenants(g.tenants)
	g.eventCount += r.countEvents()
	g.cost += r.cost
}

func (g *commitGroup) addResult(result *domain.Result) {
	g.results = append(g.results, result)
	g.tenants[result.Destination.Tenant] = true
}

func (g *commitGroup) countItems() int { return len(g.requests) + len(g.results) }

func (g *commitGroup) isFull() bool {
	return g.eventCount >= maxGroupEvents || g.cost >= maxGroupCost
}

func (g *commitGroup) listTenants() []string { return slices.Collect(maps.Keys(g.tenants)) }

// splitByItem returns one group for each request and each result, in order.
func (g *commitGroup) splitByItem() (groups []*commitGroup) {
	for _, r := range g.requests {
		groups = append(groups, newCommitGroup())
		groups[len(groups)-1].addRequest(r)
	}
	for _, result := range g.results {
		groups = append(groups, newCommitGroup())
		groups[len(groups)-1].addResult(result)
	}
	return groups
}
