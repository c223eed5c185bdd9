package condition

import "time"

// MaxClockSkew is how far a publisher's occurredAt may be ahead of the server's clock.
const MaxClockSkew = 15 * time.Minute

// discardFutureTimes clears the stored times that are more than MaxClockSkew after now, so that they make no report stale.
// An open condition keeps EmittedAt, because a receiver would ignore a close that is dated before the opening event.
func (s State) discardFutureTimes(now time.Time) State {
	latest := now.Add(MaxClockSkew)
	if s.ReportedAt.After(latest) {
		s.ReportedAt = time.Time{}
	}
	if !s.IsOpen && s.EmittedAt.After(latest) {
		s.EmittedAt = time.Time{}
	}
	return s
}
