package condition

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func parseTestObject(source string) rawjson.Object { return ParseObject([]byte(source)) }

func newHoldKind() *Kind {
	return &Kind{Name: "hold", WatchedMembers: []string{"reason"}, ReminderInterval: time.Hour, ExpiryFields: parseTestObject(`{"outcome":"unknown"}`),
		Open: EventTemplate{Type: "held"}, Close: EventTemplate{Type: "released", Fields: parseTestObject(`{"outcome":"moving"}`)}}
}

func newOpenState(k *Kind, r Report) State {
	if r.Data == nil {
		r.Data = []byte(`{}`)
	}
	return k.ApplyReport(State{}, r, noon).NextState
}

func TestApplyReport_WatchedMember_ChangesOnlyIfCanonicalValueDiffers(t *testing.T) {
	for _, c := range []struct {
		before, after string
		isChanged     bool
	}{
		{`{"reason":"a","note":1}`, `{"note":2, "reason": "a"}`, false},
		{`{"reason":"a"}`, `{"re\u0061son":"\u0061"}`, false},
		{`{"reason":{"x":1,"y":[1.0]}}`, `{"reason":{"y":[ 1 ],"x":1}}`, false},
		{`{}`, `{"reason":null}`, false},
		{`{}`, `{"reason":""}`, true},
		{`{"reason":1}`, `{"reason":"1"}`, true},
		{`{"reason":[1,2]}`, `{"reason":[2,1]}`, true},
		{`{"reason":9007199254740995}`, `{"reason":9007199254740996}`, true},
	} {
		k := newHoldKind()
		actual := k.ApplyReport(newOpenState(k, Report{Data: []byte(c.before)}), Report{Data: []byte(c.after)}, noon)
		if (actual.Type == Changed) != c.isChanged || string(actual.NextState.Data) != c.after {
			t.Errorf("%s then %s: transition type = %d, data = %s; expected isChanged=%t", c.before, c.after, actual.Type, actual.NextState.Data, c.isChanged)
		}
	}
}

func TestApplyClose_MergedData_PreservesMemberBytes(t *testing.T) {
	k := newHoldKind()
	s := newOpenState(k, Report{Data: []byte(` {"z": 1.10, "outc\u006fme":0, "a":{ "b" : "<\u00e9>" }}`)})
	for closeData, expected := range map[string]string{
		``:                         `{"z":1.10,"outc\u006fme":"moving","a":{ "b" : "<\u00e9>" }}`,
		`{ "n":1e2,"outcome":"x"}`: `{"z":1.10,"outc\u006fme":"x","a":{ "b" : "<\u00e9>" },"n":1e2}`,
	} {
		if actual := k.ApplyClose(s, parseTestObject(closeData), time.Time{}, noon); string(actual.Data) != expected {
			t.Errorf("close data %s: event data = %s, expected %s", closeData, actual.Data, expected)
		}
	}
}

func TestTransitions_WithinOneMillisecond_GetDistinctEmitTimes(t *testing.T) {
	k := newHoldKind()
	first := newOpenState(k, Report{OccurredAt: noon.Add(100 * time.Microsecond)})
	second := k.ApplyClose(first, nil, noon.Add(200*time.Microsecond), noon).NextState
	third := k.ApplyReport(second, Report{OccurredAt: noon.Add(200 * time.Microsecond), Data: []byte(`{}`)}, noon).NextState
	for i, s := range []State{first, second, third} {
		if expected := noon.Add(time.Duration(i) * time.Millisecond); !s.EmittedAt.Equal(expected) {
			t.Errorf("event %d: EmittedAt = %v, expected %v", i, s.EmittedAt, expected)
		}
	}
}

func TestApplyReport_OlderThanPriorClose_IsIgnoredAsStale(t *testing.T) {
	k := newHoldKind()
	closed := k.ApplyClose(State{}, nil, noon, noon)
	late := k.ApplyReport(closed.NextState, Report{OccurredAt: noon.Add(-time.Microsecond), Data: []byte(`{}`)}, noon)
	if closed.IgnoredReason != tidings.IgnoredNotOpen || late.IgnoredReason != tidings.IgnoredStale || late.NextState.IsOpen {
		t.Errorf("close = %+v, report = %+v; expected not_open and stale", closed, late)
	}
}

func TestApplyTimers_ExpiryAndReminderDue_Expires(t *testing.T) {
	k := newHoldKind()
	s := newOpenState(k, Report{ExpiresAt: noon.Add(90 * time.Minute)})
	for elapsed, expected := range map[time.Duration]TransitionType{time.Hour - 1: NoTransition, time.Hour: Reminded, 90 * time.Minute: Closed, 9 * time.Hour: Closed} {
		if actual := k.ApplyTimers(s, noon.Add(elapsed)); actual.Type != expected {
			t.Errorf("after %v: transition type = %d, expected %d", elapsed, actual.Type, expected)
		}
	}
}

func TestApplyReport_BaselineRepeatOfLiveReport_KeepsRemindersLive(t *testing.T) {
	k := newHoldKind()
	repeated := k.ApplyReport(newOpenState(k, Report{}), Report{IsBaseline: true, Data: []byte(`{}`)}, noon).NextState
	if actual := k.ApplyTimers(repeated, noon.Add(time.Hour)); actual.Type != Reminded || actual.NextState.IsBaseline {
		t.Errorf("transition = %+v, expected a live reminder", actual)
	}
}

func TestApplyReport_RemindIntervalChanged_ReschedulesReminder(t *testing.T) {
	for _, before := range []time.Duration{0, 24 * time.Hour} {
		k := newHoldKind()
		k.ReminderInterval = before
		s := newHoldKind().ApplyReport(newOpenState(k, Report{}), Report{Data: []byte(`{}`)}, noon).NextState
		if !s.GetDueTime().Equal(noon.Add(time.Hour)) {
			t.Errorf("interval changed from %v to 1h: due time = %v, expected 13:00", before, s.GetDueTime())
		}
		k.ReminderInterval = 0
		if actual := k.ApplyTimers(s, s.GetDueTime()); actual.Type != NoTransition || !actual.NextState.GetDueTime().IsZero() {
			t.Errorf("reminders disabled: transition = %+v, expected no event and no due time", actual)
		}
	}
}
