package store

import (
	"context"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/histogram"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// Attempts are counted in fine buckets, which are kept briefly, and in coarse buckets.
const (
	FineWidth     = time.Minute
	FineHistory   = 2 * time.Hour
	CoarseWidth   = time.Hour
	CoarseHistory = 31 * 24 * time.Hour
)

// AttemptStats counts attempts.
type AttemptStats struct {
	Succeeded, Failed int64
	Durations         histogram.Histogram
}

// AddStats returns the sum of s and other. Like append, it reuses the memory of s.
func (s AttemptStats) AddStats(other AttemptStats) AttemptStats {
	s.Durations.AddHistogram(other.Durations)
	return AttemptStats{s.Succeeded + other.Succeeded, s.Failed + other.Failed, s.Durations}
}

// A RollupBucket is one period of one scope.
type RollupBucket struct {
	Width time.Duration
	Start time.Time
	Scope domain.RollupKey
}

// normalizeStart returns b as it is read from the database, so that equal buckets are equal map keys.
func (b RollupBucket) normalizeStart() RollupBucket {
	b.Start = time.UnixMicro(b.Start.UnixMicro()).UTC()
	return b
}

var (
	saveRollups = sqldb.BuildBulkInsert("rollups", `bucket_width, bucket_start, scope_id, success_count, failure_count, duration_histogram`,
		`ON CONFLICT (bucket_width, bucket_start, scope_id) DO UPDATE SET success_count = excluded.success_count,
		failure_count = excluded.failure_count, duration_histogram = excluded.duration_histogram`)

	// deleteOrphanedRollups deletes the rollups of a scope that is no longer a tenant or a destination. It needs rollupLock.
	deleteOrphanedRollups = sqldb.BuildBulkDelete("rollups", `scope_id > 0 AND scope_id = $1
		AND NOT EXISTS (SELECT 1 FROM tenants t WHERE t.id = $1) AND NOT EXISTS (SELECT 1 FROM destinations x WHERE x.id = $1)`, "")

	selectRollups = sqldb.BuildBulkSelect(`SELECT bucket_width, bucket_start, scope_id, success_count, failure_count, duration_histogram FROM rollups
		WHERE bucket_width = $1 AND bucket_start = $2 AND scope_id = $3`)
)

// IncrementRollups adds increments[bucket] to each of buckets, in one transaction.
func (s *Store) IncrementRollups(ctx context.Context, buckets []RollupBucket, increments map[RollupBucket]AttemptStats) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		tx.forceIndexPlans()
		tx.acquireLocks(rollupLock)
		stored, err := tx.loadRollupBuckets(buckets) // SQL cannot add histograms
		if err != nil {
			return err
		}
		tx.bufferBulkWrite(saveRollups, buildArgRows(buckets, func(b RollupBucket) sqldb.Args {
			stats := stored[b.normalizeStart()].AddStats(increments[b])
			return sqldb.Args{b.Width, b.Start, b.Scope, stats.Succeeded, stats.Failed, stats.Durations.EncodeCounts()}
		}))
		// A tenant may have been purged while its increments were buffered.
		tx.bufferBulkWrite(deleteOrphanedRollups, buildArgRows(buckets, func(b RollupBucket) sqldb.Args { return sqldb.Args{b.Scope} }))
		return nil
	})
}

// LoadRollups returns, for each scope, the stats of bucketCount consecutive buckets from start.
func (r Reader) LoadRollups(scopes []domain.RollupKey, width time.Duration, start time.Time, bucketCount int) (map[domain.RollupKey][]AttemptStats, error) {
	var buckets []RollupBucket
	for _, scope := range scopes {
		for i := range bucketCount {
			buckets = append(buckets, RollupBucket{width, start.Add(time.Duration(i) * width), scope}.normalizeStart())
		}
	}
	stored, err := r.withIndexPlan().loadRollupBuckets(buckets)
	series := make(map[domain.RollupKey][]AttemptStats, len(scopes))
	for _, bucket := range buckets {
		series[bucket.Scope] = append(series[bucket.Scope], stored[bucket])
	}
	return series, err
}

func (r Reader) loadRollupBuckets(buckets []RollupBucket) (map[RollupBucket]AttemptStats, error) {
	statsByBucket := map[RollupBucket]AttemptStats{}
	argRows := buildArgRows(buckets, func(b RollupBucket) sqldb.Args { return sqldb.Args{b.Width, b.Start, b.Scope} })
	return statsByBucket, r.queryBulk(selectRollups, argRows, func(row sqldb.Row) error {
		var bucket RollupBucket
		var stats AttemptStats
		var encodedDurations []byte
		if err := row.Scan(&bucket.Width, &bucket.Start, &bucket.Scope, &stats.Succeeded, &stats.Failed, &encodedDurations); err != nil {
			return err
		}
		err := stats.Durations.AddEncodedCounts(encodedDurations)
		statsByBucket[bucket] = stats
		return err
	})
}

func (tx *Tx) purgeRollups(scope domain.RollupKey) {
	tx.acquireLocks(rollupLock)
	tx.bufferBulkWrite(deleteOrphanedRollups, []sqldb.Args{{scope}})
}
