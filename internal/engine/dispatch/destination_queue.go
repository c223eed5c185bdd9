package dispatch

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/delivery"
)

const (
	// maxUnrecordedResults bounds the uncommitted results of a destination, and so the attempts that a crash can repeat.
	maxUnrecordedResults = 128
	// A queue is evicted after queueIdleTimeout without a job, unless a delivery is due within schedulingHorizon.
	queueIdleTimeout  = 30 * time.Second
	schedulingHorizon = 30 * time.Second
)

// A destinationQueue is the scheduling state of one destination. Only the event loop accesses it.
type destinationQueue struct {
	key      domain.DestinationKey
	tenant   domain.TenantKey              // 0 until the first read or commit, before which q holds no resource
	prepared *delivery.PreparedDestination // nil until the first read
	isStale  bool                          // the destination may have changed since it was read
	// validatedAt is when the latest read or commit that confirmed the revision of prepared began, on the monotonic clock.
	validatedAt time.Time

	// nextDue is the earliest time at which the database may have a due delivery that is neither reserved nor covered by read.
	nextDue           dueTime
	read              *queueRead // nil if no read is in flight
	lastUsedAt        time.Time
	deniedPayloadSize int // of the job that was denied admission last, or 0

	unreadableEvents map[domain.Seq]bool
	reservations     reservationSet
	concurrency      concurrencyLimiter
	saturation       saturationDetector
	rateLimiter      rateLimiter
	health           healthTracker
	prefetch         prefetchBuffer
	runs             orderedRunSet
	ownership        ownership
	scheduleEntry    scheduleEntry
}

func newDestinationQueue(key domain.DestinationKey, now time.Time) *destinationQueue {
	return &destinationQueue{key: key, lastUsedAt: now, reservations: newReservationSet(), concurrency: newConcurrencyLimiter()}
}

// setDestination applies a revision of the destination that q has not seen before.
func (q *destinationQueue) setDestination(prepared *delivery.PreparedDestination, health domain.Health, now time.Time) {
	if q.prepared == nil && health.FailureCount > 0 {
		q.concurrency.resetToMinimum()
	}
	q.tenant, q.prepared, q.health.current = prepared.Destination.TenantKey, prepared, health
	var bucketEmptyAt time.Time
	if prepared.Destination.CreatedAt.Before(q.ownership.previousOwnerActiveUntil) {
		bucketEmptyAt = q.ownership.previousOwnerActiveUntil
	}
	q.rateLimiter.setRate(prepared.GetRateLimit(), bucketEmptyAt, now)
}

func (q *destinationQueue) isPreparedFrom(destination *domain.Destination) bool {
	return q.prepared != nil && q.prepared.Destination.Revision == destination.Revision && q.prepared.Destination.IsCorrupt == destination.IsCorrupt
}

func (q *destinationQueue) isAtRevision(revision int64) bool {
	return !q.isStale && q.prepared != nil && q.prepared.Destination.Revision == revision
}

func (q *destinationQueue) recordValidation(startedAt time.Time) {
	q.validatedAt = getLaterTime(q.validatedAt, startedAt)
}

// hasValidSettings reports whether a job may start without a read: no change to the destination can have been acknowledged.
func (q *destinationQueue) hasValidSettings() bool {
	return !q.isStale && time.Since(q.validatedAt) < settingsTTL
}

// getRejectReason returns why the deliveries of q fail without a request, or "".
func (q *destinationQueue) getRejectReason() tidings.Reason {
	if reason := q.prepared.Destination.GetRejectReason(); reason != "" {
		return reason
	}
	return q.prepared.RejectReason
}

func (q *destinationQueue) isDisabledOrDeleted() bool {
	return q.prepared.Destination.IsDeleted || q.prepared.Destination.State == tidings.Disabled
}

func (q *destinationQueue) isPaused() bool {
	return (q.prepared.Destination.State == tidings.Paused && !q.prepared.Destination.IsDeleted) || q.requiresOtherNode()
}

// requiresOtherNode reports whether this node lacks the profile or kind with which the deliveries of q must be sent.
func (q *destinationQueue) requiresOtherNode() bool {
	return q.prepared.MissingCapability != "" && q.getRejectReason() == ""
}

func (q *destinationQueue) isAwaitingDatabase() bool {
	return q.read != nil || q.ownership.isClaimPending
}

// countFreeSlots returns how many more jobs the concurrency limit and maxUnrecordedResults allow. It can be negative.
func (q *destinationQueue) countFreeSlots() int {
	unrecordedCount := q.reservations.countEvents() - q.prefetch.countJobs() - q.runs.followerCount
	switch {
	case q.prepared == nil:
		return initialConcurrencyLimit
	case q.health.isDisablePending:
		return 0
	case q.getRejectReason() != "":
		return maxUnrecordedResults - unrecordedCount
	}
	limit := min(q.concurrency.limit, q.prepared.Destination.GetMaxConcurrency())
	return min(limit-q.concurrency.inFlightCount, limit+maxUnrecordedResults-unrecordedCount)
}

// getReadyTime returns when pauses and the rate limit next allow a job to start.
// A job that fails without a request is subject only to the dispatcher's backoff.
func (q *destinationQueue) getReadyTime(now time.Time) time.Time {
	if q.prepared == nil || q.getRejectReason() != "" {
		return q.rateLimiter.blockedUntil
	}
	return getLaterTime(q.rateLimiter.getReadyTime(now), q.health.current.NotBefore)
}

// countStartableJobs returns how many jobs may start now, before admission control. It can be negative.
func (q *destinationQueue) countStartableJobs(now time.Time) int {
	switch {
	case q.isPaused() || q.getReadyTime(now).After(now):
		return 0
	case q.getRejectReason() != "":
		return q.countFreeSlots()
	default:
		// At the ready time the bucket can hold slightly less than one token, because of rounding.
		return min(q.countFreeSlots(), max(1, q.rateLimiter.countTokens(now)))
	}
}

// getCost returns the cost of an attempt that would start after plannedCount others.
func (q *destinationQueue) getCost(plannedCount, payloadSize int) attemptCost {
	return attemptCost{q.tenant, q.concurrency.getPriority(plannedCount), payloadSize}
}

// getNextCost returns the cost for which the scheduler waits before it reads q.
func (q *destinationQueue) getNextCost() attemptCost { return q.getCost(0, q.deniedPayloadSize) }

// checkAdmission reports whether the tenant's share admits a job that would start after plannedCount others.
// If not, it records payloadSize, so that the scheduler waits until a payload of that size fits.
func (q *destinationQueue) checkAdmission(admission *admissionController, plannedCount, payloadSize int) (isAdmitted bool) {
	if admission.canAdmit(q.getCost(plannedCount, payloadSize)) {
		q.deniedPayloadSize = 0
		return true
	}
	q.deniedPayloadSize = payloadSize
	return false
}

func (q *destinationQueue) getPrefetchCapacity() int {
	switch {
	case q.rateLimiter.hasRateLimit() || q.concurrency.responsiveness == timingOut:
		return 0
	case q.prefetch.isEnabled:
		return maxPrefetchedJobs
	default:
		return q.concurrency.limit - q.concurrency.inFlightCount
	}
}

// getReadAheadCount returns how many jobs to load in addition to those that can start.
func (q *destinationQueue) getReadAheadCount() int {
	if !q.prefetch.shouldReadAhead() {
		return 0
	}
	return q.getPrefetchCapacity()
}

// isEvictable reports whether q can be removed from memory. A poll creates it again when a delivery is due.
func (q *destinationQueue) isEvictable(now time.Time) bool {
	isIdle := q.reservations.countEvents() == 0 && !q.isAwaitingDatabase() && now.Sub(q.lastUsedAt) > queueIdleTimeout
	return isIdle && q.rateLimiter.countTokens(now) >= 1 && !q.nextDue.isDueBy(now.Add(schedulingHorizon))
}
