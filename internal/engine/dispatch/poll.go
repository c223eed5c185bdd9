package dispatch

import (
	"context"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
)

const (
	minPollInterval = time.Second
	// minClusterPollInterval is shorter because notifications from other nodes do not pass through a connection pooler.
	minClusterPollInterval = minPollInterval / 4
	maxPollInterval        = schedulingHorizon / 6
	// pollIntervalFactor limits polling to about 1% of the time when there are many destinations.
	pollIntervalFactor = 100
	// assumedInFlightDuration is how long a due delivery of a queue with reservations is assumed to be one of them.
	// A lost notification delays a delivery by this long.
	assumedInFlightDuration = 2 * time.Second
	evictionInterval        = queueIdleTimeout / 3
)

// runPoller finds the deliveries that have no notification: those from before a restart, those of
// reassigned destinations, and those whose notification was lost.
func (d *Dispatcher) runPoller(ctx context.Context) {
	var previousDuration time.Duration
	failures := d.failures.NewFailureLog("poll", "cannot poll for due deliveries; they are delayed until the database recovers")
	runloop.Loop{Wakeup: d.pollWakeup, Step: func(ctx context.Context) time.Duration {
		startedAt := time.Now()
		dueQueues, err := d.storage.ListDueQueues(ctx)
		duration := time.Since(startedAt)
		failures.RecordResult(ctx, err)
		minInterval := minPollInterval
		if !d.storage.GetMembership().IsOnlyNode() {
			minInterval = minClusterPollInterval
		}
		if err != nil {
			return minInterval
		}
		select {
		case d.pollResults <- dueQueues:
		case <-ctx.Done():
		}
		// The shorter of two durations, so that a single slow poll does not lengthen the interval.
		interval := runloop.ScaleDelay(min(duration, previousDuration), pollIntervalFactor, minInterval, maxPollInterval)
		previousDuration = duration
		return interval
	}}.Run(ctx)
}

func (d *Dispatcher) handlePollResult(dueQueues map[domain.DestinationKey]dueQueue) {
	for key, due := range dueQueues {
		q := d.queues[key]
		if q != nil {
			q.recordRevision(due.Revision) // the notification of a change may have been lost
			if q.isStale {
				d.rescheduleQueue(q)
			}
		}
		if due.At.Sub(d.now) < schedulingHorizon && !d.isAssumedInFlight(q, due.At) {
			d.wakeQueue(key, due.At)
		}
	}
	if d.now.Sub(d.lastEvictionAt).Abs() > evictionInterval {
		d.lastEvictionAt = d.now
		d.evictIdleQueues()
	}
}

// isAssumedInFlight is always false in a cluster, where another node may have added the delivery without a notification.
func (d *Dispatcher) isAssumedInFlight(q *destinationQueue, dueAt time.Time) bool {
	isRecentlyDue := !dueAt.After(d.now) && d.now.Sub(dueAt) < assumedInFlightDuration
	return q != nil && q.reservations.countEvents() > 0 && d.membership.IsOnlyNode() && isRecentlyDue
}
