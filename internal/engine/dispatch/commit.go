package dispatch

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// A committedJob is a new delivery that a commit passed to the dispatcher, so that it needs no queue read.
type committedJob struct {
	job             domain.Job
	commitStartedAt time.Time // monotonic
}

// handleCommit releases the jobs whose results the commit recorded, and dispatches its new deliveries.
func (d *Dispatcher) handleCommit(commit groupCommit) {
	for _, result := range commit.Recorded {
		d.metrics.ObserveResult(result.State, result.Reason, d.now.Sub(result.Event.Seq.GetTime()))
		q := d.queues[result.Destination.Key]
		if result.State == tidings.Pending {
			q.nextDue.lowerTo(result.DueAt)
		}
		d.releaseJob(q, result)
	}
	for _, result := range commit.Unrecorded {
		q := d.queues[result.Destination.Key]
		d.discardPrefetchedJobs(q)
		q.rateLimiter.blockUntil(d.now.Add(invalidRowRetryDelay))
		q.nextDue.lowerTo(d.now)
		d.releaseJob(q, result)
	}
	for _, job := range commit.DispatchableJobs {
		if q := d.getOrCreateQueue(job.Destination.Key); q != nil {
			q.tenant = job.Destination.TenantKey
			d.dispatchCommittedJob(q, committedJob{job, commit.StartedAt})
			d.rescheduleQueue(q)
		}
	}
}

func (d *Dispatcher) releaseJob(q *destinationQueue, result *domain.Result) {
	q.reservations.releaseEvent(result.Event.Seq)
	d.deactivateJob(q, result.Job)
	d.unrecordedCount--
	d.admission.releasePayload(q.tenant, len(result.Event.Data))
	if result.DisabledReason != "" {
		q.health.isDisablePending = false
		q.recordRevision(result.Destination.Revision + 1) // disabling creates a revision
		q.nextDue.lowerTo(d.now)
	}
	d.rescheduleQueue(q)
}

// dispatchCommittedJob is the fast path: it starts a new delivery without a queue read.
// A job that cannot start is kept in memory if possible, and is otherwise left for a read.
func (d *Dispatcher) dispatchCommittedJob(q *destinationQueue, committed committedJob) {
	job := committed.job
	if q.reservations.isReserved(job.Event.Seq) {
		return // a read returned it before its commit was handled
	}
	q.recordRevision(job.Destination.Revision)
	if q.isAtRevision(job.Destination.Revision) {
		q.recordValidation(committed.commitStartedAt)
	}
	if d.mayHaveBeenSent(q, committed) || !d.startOrBufferCommittedJob(q, committed) {
		q.nextDue.lowerTo(d.now)
	}
}

// mayHaveBeenSent reports whether only the database can tell if a committed job is still pending:
// another node owned the destination after the commit began, or a read returned the job and its result is already recorded.
func (d *Dispatcher) mayHaveBeenSent(q *destinationQueue, committed committedJob) bool {
	return !d.isAssignedAndOwned(q) || !q.ownership.wasClaimedBefore(committed.commitStartedAt) ||
		q.reservations.mayHaveReleased(committed.job.Event.Seq)
}

func (d *Dispatcher) startOrBufferCommittedJob(q *destinationQueue, committed committedJob) (isAccepted bool) {
	job := committed.job
	isNext := !q.hasEarlierDeliveries(d.now)
	isCurrent := q.isAtRevision(job.Destination.Revision) && q.hasValidSettings()
	switch {
	case isNext && isCurrent && q.prefetch.isEmpty() && d.canStartJob(q, job):
		d.startJob(q, job)
		return true
	case q.read != nil:
		return d.deferCommittedJob(q, committed)
	default:
		return isNext && d.prefetchJob(q, job)
	}
}

// deferCommittedJob keeps a job until the read in flight finishes. Leaving it for the next read instead would keep
// a destination with continuous commits off the fast path permanently.
func (d *Dispatcher) deferCommittedJob(q *destinationQueue, committed committedJob) (isDeferred bool) {
	if !d.prefetchBudget.tryAcquireJob(committed.job) {
		return false
	}
	q.read.deferredJobs = append(q.read.deferredJobs, committed)
	return true
}

func (d *Dispatcher) dispatchDeferredJobs(q *destinationQueue, deferredJobs []committedJob) {
	for _, committed := range deferredJobs {
		d.prefetchBudget.releaseJob(committed.job)
		d.dispatchCommittedJob(q, committed)
	}
}
