package histogram

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestComputePercentile_MergedAndEncoded_IsNearExactValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		durations := rapid.SliceOfN(rapid.Int64Range(int64(binUnit), int64(time.Hour)), 1, 200).Draw(t, "durations")
		var parts [2]Histogram
		for i, duration := range durations {
			parts[i%2].AddDuration(time.Duration(duration))
		}
		var merged Histogram
		merged.AddHistogram(parts[0])
		if err := merged.AddEncodedCounts(parts[1].EncodeCounts()); err != nil {
			t.Fatal(err)
		}
		slices.Sort(durations)
		for _, percent := range []int{50, 95, 100} {
			expected := durations[(len(durations)*percent+99)/100-1]
			if actual, _ := merged.ComputePercentile(int64(percent)); math.Abs(float64(actual)/float64(expected)-1) > 0.045 {
				t.Fatalf("p%d=%s, expected %s", percent, actual, time.Duration(expected))
			}
		}
	})
}
