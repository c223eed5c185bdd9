package domain

import (
	"testing"
	"time"
)

func TestGetRetryWindowStart_FirstGeneration_IsNoLaterThanAcceptance(t *testing.T) {
	acceptedAt := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	seq := GetFirstSeqAt(acceptedAt)
	for occurredAt, expected := range map[time.Time]time.Time{
		acceptedAt.Add(-time.Hour):   acceptedAt.Add(-time.Hour),
		acceptedAt.AddDate(45, 0, 0): acceptedAt,
	} {
		job := Job{Event: &Event{Seq: seq, OccurredAt: occurredAt}, Generation: seq}
		if actual := job.GetRetryWindowStart(); !actual.Equal(expected) {
			t.Errorf("occurredAt=%v: window start=%v, expected %v", occurredAt, actual, expected)
		}
	}
}
