package dispatch

import "time"

// A dueTime is the minimum of the times that it was given. Its zero value means that nothing is due.
type dueTime struct{ at time.Time }

func (d *dueTime) lowerTo(at time.Time) {
	if !d.isSet() || at.Before(d.at) {
		d.at = at
	}
}

func (d *dueTime) mergeWith(other dueTime) {
	if other.isSet() {
		d.lowerTo(other.at)
	}
}

func (d *dueTime) isSet() bool { return !d.at.IsZero() }

func (d *dueTime) isDueBy(deadline time.Time) bool { return d.isSet() && !d.at.After(deadline) }

func getLaterTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
