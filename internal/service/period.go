package service

import (
	"cmp"
	"time"
)

// A Period is a number of consecutive steps that includes the current one.
type Period struct {
	// Step is one minute, or a number of hours that divides a day. A period of steps above an hour consists of calendar days.
	Step      time.Duration
	StepCount int
	// Location is the time zone of calendar days. If nil, it is UTC.
	Location *time.Location
}

// LastDay is the period of the summaries in lists.
var LastDay = Period{Step: time.Hour, StepCount: 24}

// listBoundaries returns the start of each step, and then the end of the last.
func (p Period) listBoundaries(now time.Time) []time.Time {
	location, stepHours := cmp.Or(p.Location, time.UTC), int(p.Step/time.Hour)
	year, month, day := now.In(location).Date()
	boundaries := make([]time.Time, p.StepCount+1)
	for i := range boundaries {
		if p.Step > time.Hour {
			// time.Date counts wall-clock hours, so a day stays one step across a change of daylight saving time.
			boundaries[i] = time.Date(year, month, day+1, (i-p.StepCount)*stepHours, 0, 0, 0, location)
		} else {
			boundaries[i] = now.Truncate(p.Step).Add(time.Duration(i+1-p.StepCount) * p.Step)
		}
	}
	return boundaries
}
