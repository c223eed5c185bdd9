package ingest

import (
	"fmt"
	"slices"
	"sort"

	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/store"
)

const (
	// maxPendingCost bounds the commit queue. An event counts as at least minPendingEventCost, which makes that 50,000 events.
	maxPendingCost      = 1_000_000
	minPendingEventCost = 20

	commitQueueResource = "commit_queue"
)

// A fairOrder holds the pending requests in the order of self-clocked fair queueing, and bounds each tenant's share of them.
//
// A request's tag is its cost plus the greater of virtualTime and the tag of its tenant's previous request.
// A tenant with nothing pending therefore overtakes the backlog of another, and each tenant's requests keep their order.
type fairOrder struct {
	requests    []*PublishRequest // by tag
	virtualTime int               // the greatest tag that has been dequeued in a shared group
	lastTags    map[string]int    // of the tenants that have a pending request
	pendingCost *fairshare.Ledger[string]
	largeCount  int
	// waitCount counts the requests that were enqueued behind a full group of their tenant.
	waitCount, rejectionCount int
}

func newFairOrder() fairOrder {
	return fairOrder{lastTags: map[string]int{}, pendingCost: fairshare.NewLedger[string](maxPendingCost)}
}

// getPendingCost is at most what a tenant leaves free, so that no request is too costly to be admitted.
func (r *PublishRequest) getPendingCost() int {
	return min(max(r.cost, minPendingEventCost*r.countEvents()), maxPendingCost/4)
}

// checkAdmission returns an error if the queue is full, or if the tenant of a single request is beyond its share.
// Several requests come from a source or a job, which has one call pending at a time and mixes tenants.
func (o *fairOrder) checkAdmission(requests []*PublishRequest) error {
	isFull := o.pendingCost.GetTotalUsage() >= maxPendingCost
	if len(requests) == 1 {
		key, cost := requests[0].shareKey, requests[0].getPendingCost()
		if isFull = !o.pendingCost.CanAcquire(key, cost); isFull && o.pendingCost.GetUsage(key) > 0 {
			o.rejectionCount++
			return &fairshare.ExhaustedError{Resource: commitQueueResource, Amount: cost}
		}
	}
	if isFull {
		return fmt.Errorf("%w: commit queue is full: pendingCost=%d, maxPendingCost=%d", store.ErrUnavailable, o.pendingCost.GetTotalUsage(), maxPendingCost)
	}
	return nil
}

func (o *fairOrder) insertRequest(r *PublishRequest) {
	startTag := o.virtualTime
	if r.previous != nil {
		startTag = max(startTag, r.previous.tag)
	}
	r.visitTenants(func(tenant string) { startTag = max(startTag, o.lastTags[tenant]) })
	if startTag-o.virtualTime >= maxGroupCost {
		o.waitCount++
	}
	r.tag = startTag + min(r.cost, maxGroupCost) // a large request pays for the rest in largeCommitGate
	r.visitTenants(func(tenant string) { o.lastTags[tenant] = r.tag })
	index := sort.Search(len(o.requests), func(i int) bool { return o.requests[i].tag > r.tag })
	o.requests = slices.Insert(o.requests, index, r)
	o.pendingCost.AddUsage(r.shareKey, r.getPendingCost())
	if r.isLarge() {
		o.largeCount++
	}
}

// removeRequests removes the requests that shouldRemove accepts. It calls that in order.
func (o *fairOrder) removeRequests(shouldRemove func(*PublishRequest) bool) {
	o.requests = slices.DeleteFunc(o.requests, func(r *PublishRequest) bool {
		if !shouldRemove(r) {
			return false
		}
		r.visitTenants(func(tenant string) {
			if o.lastTags[tenant] == r.tag {
				delete(o.lastTags, tenant)
			}
		})
		o.pendingCost.RemoveUsage(r.shareKey, r.getPendingCost())
		if r.isLarge() {
			o.largeCount--
		} else {
			o.virtualTime = max(o.virtualTime, r.tag)
		}
		return true
	})
}

func (o *fairOrder) getStats() fairshare.Stats {
	return fairshare.Stats{Resource: commitQueueResource, Capacity: maxPendingCost, Usage: o.pendingCost.GetTotalUsage(),
		WaitCount: o.waitCount, RejectionCount: o.rejectionCount}
}
