// Package stats counts attempts for the console's charts.
package stats

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

const (
	minFlushInterval = 10 * time.Second
	maxFlushInterval = time.Minute
	// flushDelayFactor limits flushing to about 1% of the time when there are many destinations.
	flushDelayFactor = 100
	flushBatchSize   = 500
)

// A Recorder buffers counts in memory, because writing them with each commit would cost more than the attempt rows.
// A crash or a failed flush loses up to maxFlushInterval of them.
type Recorder struct {
	store *store.Store

	flushMu  sync.Mutex // makes a flush wait for the one in progress
	failures *runloop.FailureLog

	mu       sync.Mutex
	buffered map[counterKey]store.AttemptStats
}

type counterKey struct {
	scope  store.Scope
	minute time.Time
}

// NewRecorder returns a recorder that writes to s.
func NewRecorder(s *store.Store, failures runloop.FailureReporter) *Recorder {
	return &Recorder{store: s, failures: failures.NewFailureLog("rollups", "cannot save attempt counts; the charts will omit them")}
}

// AddResults counts the attempts of committed results.
func (r *Recorder) AddResults(results []*domain.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.buffered == nil {
		r.buffered = map[counterKey]store.AttemptStats{}
	}
	for _, result := range results {
		attempt, d := result.Attempt, result.Destination
		if attempt == nil {
			continue
		}
		key := counterKey{store.Scope{Tenant: d.TenantKey, Destination: d.Key}, attempt.StartedAt.Truncate(store.FineWidth)}
		counts := r.buffered[key]
		if attempt.HasSucceeded() {
			counts.Succeeded++
		} else {
			counts.Failed++
		}
		counts.Durations.AddDuration(attempt.Duration)
		r.buffered[key] = counts
	}
}

// Run flushes periodically, and once more when ctx is cancelled.
func (r *Recorder) Run(ctx context.Context) {
	flushContext := context.WithoutCancel(ctx)
	runloop.Loop{InitialDelay: minFlushInterval, Step: func(context.Context) time.Duration {
		startedAt := time.Now()
		r.FlushCounts(flushContext)
		return runloop.ScaleDelay(time.Since(startedAt), flushDelayFactor, minFlushInterval, maxFlushInterval)
	}}.Run(ctx)
	r.FlushCounts(flushContext)
}

// FlushCounts adds the buffered counts to the stored rollups.
func (r *Recorder) FlushCounts(ctx context.Context) {
	r.flushMu.Lock()
	defer r.flushMu.Unlock()
	increments := r.drainIncrements()
	for buckets := range slices.Chunk(slices.Collect(maps.Keys(increments)), flushBatchSize) {
		err := r.store.IncrementRollups(ctx, buckets, increments)
		r.failures.RecordResult(ctx, err)
		if err != nil {
			return
		}
	}
}

// drainIncrements sums the buffered counts by destination, by tenant and in total, for each bucket width.
func (r *Recorder) drainIncrements() map[store.RollupBucket]store.AttemptStats {
	r.mu.Lock()
	buffered := r.buffered
	r.buffered = nil
	r.mu.Unlock()

	increments := map[store.RollupBucket]store.AttemptStats{}
	for key, counts := range buffered {
		for _, width := range []time.Duration{store.FineWidth, store.CoarseWidth} {
			for _, scope := range []store.Scope{key.scope, {Tenant: key.scope.Tenant}, {}} {
				bucket := store.RollupBucket{Width: width, Start: key.minute.Truncate(width), Scope: scope.GetRollupKey()}
				increments[bucket] = increments[bucket].AddStats(counts)
			}
		}
	}
	return increments
}
