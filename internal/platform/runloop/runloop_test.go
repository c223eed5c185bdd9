package runloop

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLoop_DelayOrWakeup_TriggersStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		wakeup, start := NewSignal(), time.Now()
		time.AfterFunc(2*time.Second, wakeup.NotifyReceiver)
		var actual []time.Duration
		Loop{InitialDelay: time.Second, Wakeup: wakeup, Step: func(context.Context) time.Duration {
			actual = append(actual, time.Since(start))
			return 5 * time.Second
		}}.Run(ctx)
		if expected := []time.Duration{time.Second, 2 * time.Second, 7 * time.Second}; !slices.Equal(actual, expected) {
			t.Errorf("step times=%v, expected %v", actual, expected)
		}
	})
}

func TestFailureLog_ConsecutiveErrors_LogsFirstOfEachSeries(t *testing.T) {
	var output strings.Builder
	failures := FailureLog{Log: slog.New(slog.NewTextHandler(&output, nil)), Message: "step failed"}
	for _, err := range []error{errors.New("first"), errors.New("second"), nil, errors.New("third")} {
		failures.RecordResult(t.Context(), err)
	}
	if actual := output.String(); strings.Count(actual, "\n") != 2 || !strings.Contains(actual, "first") || !strings.Contains(actual, "third") {
		t.Errorf("log=%q, expected the first and the third error", actual)
	}
}
