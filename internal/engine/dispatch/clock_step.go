package dispatch

import "time"

// minClockStepBack is above the corrections that a heartbeat makes to an accurate clock.
const minClockStepBack = time.Second

// setCurrentTime sets d.now. If the clock was set back it also moves the in-memory deadlines, which would otherwise stall their queues.
func (d *Dispatcher) setCurrentTime(now time.Time) {
	stepBack := d.now.Sub(now)
	d.now = now
	if stepBack < minClockStepBack {
		return
	}
	d.claims.retryAt = time.Time{}
	for _, q := range d.queues {
		q.lastUsedAt, q.ownership.previousOwnerActiveUntil = now, time.Time{}
		if notBefore := &q.health.current.NotBefore; notBefore.After(now) {
			*notBefore = notBefore.Add(-stepBack)
		}
		q.rateLimiter = rateLimiter{}
		if q.prepared != nil {
			q.rateLimiter.setRate(q.prepared.GetRateLimit(), now, now)
		}
		d.rescheduleQueue(q)
	}
}
