package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// heapHeadroom is how many bytes may be allocated between collections under load.
	heapHeadroom = 48 << 20
	// minBusyAllocation is how many bytes a server must allocate in one gcSampleInterval to count as under load.
	minBusyAllocation = 2 << 20
	gcSampleInterval  = 250 * time.Millisecond
	// memoryReleaseInterval is how long a server must be idle before it returns memory to the system.
	memoryReleaseInterval = 5 * time.Second
	// That is repeated until maxCacheLifetime, by which time idle queues and routing tables have been evicted.
	maxCacheLifetime = 70 * time.Second

	// The collector works harder to stay below softMemoryLimit, for as long as that leaves a third of the live heap as headroom.
	softMemoryLimit = 384 << 20

	defaultGCPercent = 100
	// minHeapSize is the smallest heap size to which the runtime applies its percentage.
	minHeapSize = 4 << 20
)

// TuneHeap raises the GC target under load and restores it when idle, until ctx is cancelled.
// The live heap is so small that the default target causes about 100 collections per second. Setting GOGC disables this.
// Unless GOMEMLIMIT is set, it also keeps the collector from doubling a large heap.
func TuneHeap(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	limitMemory := func(liveBytes uint64) {
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(max(softMemoryLimit, int64(liveBytes+liveBytes/3)))
		}
	}
	limitMemory(0)
	var previousTotal uint64
	for idleTime := time.Duration(0); ; idleTime += gcSampleInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gcSampleInterval):
		}
		metrics.Read(samples)
		allocatedBytes, liveBytes := samples[0].Value.Uint64()-previousTotal, samples[1].Value.Uint64()+samples[2].Value.Uint64()
		previousTotal += allocatedBytes
		switch {
		case allocatedBytes > minBusyAllocation:
			idleTime = 0
			limitMemory(liveBytes)
			debug.SetGCPercent(max(defaultGCPercent, int(100*heapHeadroom/max(liveBytes, minHeapSize))))
		case idleTime > 0 && idleTime%memoryReleaseInterval == 0 && idleTime <= maxCacheLifetime:
			debug.SetGCPercent(defaultGCPercent)
			debug.FreeOSMemory()
		}
	}
}
