// Package runloop runs background steps repeatedly, and logs each series of failures once.
package runloop

import (
	"context"
	"time"
)

// A Signal wakes a loop. Notifications that arrive before the loop receives are coalesced into one.
type Signal chan struct{}

// NewSignal returns a Signal with no pending notification.
func NewSignal() Signal { return make(Signal, 1) }

// NotifyReceiver wakes the receiver without blocking.
func (s Signal) NotifyReceiver() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// A Loop repeats a step.
type Loop struct {
	InitialDelay time.Duration
	// Wakeup, if not nil, ends the current delay early.
	Wakeup <-chan struct{}
	// Step does the work, and returns the delay before its next call.
	Step func(ctx context.Context) (delay time.Duration)
}

// Run calls Step until ctx is cancelled.
func (l Loop) Run(ctx context.Context) {
	timer := time.NewTimer(l.InitialDelay)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
		case <-timer.C:
		case <-l.Wakeup:
		}
		if ctx.Err() != nil {
			return
		}
		timer.Reset(l.Step(ctx))
	}
}

// RunPeriodically calls step, with interval before each call, until ctx is cancelled.
func RunPeriodically(ctx context.Context, interval time.Duration, step func()) {
	Loop{InitialDelay: interval, Step: func(context.Context) time.Duration {
		step()
		return interval
	}}.Run(ctx)
}

// ScaleDelay returns factor times elapsed, clamped to [minDelay, maxDelay].
// A step that waits this long uses about 1/factor of the time, however slow it becomes.
func ScaleDelay(elapsed time.Duration, factor int, minDelay, maxDelay time.Duration) time.Duration {
	return max(minDelay, min(time.Duration(factor)*elapsed, maxDelay))
}
