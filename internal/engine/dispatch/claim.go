package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// Claims and releases share one worker, with one batch in flight at a time, under these invariants:
//
//  1. A destination is claimed only after its pending release succeeded, or the release would undo the claim.
//     Each batch therefore executes all pending releases first, and claims nothing if they fail.
//  2. A failed claim may have committed, and no other node can claim what a live node owns, so it is released.
//  3. A claim grants ownership to the node ID that it was made with, which is void if the lease was lost meanwhile.
//  4. A queue is not removed while its claim is pending. If it was reassigned, or shutdown began, it is released afterwards.

// claimRetryDelay follows a claim that was denied because the previous owner still has attempts in flight.
const claimRetryDelay = 200 * time.Millisecond

// claimState is the event loop's state for claims and releases.
type claimState struct {
	releaseKeys     []domain.DestinationKey // not yet submitted
	claimKeys       []domain.DestinationKey // not yet submitted
	retryAt         time.Time
	isBatchInFlight bool
}

// isBatchPending reports whether a batch can start at retryAt.
func (c *claimState) isBatchPending() bool {
	return !c.isBatchInFlight && len(c.releaseKeys)+len(c.claimKeys) > 0
}

// A claimBatch is passed to the claim worker, which returns it with the results set.
type claimBatch struct {
	node        domain.NodeID
	releaseKeys []domain.DestinationKey
	claimKeys   []domain.DestinationKey

	releaseErr  error
	claimErr    error
	grantedKeys []domain.DestinationKey
}

func (d *Dispatcher) requestClaim(q *destinationQueue) {
	d.discardPrefetchedJobs(q) // another node may have sent them
	q.ownership.isClaimPending = true
	d.claims.claimKeys = append(d.claims.claimKeys, q.key)
}

func (d *Dispatcher) startClaimBatch() {
	if !d.claims.isBatchPending() || d.now.Before(d.claims.retryAt) {
		return
	}
	batch := claimBatch{node: d.membership.self, claimKeys: d.popClaimKeys()}
	batch.releaseKeys, d.claims.releaseKeys = d.claims.releaseKeys, nil
	if len(batch.releaseKeys)+len(batch.claimKeys) > 0 {
		d.claims.isBatchInFlight = true
		d.pendingClaims <- batch
	}
}

// popClaimKeys returns up to maxBatchSize requested claims, and cancels those of destinations that are no longer assigned.
func (d *Dispatcher) popClaimKeys() (keys []domain.DestinationKey) {
	for len(d.claims.claimKeys) > 0 && len(keys) < maxBatchSize {
		q := d.queues[d.claims.claimKeys[0]]
		d.claims.claimKeys = d.claims.claimKeys[1:]
		if d.isAssigned(q.key) {
			keys = append(keys, q.key)
		} else {
			q.ownership.isClaimPending = false
			d.rescheduleQueue(q)
		}
	}
	return keys
}

func (d *Dispatcher) runClaimWorker(ctx context.Context) {
	releaseFailures := d.failures.NewFailureLog("release", "cannot release destinations; their deliveries are delayed until the database recovers")
	claimFailures := d.failures.NewFailureLog("claim", "cannot claim destinations; their deliveries are delayed until the database recovers")
	for batch := range d.pendingClaims {
		if len(batch.releaseKeys) > 0 {
			batch.releaseErr = d.storage.ReleaseDestinations(ctx, batch.node, batch.releaseKeys)
			releaseFailures.RecordResult(ctx, batch.releaseErr)
		}
		if len(batch.claimKeys) > 0 && batch.releaseErr == nil {
			batch.grantedKeys, batch.claimErr = d.storage.ClaimDestinations(ctx, batch.node, batch.claimKeys)
			claimFailures.RecordResult(ctx, batch.claimErr)
		}
		d.finishedClaims <- batch
	}
}

func (d *Dispatcher) handleClaimBatch(batch claimBatch) {
	d.claims.isBatchInFlight = false
	if batch.releaseErr != nil {
		d.claims.releaseKeys = append(d.claims.releaseKeys, batch.releaseKeys...)
		d.claims.retryAt = d.now.Add(databaseRetryDelay)
	} else if batch.claimErr != nil {
		d.claims.releaseKeys = append(d.claims.releaseKeys, batch.claimKeys...)
	}
	for _, key := range batch.claimKeys {
		q := d.queues[key]
		q.ownership.isClaimPending = false
		switch {
		case batch.releaseErr != nil || batch.claimErr != nil:
			q.rateLimiter.blockUntil(d.now.Add(databaseRetryDelay))
		case slices.Contains(batch.grantedKeys, key):
			q.ownership.recordGrant(batch.node, time.Now())
		default:
			q.ownership.previousOwnerActiveUntil = d.now.Add(claimRetryDelay)
			q.rateLimiter.blockUntil(d.now.Add(claimRetryDelay))
		}
		d.rescheduleQueue(q)
	}
}
