package dispatch

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// An orderedRun sends consecutive deliveries of one ordering group without waiting for a commit between them.
//
// It begins with the group's head. After each success, the next follower moves to the prefetch buffer; any other
// result closes the run. No other delivery of the group starts until the run has ended, which is after all its
// results are committed, so at most one attempt of the group is in flight.
type orderedRun struct {
	orderingHash domain.OrderingHash
	// followers are reserved and count against the prefetch budget. They are consecutive in the group's order.
	followers []domain.Job
	// activeCount is the number of its jobs that are in the prefetch buffer, in flight or unrecorded.
	activeCount int
	// isAwaitingFollower is set if the latest job succeeded when there was no follower.
	isAwaitingFollower bool
	isRefillPending    bool
	// isClosed is set once a further follower could leave a gap in the order.
	isClosed bool
}

// orderedRunSet holds the runs of one destination.
type orderedRunSet struct {
	byHash map[domain.OrderingHash]*orderedRun
	// refillRequests are the runs for which the next read loads followers.
	refillRequests []*orderedRun
	followerCount  int
}

// hasRun reports whether job belongs to a group that has a run, and so can start only as a follower.
func (s *orderedRunSet) hasRun(job domain.Job) bool {
	return job.OrderingHash != 0 && s.byHash[job.OrderingHash] != nil
}

// beginRun does nothing for an unordered job.
func (s *orderedRunSet) beginRun(head domain.Job) {
	if head.OrderingHash == 0 {
		return
	}
	if s.byHash == nil {
		s.byHash = map[domain.OrderingHash]*orderedRun{}
	}
	s.byHash[head.OrderingHash] = &orderedRun{orderingHash: head.OrderingHash, activeCount: 1}
}

// advanceRun applies the result of an ordered job, and reports whether its successor can start without waiting for the commit.
func (d *Dispatcher) advanceRun(q *destinationQueue, result *domain.Result) (hasSuccessor bool) {
	run := q.runs.byHash[result.OrderingHash]
	if run == nil {
		return false
	}
	if result.State != tidings.Succeeded {
		d.closeRun(q, run)
		return false
	}
	hasSuccessor = len(run.followers) > 0
	run.isAwaitingFollower = true
	q.promoteFollower(run)
	if !run.isClosed && !run.isRefillPending && q.runs.followerCount < q.getReadAheadCount()/2 {
		run.isRefillPending = true
		q.runs.refillRequests = append(q.runs.refillRequests, run)
	}
	return hasSuccessor
}

// promoteFollower moves the next follower behind the other prefetched jobs, so that a run does not starve them.
func (q *destinationQueue) promoteFollower(run *orderedRun) {
	if !run.isAwaitingFollower || len(run.followers) == 0 {
		return
	}
	q.prefetch.jobs = append(q.prefetch.jobs, run.followers[0])
	run.followers[0] = domain.Job{} // so that the backing array does not retain the payload
	run.followers = run.followers[1:]
	run.isAwaitingFollower = false
	run.activeCount++
	q.runs.followerCount--
	if q.read != nil {
		q.read.maxStartCount = 0 // the read may have loaded the settings too long before this follower starts
	}
}

// addFollower appends job to run, or closes run to further followers if job must take the regular path:
// it may be suppressed before it starts, it fails without a request, or a replay has changed its position.
func (d *Dispatcher) addFollower(q *destinationQueue, run *orderedRun, job domain.Job) {
	isEligible := !job.Event.HasSubjects && job.Event.Data != nil && job.Generation == job.Event.Seq
	if run.isClosed || !isEligible || !d.prefetchBudget.tryAcquireJob(job) {
		run.isClosed = true
		return
	}
	q.reservations.reserveEvent(job.Event.Seq)
	run.followers = append(run.followers, job)
	q.runs.followerCount++
	q.promoteFollower(run)
}

// closeRun discards the followers of run. The database schedules them once their predecessor is recorded.
func (d *Dispatcher) closeRun(q *destinationQueue, run *orderedRun) {
	for _, job := range run.followers {
		q.reservations.cancelReservation(job.Event.Seq)
		d.prefetchBudget.releaseJob(job)
	}
	q.runs.followerCount -= len(run.followers)
	run.followers, run.isClosed = nil, true
	d.endRunIfIdle(q, run)
}

// deactivateJob records that a job is no longer prefetched, in flight or unrecorded.
func (d *Dispatcher) deactivateJob(q *destinationQueue, job domain.Job) {
	if run := q.runs.byHash[job.OrderingHash]; run != nil {
		run.activeCount--
		d.endRunIfIdle(q, run)
	}
}

func (d *Dispatcher) endRunIfIdle(q *destinationQueue, run *orderedRun) {
	isRefillExpected := run.isRefillPending && !run.isClosed
	if run.activeCount > 0 || len(run.followers) > 0 || isRefillExpected || q.runs.byHash[run.orderingHash] != run {
		return
	}
	run.isClosed = true
	delete(q.runs.byHash, run.orderingHash)
	q.nextDue.lowerTo(d.now) // reads have skipped the group's next head
}

// finishRefills must follow each read, whether or not it succeeded.
func (d *Dispatcher) finishRefills(q *destinationQueue, runs []*orderedRun) {
	for _, run := range runs {
		run.isRefillPending = false
		d.endRunIfIdle(q, run)
	}
}

// planRefills takes over the refill requests, and returns how many entries to peek at in each ordering group.
func (q *destinationQueue) planRefills() map[domain.OrderingHash]int {
	runs := q.runs.refillRequests
	if len(runs) == 0 {
		return nil
	}
	q.read.refilledRuns, q.runs.refillRequests = runs, nil
	followerLimit := max(1, (q.getReadAheadCount()-q.runs.followerCount)/len(runs))
	limits := make(map[domain.OrderingHash]int, len(runs))
	for _, run := range runs {
		if !run.isClosed {
			limits[run.orderingHash] = run.activeCount + len(run.followers) + followerLimit
		}
	}
	return limits
}

// selectFollowers returns the entries that continue each refilled run, and reserves prefetch bytes for them.
func (q *destinationQueue) selectFollowers(entries map[domain.OrderingHash][]queueEntry, budget *prefetchBudget, now time.Time) (keys []domain.DeliveryKey) {
	read := q.read
	for _, run := range read.refilledRuns {
		for _, entry := range entries[run.orderingHash] {
			if q.reservations.isExcludedFromRead(entry.EventSeq) {
				continue
			}
			isWaiting := entry.IsLowPriority() || (!entry.IsBlocked() && entry.DueAt.After(now))
			if run.isClosed || isWaiting || !budget.tryAcquireBytes(q.tenant, estimateJobBytes(entry.Size)) {
				break
			}
			read.plannedPrefetchBytes += estimateJobBytes(entry.Size)
			if read.runsByFollower == nil {
				read.runsByFollower = map[domain.Seq]*orderedRun{}
			}
			read.runsByFollower[entry.EventSeq] = run
			keys = append(keys, domain.DeliveryKey{Event: entry.EventSeq, Destination: q.key})
		}
	}
	return keys
}
