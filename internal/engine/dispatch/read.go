package dispatch

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// A read has up to three steps: load the destination, peek at its queue, and load the selected jobs. The read worker
// executes one step for a batch of destinations, and the event loop applies the result and requests the next step.
// One batch is in flight at a time. The loop keeps handling other events meanwhile, under these invariants:
//
//  1. No duplicates. A step's snapshot can predate the commit of a result, and so return a job that was since recorded.
//     The read therefore skips every event that is reserved, or was released since the read began (reservationSet).
//     A committed job that arrives during the read starts only if the read cannot return it. Otherwise it is deferred
//     until the read has reserved its own jobs.
//  2. No stale destination. A change during a read causes another read, and discards the result (isReadStale;
//     see readDiscardInterval for the exception).
//     Only jobs that were prefetched before the read began can start on it, because later ones are deferred.
//     A job starts on a step's result only in a slot that was free when the step began (maxStartCount). In any other
//     slot it needs valid settings (hasValidSettings), so a lost notification cannot extend a previous revision.
//  3. No lost due time. The read takes over the queue's due time (coveredDue), so a time that is set meanwhile is
//     kept. A read that does not complete gives its due time back.
//  4. No overcommitment. Sockets and bytes for the selected jobs are reserved until their step returns.
//  5. No start without ownership. Assignment, ownership and the lease are checked again after each step, and a queue
//     is not scheduled, claimed, evicted or released while its read is in flight (isAwaitingDatabase).

// startReadBatch starts a read of the ready queues. It requests a claim for those that this node does not own.
func (d *Dispatcher) startReadBatch() {
	if d.isReadInFlight {
		return
	}
	var requests []*readRequest
	for _, q := range d.scheduler.popReadyQueues(d.now, d.admission, maxBatchSize) {
		switch {
		case !d.membership.HasValidLease():
			q.rateLimiter.blockUntil(d.now.Add(databaseRetryDelay))
			d.rescheduleQueue(q)
		case !q.ownership.isOwnedBy(d.membership.self):
			d.requestClaim(q)
		default:
			q.beginRead()
			requests = append(requests, &readRequest{key: q.key})
		}
	}
	d.submitReadBatch(readBatch{stepLoadDestinations, requests})
}

func (d *Dispatcher) submitReadBatch(batch readBatch) {
	d.isReadInFlight = len(batch.requests) > 0
	if d.isReadInFlight {
		d.pendingReads <- batch
	}
}

// handleReadBatch applies the result of a step, and submits the next step for the destinations that need it.
func (d *Dispatcher) handleReadBatch(batch readBatch) {
	for _, request := range batch.requests {
		d.releasePlannedResources(d.queues[request.key])
	}
	var nextRequests []*readRequest
	var finishedQueues []*destinationQueue
	for _, request := range batch.requests {
		q := d.queues[request.key]
		if d.validateReadResult(q, request) && d.applyReadResult(q, batch.step, request) {
			nextRequests = append(nextRequests, request)
		} else {
			finishedQueues = append(finishedQueues, q)
		}
	}
	// Last, so that deferred jobs do not take the resources that were planned for the batch.
	for _, q := range finishedQueues {
		read := q.endRead()
		d.finishRefills(q, read.refilledRuns)
		d.dispatchDeferredJobs(q, read.deferredJobs)
		d.rescheduleQueue(q)
	}
	d.submitReadBatch(readBatch{batch.step + 1, nextRequests})
}

func (d *Dispatcher) releasePlannedResources(q *destinationQueue) {
	d.admission.releasePlanned(q.tenant, &q.read.plannedUsage)
	d.prefetchBudget.releaseBytes(q.tenant, q.read.plannedPrefetchBytes)
	q.read.plannedPrefetchBytes = 0
}

// validateReadResult reports whether the result may be applied. After a failure it delays the next read.
func (d *Dispatcher) validateReadResult(q *destinationQueue, request *readRequest) (isValid bool) {
	switch {
	case request.hasInvalidRow:
		q.rateLimiter.blockUntil(d.now.Add(invalidRowRetryDelay))
		return false
	case request.err != nil || !d.membership.HasValidLease():
		q.rateLimiter.blockUntil(d.now.Add(databaseRetryDelay))
		return false
	case q.isReadStale(request.loaded.Destination):
		return false
	default:
		return d.isAssignedAndOwned(q)
	}
}

func (d *Dispatcher) applyReadResult(q *destinationQueue, step readStep, request *readRequest) (needsNextStep bool) {
	switch step {
	case stepLoadDestinations:
		if !d.refreshDestination(q, request.loaded) {
			return false
		}
		d.startPrefetchedJobs(q, q.read.maxStartCount)
		request.groupLimits = q.planRefills()
		request.peekLimit = q.planPeek(d.now)
		return request.peekLimit > 0 || len(request.groupLimits) > 0
	case stepPeekQueues:
		followerKeys := q.selectFollowers(request.groupEntries, &d.prefetchBudget, d.now)
		request.selectedKeys = append(q.selectEntries(request.entries, d.admission, &d.prefetchBudget, d.now), followerKeys...)
		if len(request.selectedKeys) > 0 {
			return true
		}
	case stepLoadJobs:
		d.skipUnreadableEvents(q, request.unreadableEvents)
		d.dispatchLoadedJobs(q, request.jobs)
	}
	q.read.coveredDue = dueTime{}
	return false
}

// refreshDestination applies the loaded destination to q. It returns false if the destination is paused or its tenant is deleted.
func (d *Dispatcher) refreshDestination(q *destinationQueue, loaded destinationWithHealth) (isDispatchable bool) {
	q.isStale = false
	if loaded.Destination == nil {
		q.validatedAt = time.Time{} // q.prepared predates the deletion
	} else {
		q.recordValidation(q.read.startedAt)
	}
	if loaded.Destination != nil && !q.isPreparedFrom(loaded.Destination) {
		if q.prepared != nil {
			d.discardPrefetchedJobs(q)
		}
		q.setDestination(d.sender.PrepareDestination(loaded.Destination), loaded.Health, d.now)
		if q.requiresOtherNode() {
			d.log.Warn("deliveries wait for a node that has the destination's profile and kind",
				"lacks", q.prepared.MissingCapability, "tenant", loaded.Destination.Tenant, "destination", loaded.Destination.ID)
		}
	}
	if loaded.Destination == nil || q.isPaused() {
		d.discardPrefetchedJobs(q)
		q.read.coveredDue = dueTime{} // resuming the destination sends a notification
		return false
	}
	return true
}

func (d *Dispatcher) startPrefetchedJobs(q *destinationQueue, maxCount int) {
	for range maxCount {
		if q.prefetch.isEmpty() || !d.canStartJob(q, q.prefetch.peekJob()) {
			return
		}
		job := q.prefetch.popJob(&d.prefetchBudget)
		job.Destination = q.prepared.Destination
		d.startJob(q, job)
	}
}

func (d *Dispatcher) dispatchLoadedJobs(q *destinationQueue, jobs []domain.Job) {
	startedCount := 0
	for _, job := range jobs {
		switch run := q.read.runsByFollower[job.Event.Seq]; {
		case q.reservations.isExcludedFromRead(job.Event.Seq):
		case run != nil:
			d.addFollower(q, run, job)
		case job.IsBlocked || q.runs.hasRun(job): // the end of its predecessor, or of the run, causes another read
		case startedCount < q.read.maxStartCount && q.prefetch.isEmpty() && d.canStartJob(q, job):
			q.runs.beginRun(job)
			d.startJob(q, job)
			startedCount++
		case d.prefetchJob(q, job):
			q.runs.beginRun(job)
		default:
			q.nextDue.lowerTo(d.now)
		}
		q.prefetch.lastHadSubjects = job.Event.HasSubjects
	}
}

// prefetchJob keeps job in memory until the next read of its destination, if the prefetch limits allow it.
func (d *Dispatcher) prefetchJob(q *destinationQueue, job domain.Job) (isPrefetched bool) {
	if !q.prefetch.tryPushJob(job, q.getPrefetchCapacity(), &d.prefetchBudget) {
		return false
	}
	q.reservations.reserveEvent(job.Event.Seq)
	return true
}

// discardPrefetchedJobs leaves the prefetched jobs of q for a later read.
func (d *Dispatcher) discardPrefetchedJobs(q *destinationQueue) {
	for _, run := range q.runs.byHash {
		d.closeRun(q, run)
	}
	q.runs.refillRequests = nil
	for !q.prefetch.isEmpty() {
		job := q.prefetch.popJob(&d.prefetchBudget)
		q.reservations.cancelReservation(job.Event.Seq)
		d.deactivateJob(q, job)
		q.nextDue.lowerTo(d.now)
	}
}
