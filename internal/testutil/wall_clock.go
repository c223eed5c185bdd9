package testutil

import (
	"time"
	"unsafe"
)

// StepWallClock returns now with its wall time moved by step, in whole seconds, and its monotonic reading unchanged,
// as after the system clock was set. Package time has no API for this.
func StepWallClock(now time.Time, step time.Duration) time.Time {
	stepped := now
	*(*uint64)(unsafe.Pointer(&stepped)) += uint64(step/time.Second) << 30
	if stepped.Sub(now) != 0 || stepped.Round(0).Sub(now) != step {
		panic("now has no monotonic reading, or the layout of time.Time has changed")
	}
	return stepped
}
