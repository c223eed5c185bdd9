package ingest

import "time"

const (
	// After a large commit, the next waits for pauseFactor times its duration, or until nothing else has been committed for idleInterval.
	pauseFactor  = 2
	idleInterval = 25 * time.Millisecond
)

// A largeCommitGate leaves other writes two thirds of the time, as long as they use it. Alternating groups would not do that:
// a client that waits for each response would get one commit for each large one.
type largeCommitGate struct {
	isInFlight                         bool
	startedAt, pausedUntil, lastBusyAt time.Time
}

func (g *largeCommitGate) startCommit() { g.isInFlight, g.startedAt = true, time.Now() }

func (g *largeCommitGate) finishCommit(isLarge bool) {
	g.lastBusyAt = time.Now()
	if isLarge {
		g.isInFlight, g.pausedUntil = false, g.lastBusyAt.Add(pauseFactor*g.lastBusyAt.Sub(g.startedAt))
	}
}

// getDelay returns how long a large commit must still wait, at least. isBusy says whether another commit is in flight.
func (g *largeCommitGate) getDelay(isBusy bool) time.Duration {
	if isBusy {
		return time.Until(g.pausedUntil)
	}
	return min(time.Until(g.pausedUntil), idleInterval-time.Since(g.lastBusyAt))
}
