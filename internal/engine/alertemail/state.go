package alertemail

import (
	"cmp"
	"slices"
	"time"
)

const (
	// groupDelay is how long a change waits for others to share its email.
	groupDelay = 2 * time.Minute
	// resolveDelay is how long an alert must stay closed to count as resolved. One that reopens sooner causes no email.
	resolveDelay = 10 * time.Minute
	// The interval between a tenant's emails doubles from minInterval to maxInterval, and is reset after intervalResetDelay with no email.
	minInterval        = 15 * time.Minute
	maxInterval        = 2 * time.Hour
	intervalResetDelay = 6 * time.Hour
)

// An alert identifies an account alert. Its JSON form is stored.
type alert struct {
	Tenant      string `json:"tenant"`
	Destination string `json:"destination"`
	Rule        string `json:"rule"`
}

func compareAlerts(a, b alert) int {
	return cmp.Or(cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Rule, b.Rule))
}

// A trackedAlert is open, or was reported as open and has not yet been reported as resolved.
type trackedAlert struct {
	alert
	OpenedAt   time.Time `json:"openedAt"`
	ClosedAt   time.Time `json:"closedAt,omitzero"`
	IsReported bool      `json:"isReported,omitzero"`
}

// A state records what the recipients of one tenant have been told. Its JSON form is stored.
type state struct {
	Alerts          []trackedAlert `json:"alerts,omitempty"` // sorted
	LastEmailAt     time.Time      `json:"lastEmailAt,omitzero"`
	IntervalSeconds int64          `json:"intervalSeconds,omitzero"` // the minimum time from LastEmailAt to the next email
}

// applyOpenAlerts updates the tracked alerts to match those that are open now.
func (s *state) applyOpenAlerts(openAlerts []alert, now time.Time) {
	untracked := make(map[alert]bool, len(openAlerts))
	for _, open := range openAlerts {
		untracked[open] = true
	}
	var alerts []trackedAlert
	for _, tracked := range s.Alerts {
		switch {
		case untracked[tracked.alert]:
			tracked.ClosedAt = time.Time{}
		case !tracked.IsReported:
			continue
		case tracked.ClosedAt.IsZero():
			tracked.ClosedAt = now
		}
		delete(untracked, tracked.alert)
		alerts = append(alerts, tracked)
	}
	for open := range untracked {
		alerts = append(alerts, trackedAlert{alert: open, OpenedAt: now})
	}
	slices.SortFunc(alerts, func(a, b trackedAlert) int { return compareAlerts(a.alert, b.alert) })
	s.Alerts = alerts
	if now.Sub(s.LastEmailAt) >= intervalResetDelay {
		s.LastEmailAt, s.IntervalSeconds = time.Time{}, 0
	}
}

// takeDueDigest returns the content of the next email if one is due, and records it as reported.
func (s *state) takeDueDigest(now time.Time) (_ digest, isDue bool) {
	interval := time.Duration(s.IntervalSeconds) * time.Second
	hasDueChange := slices.ContainsFunc(s.Alerts, func(a trackedAlert) bool {
		return a.isResolvedAt(now.Add(-groupDelay)) || (!a.IsReported && now.Sub(a.OpenedAt) >= groupDelay)
	})
	if !hasDueChange || now.Sub(s.LastEmailAt) < interval {
		return digest{}, false
	}
	var d digest
	for i, tracked := range s.Alerts {
		switch {
		case tracked.isResolvedAt(now):
			d.Resolved.addAlert(tracked.alert)
		case !tracked.IsReported:
			d.Opened.addAlert(tracked.alert)
		case tracked.ClosedAt.IsZero():
			d.StillOpen.addAlert(tracked.alert)
		}
		s.Alerts[i].IsReported = true
	}
	s.Alerts = slices.DeleteFunc(s.Alerts, func(a trackedAlert) bool { return a.isResolvedAt(now) })
	s.LastEmailAt, s.IntervalSeconds = now, int64(min(max(2*interval, minInterval), maxInterval).Seconds())
	return d, true
}

func (a trackedAlert) isResolvedAt(now time.Time) bool {
	return !a.ClosedAt.IsZero() && now.Sub(a.ClosedAt) >= resolveDelay
}

// maxListedAlerts bounds each section of an email.
const maxListedAlerts = 20

// A digest is the content of one email. It holds no text that a customer can write, except destination ids. Its JSON form is stored.
type digest struct {
	Opened    alertList `json:"opened,omitzero"`
	StillOpen alertList `json:"stillOpen,omitzero"`
	Resolved  alertList `json:"resolved,omitzero"`
}

// An alertList has the first maxListedAlerts of Count alerts.
type alertList struct {
	Alerts []alert `json:"alerts"`
	Count  int     `json:"count"`
}

func (l *alertList) addAlert(a alert) {
	if l.Count++; l.Count <= maxListedAlerts {
		l.Alerts = append(l.Alerts, a)
	}
}
