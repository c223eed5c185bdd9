package cluster

import (
	"sync/atomic"
	"time"
)

// A Clock follows the database server's clock, so that nodes agree on due times however their own clocks are set.
// On SQLite a clockMonitor makes it follow the system clock.
type Clock struct {
	// IsTrustedAtStart makes a single node accept any time at its start. It is for tests that move the clock between runs.
	IsTrustedAtStart bool

	readLocalTime func() time.Time
	offset        atomic.Int64
	// origin is the local time of the first sample. After it only the monotonic clock is used: otherwise
	// a step of the local wall clock would affect timestamps, retries and pruning until the next sample.
	origin atomic.Pointer[time.Time]
}

// NewClock returns a clock that equals readLocalTime until its node joins the cluster.
func NewClock(readLocalTime func() time.Time) *Clock { return &Clock{readLocalTime: readLocalTime} }

// GetTime returns the current time, at the precision of stored times.
func (c *Clock) GetTime() time.Time { return c.convertLocalTime(c.readLocalTime()) }

func (c *Clock) convertLocalTime(localTime time.Time) time.Time {
	return c.removeWallClockSteps(localTime).Add(time.Duration(c.offset.Load())).Truncate(time.Microsecond).UTC()
}

func (c *Clock) removeWallClockSteps(localTime time.Time) time.Time {
	if origin := c.origin.Load(); origin != nil {
		return origin.Add(localTime.Sub(*origin))
	}
	return localTime
}

// addSample takes the database's time, read between the local times sentAt and receivedAt.
// The offset changes only if it is inconsistent with the sample, so that a slow response does not move the clock.
func (c *Clock) addSample(sentAt, databaseTime, receivedAt time.Time) {
	c.origin.CompareAndSwap(nil, new(sentAt))
	minOffset := databaseTime.Sub(c.removeWallClockSteps(receivedAt))
	maxOffset := databaseTime.Sub(c.removeWallClockSteps(sentAt))
	if offset := time.Duration(c.offset.Load()); offset < minOffset || offset > maxOffset {
		c.offset.Store(int64((minOffset + maxOffset) / 2))
	}
}
