package dispatch

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// A queueRead is the event loop's state for the read in flight of one destination.
type queueRead struct {
	startedAt          time.Time // monotonic
	coveredDue         dueTime   // the due time that this read is responsible for
	maxStartCount      int       // free slots when the current step began
	maxSelectedCount   int       // entries that the peek limit has capacity for
	minRevision        int64     // the highest revision that the loop learned of during the read
	hasSettingsChanged bool
	deferredJobs       []committedJob

	refilledRuns   []*orderedRun
	runsByFollower map[domain.Seq]*orderedRun // of the selected followers

	plannedUsage         plannedUsage
	plannedPrefetchBytes int
}

func (q *destinationQueue) beginRead() {
	q.read = &queueRead{startedAt: time.Now(), coveredDue: q.nextDue, maxStartCount: q.countFreeSlots()}
	q.nextDue = dueTime{}
	q.reservations.startTrackingReleases()
}

func (q *destinationQueue) endRead() *queueRead {
	read := q.read
	q.read = nil
	q.nextDue.mergeWith(read.coveredDue)
	q.reservations.stopTrackingReleases()
	return read
}

func (q *destinationQueue) recordSettingsChange() {
	q.isStale = true
	if q.read != nil {
		q.read.hasSettingsChanged = true
	}
}

// recordRevision records that the destination has reached revision, whether or not a notification arrives.
func (q *destinationQueue) recordRevision(revision int64) {
	if q.prepared != nil && q.prepared.Destination.Revision < revision {
		q.isStale = true
	}
	if q.read != nil {
		q.read.minRevision = max(q.read.minRevision, revision)
	}
}

// isReadStale reports whether the destination may have changed since the read in flight loaded it.
func (q *destinationQueue) isReadStale(loaded *domain.Destination) bool {
	return q.read.hasSettingsChanged || (loaded != nil && loaded.Revision < q.read.minRevision)
}

// hasEarlierDeliveries reports whether a new delivery would overtake one that is due in the database or deferred.
func (q *destinationQueue) hasEarlierDeliveries(now time.Time) bool {
	return q.nextDue.isDueBy(now) || (q.read != nil && (q.read.coveredDue.isDueBy(now) || len(q.read.deferredJobs) > 0))
}

// planPeek returns the number of entries to peek at, or 0 if nothing is due or no further job can start.
// A run occupies its slot continuously, so a read that refills one also prefetches the deliveries outside it.
func (q *destinationQueue) planPeek(now time.Time) (peekLimit int) {
	q.reservations.startTrackingReleases() // the peek sees the results of all earlier releases
	// The peek begins after this call, so it also covers the due times that were set since the read began.
	q.nextDue.mergeWith(q.read.coveredDue)
	q.read.coveredDue = dueTime{}
	startableCount := max(0, q.countStartableJobs(now))
	if !q.nextDue.isDueBy(now) || !q.prefetch.isEmpty() || (startableCount == 0 && len(q.read.refilledRuns) == 0) {
		return 0
	}
	q.read.coveredDue, q.nextDue = q.nextDue, dueTime{}
	q.read.maxSelectedCount = startableCount + q.getReadAheadCount()
	// One entry more than can be skipped or selected gives the next due time.
	return q.reservations.countEvents() + len(q.unreadableEvents) + q.read.maxSelectedCount + 1
}

// selectEntries returns the entries that can start now or be prefetched, and reserves resources for them.
// The remaining entries determine when q is next due.
func (q *destinationQueue) selectEntries(entries []queueEntry, admission *admissionController, budget *prefetchBudget, now time.Time) []domain.DeliveryKey {
	var selectedKeys []domain.DeliveryKey
	read, startableCount, readAheadCount := q.read, q.countStartableJobs(now), q.getReadAheadCount()
	read.maxStartCount = q.countFreeSlots()
	for _, entry := range entries {
		if q.reservations.isExcludedFromRead(entry.EventSeq) || read.runsByFollower[entry.EventSeq] != nil || q.unreadableEvents[entry.EventSeq] {
			continue
		}
		if q.isDisabledOrDeleted() {
			entry.DueAt = now // its deliveries fail immediately
		}
		isSelectable := !entry.DueAt.After(now) && len(selectedKeys) < read.maxSelectedCount
		plannedCount := read.plannedUsage.sockets
		switch {
		case isSelectable && plannedCount < startableCount && q.checkAdmission(admission, plannedCount, entry.Size) && admission.canRead(q.tenant, entry.Size):
			admission.reservePlanned(q.tenant, entry.Size, &read.plannedUsage)
			q.prefetch.lastWasLowPriority = entry.IsLowPriority()
		case isSelectable && readAheadCount > 0 && !entry.IsLowPriority() && budget.tryAcquireBytes(q.tenant, estimateJobBytes(entry.Size)):
			readAheadCount--
			read.plannedPrefetchBytes += estimateJobBytes(entry.Size)
		default:
			q.nextDue.lowerTo(entry.DueAt)
			continue
		}
		selectedKeys = append(selectedKeys, domain.DeliveryKey{Event: entry.EventSeq, Destination: q.key})
	}
	return selectedKeys
}
