package condition

import (
	"bytes"
	"encoding/json/jsontext"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

// EmitTimePrecision is the resolution of emitted timestamps: the coarsest by which a built-in profile orders events.
const EmitTimePrecision = time.Millisecond

// A TransitionType is the type of transition that emitted an event. Its values are stored.
type TransitionType int64

// The transition types. An event that belongs to no condition has NoTransition.
const (
	NoTransition TransitionType = iota
	Opened
	Changed
	Reminded
	Closed
)

// State is the stored state of one condition key. It is retained after the close, to detect stale reports.
type State struct {
	IsOpen     bool
	ID         string // condition id, assigned when the condition last opened
	Type       string // type of the latest event
	Data       []byte
	Subjects   [][]byte
	IsBaseline bool
	OpenedAt   time.Time
	ReportedAt time.Time
	EmittedAt  time.Time
	ExpiresAt  time.Time
	RemindAt   time.Time
}

// GetDueTime returns the time of the next expiry or reminder, or the zero time if there is none.
// An expiry is clamped to after the Unix epoch, because the store treats an earlier time as unset.
func (s State) GetDueTime() time.Time {
	if s.ExpiresAt.IsZero() || (!s.RemindAt.IsZero() && s.RemindAt.Before(s.ExpiresAt)) {
		return s.RemindAt
	}
	return getLaterTime(s.ExpiresAt, time.Unix(1, 0))
}

// A Transition is the next state of a key and, if IgnoredReason is empty, an event to emit.
// The event's type, time and condition id are those of NextState.
type Transition struct {
	NextState     State
	IgnoredReason tidings.Ignored
	Type          TransitionType
	Data          []byte
	Subjects      [][]byte
}

// A Report is a validated tidings.Report.
type Report struct {
	ID         string // the condition id, if this report opens the condition
	OccurredAt time.Time
	ExpiresAt  time.Time
	IsBaseline bool
	Subjects   [][]byte
	Data       []byte
}

// BuildReportData returns the event data for a report: data merged with k.Open.Fields.
func (k *Kind) BuildReportData(data []byte) []byte { return mergeMembers(data, k.Open.Fields) }

// ApplyReport returns the transition that r causes in the state s.
func (k *Kind) ApplyReport(s State, r Report, now time.Time) Transition {
	s = s.discardFutureTimes(now)
	effectiveAt, isCurrent := s.resolveReportTime(r.OccurredAt, now)
	if !isCurrent {
		return Transition{NextState: s, IgnoredReason: tidings.IgnoredStale}
	}
	next := s
	next.Data, next.IsBaseline = k.BuildReportData(r.Data), r.IsBaseline
	next.ReportedAt, next.ExpiresAt = effectiveAt, r.ExpiresAt
	// A report without subjects keeps the previous ones, because its data may still identify them.
	if r.Subjects != nil {
		next.Subjects = r.Subjects
	}
	switch {
	case !s.IsOpen:
		next.IsOpen, next.ID, next.OpenedAt = true, r.ID, effectiveAt
		return k.buildOpenTransition(next, Opened, effectiveAt, now)
	case k.hasWatchedChange(s.Data, next.Data):
		return k.buildOpenTransition(next, Changed, effectiveAt, now)
	}
	// An unchanged baseline report must not reclassify a live condition, which would suppress its reminders.
	next.IsBaseline = s.IsBaseline && r.IsBaseline
	// The catalog may have added or shortened the reminder interval since the last event.
	if nextReminderAt := now.Add(k.ReminderInterval); k.ReminderInterval > 0 && (s.RemindAt.IsZero() || s.RemindAt.After(nextReminderAt)) {
		next.RemindAt = nextReminderAt
	}
	return Transition{NextState: next, IgnoredReason: tidings.IgnoredUnchanged}
}

// ApplyClose returns the transition that a close causes in the state s. data may be empty.
func (k *Kind) ApplyClose(s State, data rawjson.Object, occurredAt, now time.Time) Transition {
	s = s.discardFutureTimes(now)
	effectiveAt, isCurrent := s.resolveReportTime(occurredAt, now)
	if !isCurrent {
		return Transition{NextState: s, IgnoredReason: tidings.IgnoredStale}
	}
	if !s.IsOpen {
		s.ReportedAt = effectiveAt
		return Transition{NextState: s, IgnoredReason: tidings.IgnoredNotOpen}
	}
	return k.buildCloseTransition(s, data, effectiveAt)
}

// ApplyTimers returns the expiry or reminder that is due at now, if any. Reminders missed during downtime are coalesced into one.
func (k *Kind) ApplyTimers(s State, now time.Time) Transition {
	switch {
	case !s.IsOpen || s.GetDueTime().IsZero() || s.GetDueTime().After(now):
		return Transition{NextState: s, IgnoredReason: tidings.IgnoredUnchanged}
	case !s.ExpiresAt.IsZero() && !s.ExpiresAt.After(now):
		return k.buildCloseTransition(s, k.buildExpiryData(s.Data), s.ExpiresAt)
	case k.ReminderInterval == 0: // reminders were disabled in the catalog
		s.RemindAt = time.Time{}
		return Transition{NextState: s, IgnoredReason: tidings.IgnoredUnchanged}
	default:
		return k.buildOpenTransition(s, Reminded, now, now)
	}
}

// resolveReportTime returns the effective time of a report, and false if it is older than s.ReportedAt.
// A report with a zero occurredAt is never stale.
func (s State) resolveReportTime(occurredAt, now time.Time) (time.Time, bool) {
	if occurredAt.IsZero() {
		return getLaterTime(now, s.ReportedAt), true
	}
	return occurredAt, !occurredAt.Before(s.ReportedAt)
}

func (k *Kind) buildOpenTransition(next State, step TransitionType, effectiveAt, now time.Time) Transition {
	next.Type, next.EmittedAt, next.RemindAt = k.Open.Type, next.computeEmitTime(effectiveAt), time.Time{}
	if k.ReminderInterval > 0 {
		next.RemindAt = now.Add(k.ReminderInterval)
	}
	return Transition{NextState: next, Type: step, Data: next.Data, Subjects: next.Subjects}
}

func (k *Kind) buildCloseTransition(s State, closeData rawjson.Object, effectiveAt time.Time) Transition {
	return Transition{
		NextState: State{ID: s.ID, Type: k.Close.Type, ReportedAt: getLaterTime(effectiveAt, s.ReportedAt), EmittedAt: s.computeEmitTime(effectiveAt)},
		Type:      Closed,
		Data:      mergeMembers(s.Data, k.Close.Fields, closeData),
		Subjects:  s.Subjects,
	}
}

func (s State) computeEmitTime(effectiveAt time.Time) time.Time {
	return getLaterTime(effectiveAt.Truncate(EmitTimePrecision), s.EmittedAt.Add(EmitTimePrecision))
}

func (k *Kind) hasWatchedChange(before, after []byte) bool {
	if len(k.WatchedMembers) == 0 {
		return false
	}
	beforeObject, afterObject := ParseObject(before), ParseObject(after)
	for _, name := range k.WatchedMembers {
		if !bytes.Equal(canonicalizeJSON(beforeObject.GetValue(name)), canonicalizeJSON(afterObject.GetValue(name))) {
			return true
		}
	}
	return false
}

// canonicalizeJSON normalizes whitespace, escapes and member order. Integers keep their full precision.
func canonicalizeJSON(value jsontext.Value) []byte {
	if value == nil {
		return []byte("null") // the member is absent
	}
	value = value.Clone() // Canonicalize and Compact modify their receiver
	if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
		_ = value.Compact() // an unpaired surrogate has no canonical form
	}
	return value
}

func getLaterTime(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
