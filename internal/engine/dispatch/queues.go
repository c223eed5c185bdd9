package dispatch

import (
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// getOrCreateQueue returns nil if the destination has no queue and is not assigned to this node.
func (d *Dispatcher) getOrCreateQueue(key domain.DestinationKey) *destinationQueue {
	q := d.queues[key]
	if q != nil || !d.isAssigned(key) {
		return q
	}
	q = newDestinationQueue(key, d.now)
	q.ownership.previousOwnerActiveUntil = d.membership.changedAt
	if d.membership.IsSingleNode() {
		q.ownership.owner = d.membership.self
	}
	d.queues[key] = q
	return q
}

func (d *Dispatcher) isAssigned(key domain.DestinationKey) bool {
	return !d.isStopping && d.membership.IsAssigned(key)
}

// isAssignedAndOwned reports whether this node may start jobs of q, provided that its lease is valid.
func (d *Dispatcher) isAssignedAndOwned(q *destinationQueue) bool {
	return q.ownership.isOwnedBy(d.membership.self) && d.isAssigned(q.key)
}

// wakeQueue records that a destination has a delivery due at dueAt.
func (d *Dispatcher) wakeQueue(key domain.DestinationKey, dueAt time.Time) {
	if q := d.getOrCreateQueue(key); q != nil {
		q.nextDue.lowerTo(dueAt)
		d.rescheduleQueue(q)
	}
}

// applyNotifications schedules a read of each destination whose settings or queue changed.
func (d *Dispatcher) applyNotifications() {
	for key, hasNewSettings := range d.storage.DrainChangedDestinations() {
		if q := d.queues[key]; q != nil && hasNewSettings {
			q.recordSettingsChange()
		}
		d.wakeQueue(key, d.now)
	}
}

// rescheduleQueue must follow every change to q. It may start prefetched jobs, or remove q.
func (d *Dispatcher) rescheduleQueue(q *destinationQueue) {
	isAssigned := d.isAssigned(q.key)
	if !isAssigned || !q.ownership.isOwnedBy(d.membership.self) {
		d.discardPrefetchedJobs(q) // another node may send them
	}
	if !q.prefetch.isEmpty() && q.hasValidSettings() {
		d.startPrefetchedJobs(q, q.prefetch.countJobs())
	}
	switch {
	case q.isAwaitingDatabase():
		// q is not in the scheduler, and is rescheduled when its read or claim finishes.
	case isAssigned:
		d.scheduler.scheduleQueue(q, d.now)
	case q.reservations.countEvents() == 0:
		d.removeQueue(q)
	default:
		d.scheduler.removeQueue(q)
	}
}

// removeQueue deletes a queue that has no reservation, read or claim, and releases its destination.
func (d *Dispatcher) removeQueue(q *destinationQueue) {
	d.scheduler.removeQueue(q)
	delete(d.queues, q.key)
	if q.ownership.isOwnedBy(d.membership.self) && !d.membership.IsSingleNode() {
		d.claims.releaseKeys = append(d.claims.releaseKeys, q.key)
	}
}

// evictIdleQueues removes the queues that are idle or no longer assigned to this node.
func (d *Dispatcher) evictIdleQueues() {
	d.scheduler.ready.removeEmptyTenants()
	for _, q := range d.queues {
		if q.isEvictable(d.now) {
			d.removeQueue(q)
		} else {
			d.rescheduleQueue(q)
		}
	}
}

// refreshMembership rebalances after a membership change. A poll finds the newly assigned destinations.
func (d *Dispatcher) refreshMembership() {
	previousMembers := d.membership.members
	d.membership = d.storage.GetMembership()
	if !slices.Equal(d.membership.members, previousMembers) {
		d.evictIdleQueues()
		d.pollWakeup.NotifyReceiver()
	}
}
