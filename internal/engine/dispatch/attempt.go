package dispatch

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/delivery"
)

// After failureThrottleThreshold consecutive failures, the attempts of a destination are failureThrottleDelay apart,
// as long as some attempt on this node succeeded within recentSuccessWindow.
const (
	failureThrottleThreshold = 64
	failureThrottleDelay     = 10 * time.Millisecond
	recentSuccessWindow      = time.Second
)

type finishedAttempt struct {
	result       *domain.Result
	pauseUntil   time.Time // requested by the receiver
	dispatchedAt time.Time
	cost         attemptCost
}

// canStartJob reports whether the limits of q and of the node allow job to start now.
func (d *Dispatcher) canStartJob(q *destinationQueue, job domain.Job) bool {
	return q.countStartableJobs(d.now) > 0 && q.checkAdmission(d.admission, 0, len(job.Event.Data)) && d.membership.HasValidLease()
}

// startJob starts an attempt, or records a failure if no request may be sent for job.
func (d *Dispatcher) startJob(q *destinationQueue, job domain.Job) {
	q.reservations.reserveEvent(job.Event.Seq)
	q.lastUsedAt = d.now
	d.unrecordedCount++
	d.admission.acquirePayload(q.tenant, len(job.Event.Data))

	node, prepared, rejectReason := q.ownership.owner, q.prepared, q.getRejectReason()
	switch {
	case job.Event.IsSuppressed:
		rejectReason = tidings.Suppressed
	case job.Event.Data == nil:
		rejectReason = tidings.EventCorrupt
	}
	if rejectReason != "" {
		d.recordResult(q, &domain.Result{Job: job, State: tidings.Failed, Reason: rejectReason, Node: node})
		return
	}

	cost := q.getCost(0, len(job.Event.Data))
	d.admission.beginAttempt(cost)
	q.concurrency.acquireSlot()
	q.rateLimiter.consumeToken(d.now)
	dispatchedAt := d.now
	go func() {
		result, pauseUntil := d.sendUnlessDataLoss(prepared, job)
		result.Node = node
		d.finishedAttempts <- finishedAttempt{result, pauseUntil, dispatchedAt, cost}
	}()
}

// sendUnlessDataLoss parses the payload, so it must not run in the event loop. Its result has no Attempt if no request was sent.
func (d *Dispatcher) sendUnlessDataLoss(prepared *delivery.PreparedDestination, job domain.Job) (_ *domain.Result, pauseUntil time.Time) {
	if prepared.WouldLoseData(job.Event) {
		return &domain.Result{Job: job, State: tidings.Failed, Reason: tidings.ProfileMismatch}, time.Time{}
	}
	return d.sender.SendAttempt(d.attemptCtx, prepared, job)
}

// finishAttempt updates the limits and health of the destination, and submits the result for recording.
func (d *Dispatcher) finishAttempt(finished finishedAttempt) {
	result := finished.result
	q := d.queues[result.Destination.Key]
	q.concurrency.releaseSlot()
	d.admission.endAttempt(finished.cost)
	if result.Attempt != nil {
		d.updateLimitsAndHealth(q, finished)
	}
	d.recordResult(q, result)
	d.rescheduleQueue(q)
}

func (d *Dispatcher) updateLimitsAndHealth(q *destinationQueue, finished finishedAttempt) {
	result := finished.result
	feedback := newAttemptFeedback(result.Attempt, q.prepared.Destination.GetMaxConcurrency())
	q.saturation.adjustFeedback(&feedback, finished, q.concurrency.limit, d.admission.inFlightCount)
	q.concurrency.adjustLimit(feedback)
	q.prefetch.applyFeedback(feedback)
	if !q.prefetch.isEnabled {
		d.discardPrefetchedJobs(q)
	}
	// An attempt of an earlier revision may have gone to a different URL.
	if result.Destination.Revision == q.prepared.Destination.Revision {
		q.health.recordResult(result, finished.pauseUntil, q.prepared.Profile, d.now)
	}
	if feedback.outcome == domain.OutcomeSucceeded {
		d.lastSuccessAt = d.now
	} else if q.health.current.FailureCount >= failureThrottleThreshold && d.now.Sub(d.lastSuccessAt) < recentSuccessWindow {
		q.rateLimiter.blockUntil(d.now.Add(failureThrottleDelay))
	}
}

func (d *Dispatcher) recordResult(q *destinationQueue, result *domain.Result) {
	result.HasPrefetchedSuccessor = d.advanceRun(q, result)
	d.storage.RecordResult(result)
}
