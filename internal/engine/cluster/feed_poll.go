package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

// feedPollInterval bounds the latency of an event whose notification from another node was lost.
const feedPollInterval = time.Second

// runFeedPoller wakes the long polls of each tenant whose newest event differs from that of the previous poll.
// One query covers all watched tenants, so an idle long poll costs the database nothing.
func (n *Node) runFeedPoller(ctx context.Context) {
	failures := n.failures.NewFailureLog("poll", "cannot poll for new events of watched feeds")
	var previousSeqs map[string]domain.Seq
	runloop.RunPeriodically(ctx, feedPollInterval, func() {
		tenants := n.listWatchedTenants()
		seqs, err := n.store.NewReader(ctx).LoadLastEventSeqs(tenants)
		if failures.RecordResult(ctx, err); err != nil {
			return
		}
		changedTenants := slices.DeleteFunc(tenants, func(tenant string) bool { return seqs[tenant] == previousSeqs[tenant] })
		n.notifySubscribers(store.Changes{FeedTenants: changedTenants})
		previousSeqs = seqs
	})
}
