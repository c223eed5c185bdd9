package bench

import (
	"math"
	"time"
)

// Buckets are logarithmic and 1% wide. They cover 1 ns to the maximum Duration, which is about e^44 ns.
const (
	bucketsPerLogUnit = 100
	bucketCount       = 44 * bucketsPerLogUnit
)

// A histogram estimates percentiles in constant memory, and overestimates them by at most 1%.
type histogram struct {
	counts      [bucketCount]int
	sampleCount int
	maxSample   time.Duration
}

func (h *histogram) recordSample(duration time.Duration) {
	h.counts[int(math.Log(float64(max(duration, 1)))*bucketsPerLogUnit)]++
	h.sampleCount++
	h.maxSample = max(h.maxSample, duration)
}

func (h *histogram) getPercentile(percent int) time.Duration {
	rank := (h.sampleCount*percent + 99) / 100
	for bucket, count := range &h.counts {
		rank -= count
		if rank <= 0 {
			return time.Duration(min(math.Exp(float64(bucket+1)/bucketsPerLogUnit), float64(h.maxSample)))
		}
	}
	return h.maxSample
}

func (h *histogram) summarizeLatency() Latency {
	toMilliseconds := func(duration time.Duration) float64 { return float64(duration.Microseconds()) / 1000 }
	return Latency{P50: toMilliseconds(h.getPercentile(50)), P99: toMilliseconds(h.getPercentile(99)), Max: toMilliseconds(h.maxSample)}
}
