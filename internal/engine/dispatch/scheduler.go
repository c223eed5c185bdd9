package dispatch

import (
	"container/heap"
	"time"
)

// A scheduler holds each queue in a timer heap until it is due, and then among the ready queues until its tenant has capacity for it.
type scheduler struct {
	timers timerHeap
	ready  readyQueues
	// mayHaveAdmissible is false if the latest popReadyQueues found no queue to return.
	mayHaveAdmissible bool
}

// A scheduleEntry is the position of a queue in the scheduler.
type scheduleEntry struct {
	wakeAt       time.Time
	heapPosition int // the heap index plus 1, or 0 if the queue is not in the heap
	ready        readyPosition
}

// scheduleQueue moves q to the position that its state requires.
func (s *scheduler) scheduleQueue(q *destinationQueue, now time.Time) {
	readAt, needsRead := getNextReadTime(q, now)
	switch {
	case !needsRead:
		s.removeQueue(q) // a commit or a finished attempt schedules it again
	case readAt.After(now):
		s.removeQueue(q)
		q.scheduleEntry.wakeAt = readAt
		heap.Push(&s.timers, q)
	default:
		s.removeTimer(q)
		s.ready.addQueue(q)
	}
}

func getNextReadTime(q *destinationQueue, now time.Time) (readAt time.Time, needsRead bool) {
	switch {
	case q.isStale:
		return q.rateLimiter.blockedUntil, true // the change may have removed a pause or a limit
	case len(q.runs.refillRequests) > 0:
		return q.getReadyTime(now), true
	case q.prefetch.isEmpty() && !q.nextDue.isSet(), q.countFreeSlots() <= 0:
		return time.Time{}, false
	case q.prefetch.isEmpty():
		return getLaterTime(q.nextDue.at, q.getReadyTime(now)), true
	default:
		return q.getReadyTime(now), true
	}
}

func (s *scheduler) removeQueue(q *destinationQueue) {
	s.removeTimer(q)
	s.ready.removeQueue(q)
}

func (s *scheduler) removeTimer(q *destinationQueue) {
	if position := q.scheduleEntry.heapPosition; position > 0 {
		heap.Remove(&s.timers, position-1)
	}
}

// popReadyQueues removes and returns up to limit queues that could each start one attempt.
func (s *scheduler) popReadyQueues(now time.Time, admission *admissionController, limit int) []*destinationQueue {
	for len(s.timers) > 0 && !s.timers[0].scheduleEntry.wakeAt.After(now) {
		s.scheduleQueue(s.timers[0], now)
	}
	queues := s.ready.popQueues(admission, limit)
	s.mayHaveAdmissible = len(queues) > 0
	return queues
}

// computeIdleTime returns the time until popReadyQueues may return a queue, up to maxDuration, if nothing changed since its last call.
func (s *scheduler) computeIdleTime(now time.Time, maxDuration time.Duration) time.Duration {
	if s.mayHaveAdmissible && s.ready.ring.Len() > 0 {
		return 0
	}
	if len(s.timers) == 0 {
		return maxDuration
	}
	return min(maxDuration, s.timers[0].scheduleEntry.wakeAt.Sub(now))
}

// timerHeap implements heap.Interface as a min-heap on wakeAt.
type timerHeap []*destinationQueue

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].scheduleEntry.wakeAt.Before(h[j].scheduleEntry.wakeAt)
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].scheduleEntry.heapPosition, h[j].scheduleEntry.heapPosition = i+1, j+1
}

func (h *timerHeap) Push(item any) {
	q := item.(*destinationQueue)
	*h = append(*h, q)
	q.scheduleEntry.heapPosition = len(*h)
}

func (h *timerHeap) Pop() any {
	lastIndex := len(*h) - 1
	q := (*h)[lastIndex]
	(*h)[lastIndex] = nil
	*h = (*h)[:lastIndex]
	q.scheduleEntry.heapPosition = 0
	return q
}
