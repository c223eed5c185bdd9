package maintenance

import (
	"context"
	"errors"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// replayShareKey is the share of the processors for all replays. With a tenant's own, its publishes would delay the job for every tenant.
const replayShareKey = " replays" // a tenant name has no space

// errNeedsFilterMatches ends a replay step, so that filters are evaluated while no lock or write connection is held.
var errNeedsFilterMatches = errors.New("the events of the replay step must be matched against their tenants' filters")

// replayMatches holds the filter results of the events of one replay step.
type replayMatches map[domain.Seq]*routing.FilterMatch

// addUnmatchedEvents adds an unevaluated match for each event of batch that replay routes through filters, unless it has one.
// The event is later routed as of the batch's table, so that a tenant that keeps changing its filters cannot stop the replay.
func (m replayMatches) addUnmatchedEvents(replay store.Replay, batch replayBatch) (isAdded bool) {
	for _, event := range batch.events {
		table := batch.tables[event.Tenant]
		if table.Matcher.HasFilters() && m[event.Seq] == nil && includesMissingDeliveries(replay, event) && isEventIncluded(replay, event) {
			m[event.Seq], isAdded = &routing.FilterMatch{Table: table, Data: event.Data, IsConfirmed: true}, true
		}
	}
	return isAdded
}

func (r *Runner) evaluateFilters(ctx context.Context, matches replayMatches) error {
	byteCount := 0
	for _, match := range matches {
		byteCount += match.Table.Matcher.FilterBytes + len(match.Data)
	}
	return r.config.Committer.RunTenantWork(ctx, replayShareKey, byteCount, func() {
		for _, match := range matches {
			match.EvaluateFilters()
		}
	})
}
