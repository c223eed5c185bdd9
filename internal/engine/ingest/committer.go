// Package ingest is the write path: it stores events, condition changes and attempt results by group commit.
package ingest

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/engine/stats"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/store"
)

const (
	resultRetryInterval = 250 * time.Millisecond

	// One more commit may be in flight for each latencyPerCommit of round-trip time to the database.
	latencyPerCommit   = 1500 * time.Microsecond
	maxInFlightCommits = 5

	// maxThrottleDelay bounds the sleep after a full group, which delays all tenants.
	maxThrottleDelay = 100 * time.Millisecond
)

// A Commit is what the dispatcher must know about one group commit.
type Commit struct {
	StartedAt time.Time // on the local monotonic clock
	// DispatchableJobs are new deliveries of this node that may start without a queue read.
	DispatchableJobs []domain.Job
	Recorded         []*domain.Result
	// Unrecorded results failed permanently to be stored. Their deliveries are still in the queue.
	Unrecorded []*domain.Result
}

// Dependencies are the collaborators of a Committer.
type Dependencies struct {
	Store   *store.Store
	Node    *cluster.Node
	Routing *routing.Cache
	Stats   *stats.Recorder
	Sinks   sink.Registry
	Catalog *catalog.Catalog
	Log     *slog.Logger
	Metrics *telemetry.Metrics
}

// A Committer commits concurrent writes in shared transactions. It is safe for concurrent use.
type Committer struct {
	deps       Dependencies
	queue      *commitQueue
	processors *fairshare.Pool[string]
	// isFailing is set if the latest commit found the database unavailable.
	isFailing atomic.Bool
	failures  runloop.FailureLog
	backoff   optimisticBackoff
}

// NewCommitter returns a committer, which commits nothing until Run is called.
func NewCommitter(deps Dependencies) *Committer {
	return &Committer{deps: deps, queue: newCommitQueue(),
		processors: fairshare.NewPool[string]("processors", max(2, runtime.GOMAXPROCS(0)), domain.ShareWaitTimeout),
		failures:   runloop.FailureLog{Log: deps.Log, Message: "cannot commit; publishes are rejected until the database recovers"}}
}

// ListResourceStats returns the usage of the resources that the committer divides among tenants.
func (c *Committer) ListResourceStats() []fairshare.Stats {
	return []fairshare.Stats{c.queue.getStats(), c.processors.GetStats()}
}

// PublishRequests stores requests durably and in order, each atomically, and sets their Outcome and Err.
// If one fails with store.ErrUnavailable or a *fairshare.ExhaustedError, so do all after it.
func (c *Committer) PublishRequests(requests ...*PublishRequest) {
	for len(requests) > 0 {
		var done sync.WaitGroup
		done.Add(len(requests))
		var previous *PublishRequest
		for _, r := range requests {
			r.done, r.previous, r.group, r.Err, previous = &done, previous, nil, nil, r
		}
		if err := c.submitRequests(requests); err != nil {
			completeRequests(requests, err)
		}
		done.Wait()
		for len(requests) > 0 && !errors.Is(requests[0].Err, errNeedsFilterMatches) {
			requests = requests[1:]
		}
	}
}

func (c *Committer) submitRequests(requests []*PublishRequest) error {
	if err := c.deps.Store.CheckFreeSpace(); err != nil {
		return err
	}
	for _, r := range requests {
		if err := c.prepareRequest(r); err != nil {
			return err
		}
	}
	return c.queue.enqueueRequests(requests)
}

// RecordResults stores results asynchronously, and retries for as long as the database is unavailable.
func (c *Committer) RecordResults(results ...*domain.Result) { c.queue.enqueueResults(results) }

// CheckHealth returns an error if the disk is full, or if the latest commit failed and the database still accepts no write.
func (c *Committer) CheckHealth(ctx context.Context) error {
	if err := c.deps.Store.CheckFreeSpace(); err != nil || !c.isFailing.Load() {
		return err
	}
	if err := c.deps.Store.CheckWritable(ctx); err != nil {
		return err
	}
	c.isFailing.Store(false)
	return nil
}

// Run commits groups until ctx is cancelled. It passes each commit to observeCommit, in order for each tenant.
func (c *Committer) Run(ctx context.Context, observeCommit func(Commit)) {
	defer c.queue.Close()
	var workers sync.WaitGroup
	for range c.getMaxInFlightCount() {
		workers.Go(func() { c.runWorker(ctx, observeCommit) })
	}
	workers.Wait()
}

// getMaxInFlightCount never increases. Concurrent commits hide network latency, but smaller groups cost more CPU for each event.
func (c *Committer) getMaxInFlightCount() int {
	return min(1+int(c.deps.Node.GetRoundTripTime()/latencyPerCommit), maxInFlightCommits)
}

func (c *Committer) runWorker(ctx context.Context, observeCommit func(Commit)) {
	var largeCommits sync.WaitGroup
	defer largeCommits.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.queue.readySignal:
		}
		runtime.Gosched() // lets runnable request handlers join this group
		group := c.queue.dequeueGroup(c.getMaxInFlightCount())
		switch {
		case group == nil:
		case group.isLarge && c.deps.Store.IsMultiNode(): // SQLite has one writer
			largeCommits.Go(func() { c.processGroup(ctx, group, observeCommit) })
		default:
			c.processGroup(ctx, group, observeCommit)
		}
	}
}

func (c *Committer) processGroup(ctx context.Context, group *commitGroup, observeCommit func(Commit)) {
	startedAt := time.Now()
	c.commitOrSplit(ctx, group, observeCommit)
	if group.eventCount >= maxGroupEvents && !group.isLarge {
		throttleWhileCPUSaturated(min(2*time.Since(startedAt), maxThrottleDelay))
	}
	c.queue.finishGroup(group)
}

// commitOrSplit commits a group. If one of its items causes an error, it commits each separately, so that only that item fails.
func (c *Committer) commitOrSplit(ctx context.Context, group *commitGroup, observeCommit func(Commit)) {
	commit, err := c.commitGroup(ctx, group)
	isUnavailable := errors.Is(err, store.ErrUnavailable)
	c.isFailing.Store(isUnavailable)
	if err == nil || isUnavailable {
		c.failures.RecordResult(ctx, err)
	}
	switch {
	case err == nil:
		observeCommit(commit)
		completeRequests(group.requests, nil)
	case isUnavailable:
		completeRequests(group.requests, err)
		if len(group.results) > 0 {
			time.AfterFunc(resultRetryInterval, func() { c.RecordResults(group.results...) })
		}
	case group.countItems() > 1:
		c.deps.Log.Warn("group commit failed; committing its items separately",
			"requestCount", len(group.requests), "resultCount", len(group.results), "error", err)
		for _, item := range group.splitByItem() {
			c.commitOrSplit(ctx, item, observeCommit)
		}
	case len(group.results) == 1:
		c.deps.Log.Error("cannot record an attempt", "delivery", group.results[0].GetDeliveryKey().FormatID(), "error", err)
		observeCommit(Commit{Unrecorded: group.results})
	default:
		c.deps.Log.Error("cannot store a publish request", "tenants", group.listTenants(), "error", err)
		completeRequests(group.requests, err)
	}
}

func (c *Committer) commitGroup(ctx context.Context, group *commitGroup) (Commit, error) {
	startedAt := time.Now()
	writer, err := c.commitOptimistically(ctx, group)
	if errors.Is(err, errNeedsReads) {
		writer, err = c.commitWithReads(ctx, group)
	}
	c.deps.Metrics.ObserveCommit(time.Since(startedAt), err != nil)
	if err != nil {
		return Commit{}, err
	}
	c.deps.Metrics.AddAcceptedEvents(writer.eventCount)
	c.deps.Stats.AddResults(group.results)
	return Commit{StartedAt: startedAt, DispatchableJobs: writer.dispatchableJobs, Recorded: group.results}, nil
}

func (c *Committer) commitWithReads(ctx context.Context, group *commitGroup) (writer *groupWriter, err error) {
	tenants := group.listTenants()
	err = c.deps.Store.RunEngineTransaction(ctx, func(tx *store.Tx) error {
		// The locks, the batch's first read and the fence share a round trip with the routing tables.
		tx.LockTenants(tenants...)
		batch := tx.NewEventBatch()
		var fence store.Fence
		if len(group.results) > 0 {
			fence = tx.AcquireFence()
		}
		tables, err := c.deps.Routing.LoadCommittedTables(tx, tenants)
		if err != nil {
			return err
		}
		writer = newGroupWriter(&c.deps, tx, tables)
		if err := writer.writeRequests(batch, group.requests); err != nil {
			return err
		}
		tx.RecordResults(omitDeletedTenants(group.results, tables), fence)
		return nil
	})
	return writer, err
}

// omitDeletedTenants drops the results whose tenant was deleted during the attempt.
func omitDeletedTenants(results []*domain.Result, tables map[string]*routing.Table) []*domain.Result {
	return slices.DeleteFunc(slices.Clone(results), func(result *domain.Result) bool {
		return tables[result.Destination.Tenant].Key != result.Destination.TenantKey
	})
}
