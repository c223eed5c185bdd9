// Package histogram counts durations in logarithmic bins, so that the percentiles of merged periods can be computed.
package histogram

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"time"
)

// Bin n holds the durations nearest to binUnit × 2^(n/binsPerDoubling), so a percentile is within 4.5% of its exact value.
// Stored histograms depend on these values.
const (
	binUnit         = 100 * time.Microsecond
	binsPerDoubling = 8
)

// A Histogram holds the count of each bin that is not empty. The zero value is an empty histogram.
type Histogram map[uint8]int64

// AddDuration counts one duration.
func (h *Histogram) AddDuration(duration time.Duration) {
	bin := math.Round(binsPerDoubling * math.Log2(float64(max(duration, binUnit))/float64(binUnit)))
	h.addCount(uint8(min(bin, math.MaxUint8)), 1)
}

// AddHistogram adds the counts of other.
func (h *Histogram) AddHistogram(other Histogram) {
	for bin, count := range other {
		h.addCount(bin, count)
	}
}

func (h *Histogram) addCount(bin uint8, count int64) {
	if *h == nil {
		*h = Histogram{}
	}
	(*h)[bin] += count
}

// ComputePercentile returns the nearest-rank percentile, for percent from 1 to 100. ok is false if h is empty.
func (h Histogram) ComputePercentile(percent int64) (duration time.Duration, ok bool) {
	var totalCount, cumulativeCount int64
	for _, count := range h {
		totalCount += count
	}
	for _, bin := range slices.Sorted(maps.Keys(h)) {
		if cumulativeCount += h[bin]; cumulativeCount*100 >= totalCount*percent {
			return time.Duration(float64(binUnit) * math.Exp2(float64(bin)/binsPerDoubling)), true
		}
	}
	return 0, false
}

// EncodeCounts returns each bin as one byte, followed by its count as a varint.
func (h Histogram) EncodeCounts() (encoded []byte) {
	for bin, count := range h {
		encoded = binary.AppendUvarint(append(encoded, bin), uint64(count))
	}
	return encoded
}

// AddEncodedCounts adds a result of EncodeCounts.
func (h *Histogram) AddEncodedCounts(encoded []byte) error {
	for len(encoded) > 0 {
		count, size := binary.Uvarint(encoded[1:])
		if size <= 0 {
			return errors.New("encoded histogram has an invalid varint")
		}
		h.addCount(encoded[0], int64(count))
		encoded = encoded[1+size:]
	}
	return nil
}
