package store

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestIncrementRollups_SeveralFlushes_MergesCountsAndPercentiles(t *testing.T) {
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) {
		s, bucket := openTestStore(t, url), RollupBucket{Width: FineWidth, Start: time.Now().Truncate(FineWidth)}
		const short, long = 12800 * time.Microsecond, 6553600 * time.Microsecond // the centres of two bins
		for _, duration := range []time.Duration{short, long, short} {
			increment := AttemptStats{Succeeded: 1}
			increment.Durations.AddDuration(duration)
			testutil.RequireNoError(t, s.IncrementRollups(t.Context(), []RollupBucket{bucket}, map[RollupBucket]AttemptStats{bucket: increment}))
		}
		stats := testutil.RequireValue(s.NewReader(t.Context()).LoadRollups([]domain.RollupKey{0}, FineWidth, bucket.Start, 1))(t)[0][0]
		testutil.AssertEqual(t, "success count", stats.Succeeded, 3)
		for percent, expected := range map[int64]time.Duration{50: short, 95: long} {
			actual, _ := stats.Durations.ComputePercentile(percent)
			testutil.AssertEqual(t, "percentile", actual, expected)
		}
	})
}
