package condition

import (
	"testing"
	"time"

	"github.com/tidings/tidings"
)

func TestTransitions_StoredTimeBeyondClockSkew_BlocksNothing(t *testing.T) {
	k := newHoldKind()
	stored := newOpenState(k, Report{OccurredAt: noon.AddDate(45, 0, 0)})
	changed := k.ApplyReport(stored, Report{OccurredAt: noon, Data: []byte(`{"reason":"a"}`)}, noon)
	if changed.Type != Changed || !changed.NextState.ReportedAt.Equal(noon) {
		t.Errorf("report = %+v, expected a change reported at noon", changed)
	}
	closed := k.ApplyClose(stored, nil, noon, noon)
	if closed.Type != Closed || !closed.NextState.EmittedAt.After(stored.EmittedAt) {
		t.Errorf("close = %+v, expected a close that sorts after its opening event", closed)
	}
	reopenedAt := noon.Add(time.Minute)
	reopened := k.ApplyReport(closed.NextState, Report{Data: []byte(`{}`)}, reopenedAt)
	if reopened.Type != Opened || !reopened.NextState.EmittedAt.Equal(reopenedAt) {
		t.Errorf("report after the close = %+v, expected an opening at %v", reopened, reopenedAt)
	}
}

func TestApplyReport_StoredTimeWithinClockSkew_RemainsStale(t *testing.T) {
	k := newHoldKind()
	stored := newOpenState(k, Report{OccurredAt: noon.Add(15 * time.Minute)})
	if actual := k.ApplyReport(stored, Report{OccurredAt: noon, Data: []byte(`{}`)}, noon); actual.IgnoredReason != tidings.IgnoredStale {
		t.Errorf("report = %+v, expected stale", actual)
	}
}
