package ingest

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// throttleWhileCPUSaturated sleeps, for up to maxDelay, while runnable goroutines outnumber the processors.
// Storing an event is cheaper than delivering it, so sustained batches would otherwise build a backlog,
// from which each delivery costs more to send.
func throttleWhileCPUSaturated(maxDelay time.Duration) {
	samples := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	for startedAt := time.Now(); time.Since(startedAt) < maxDelay; time.Sleep(time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64() <= uint64(runtime.GOMAXPROCS(0)) {
			return
		}
	}
}
