// Package dispatch schedules delivery attempts and submits their results for recording.
//
// One event loop owns the state of all of a node's destinations. It reserves a delivery in memory until the result
// is committed, so no row is written to claim a delivery.
//
// The loop never blocks on the database. Queue reads (read.go), claims and releases (claim.go), polls (poll.go) and
// attempts (attempt.go) run on other goroutines, which send their results to the loop through channels.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
)

const (
	// resultFlushTimeout is how long after the drain timeout the dispatcher waits for its last results to commit.
	resultFlushTimeout = 5 * time.Second
	// maxIdleTime is the longest interval between iterations of the event loop.
	maxIdleTime = time.Second
	// livenessTimeout is the time without an iteration after which the event loop is reported as stalled.
	livenessTimeout = time.Minute
	// databaseRetryDelay follows a failed read, claim or release.
	databaseRetryDelay = 250 * time.Millisecond
	// invalidRowRetryDelay blocks a destination whose rows cannot be read or written although the database is available.
	invalidRowRetryDelay = time.Minute
	// maxBatchSize is the maximum number of destinations in one read or claim.
	maxBatchSize = 256
)

type attemptSender interface {
	PrepareDestination(destination *domain.Destination) *delivery.PreparedDestination
	SendAttempt(ctx context.Context, prepared *delivery.PreparedDestination, job domain.Job) (result *domain.Result, pauseUntil time.Time)
}

// A Dispatcher starts an attempt for each delivery that is due.
type Dispatcher struct {
	storage  storage
	sender   attemptSender
	log      *slog.Logger
	metrics  *telemetry.Metrics
	failures runloop.FailureReporter

	commits           chan groupCommit
	finishedAttempts  chan finishedAttempt
	pendingReads      chan readBatch
	finishedReads     chan readBatch
	pendingClaims     chan claimBatch
	finishedClaims    chan claimBatch
	pollResults       chan map[domain.DestinationKey]dueQueue
	pollWakeup        runloop.Signal
	stopped           chan struct{}
	lastIterationUnix atomic.Int64

	// Only the event loop accesses the remaining fields.
	attemptCtx      context.Context
	membership      membership
	now             time.Time
	queues          map[domain.DestinationKey]*destinationQueue
	scheduler       scheduler
	admission       *admissionController
	prefetchBudget  prefetchBudget
	claims          claimState
	unrecordedCount int // jobs that were started, and whose results are not committed
	lastSuccessAt   time.Time
	lastEvictionAt  time.Time
	isReadInFlight  bool
	isStopping      bool
}

func newDispatcher(storage storage, sender attemptSender, socketLimit int, log *slog.Logger, metrics *telemetry.Metrics) *Dispatcher {
	d := &Dispatcher{
		storage:  storage,
		sender:   sender,
		log:      log,
		metrics:  metrics,
		failures: runloop.FailureReporter{Log: log, Counter: metrics},

		commits:          make(chan groupCommit, 16),
		finishedAttempts: make(chan finishedAttempt, maxSockets),
		// At most one batch of each kind is in flight, so a send on these four channels never blocks.
		pendingReads:   make(chan readBatch, 1),
		finishedReads:  make(chan readBatch, 1),
		pendingClaims:  make(chan claimBatch, 1),
		finishedClaims: make(chan claimBatch, 1),
		pollResults:    make(chan map[domain.DestinationKey]dueQueue),
		pollWakeup:     runloop.NewSignal(),
		stopped:        make(chan struct{}),

		admission:      newAdmissionController(socketLimit),
		prefetchBudget: newPrefetchBudget(),
		membership:     storage.GetMembership(),
		queues:         map[domain.DestinationKey]*destinationQueue{},
	}
	d.lastIterationUnix.Store(time.Now().Unix())
	return d
}

// ObserveCommit passes a group commit to the event loop.
func (d *Dispatcher) ObserveCommit(commit groupCommit) {
	select {
	case d.commits <- commit:
	case <-d.stopped:
	}
}

// IsAlive reports whether the event loop completed an iteration within livenessTimeout.
func (d *Dispatcher) IsAlive() bool {
	return time.Since(time.Unix(d.lastIterationUnix.Load(), 0)) < livenessTimeout
}

// Run dispatches until ctx is cancelled. It then waits up to drainTimeout for the attempts in flight,
// interrupts the remaining ones, and waits up to resultFlushTimeout for their results to commit.
func (d *Dispatcher) Run(ctx context.Context, drainTimeout time.Duration) {
	flushCtx, cancelFlush := context.WithCancel(context.WithoutCancel(ctx))
	attemptCtx, cancelAttempts := context.WithCancel(flushCtx)
	defer cancelAttempts()
	d.attemptCtx = attemptCtx

	var workers sync.WaitGroup
	workers.Go(func() { d.runPoller(ctx) })
	workers.Go(func() { d.runReadWorker(ctx) })
	workers.Go(func() { d.runClaimWorker(flushCtx) }) // destinations are released during the drain

	d.runEventLoop(ctx.Done(), func() bool { return d.isStopping })
	d.storage.StartDraining()
	time.AfterFunc(drainTimeout, cancelAttempts)
	time.AfterFunc(drainTimeout+resultFlushTimeout, cancelFlush)
	d.runEventLoop(nil, func() bool { return !d.hasWorkInFlight() || flushCtx.Err() != nil })

	close(d.stopped)
	cancelFlush()
	close(d.pendingReads)
	close(d.pendingClaims)
	workers.Wait()
}

func (d *Dispatcher) runEventLoop(stop <-chan struct{}, isDone func() bool) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for !isDone() {
		select {
		case <-stop:
			d.runIteration(d.handleStop)
		case finished := <-d.finishedAttempts:
			d.runIteration(func() { d.finishAttempt(finished) })
		case commit := <-d.commits:
			d.runIteration(func() { d.handleCommit(commit) })
		case batch := <-d.finishedReads:
			d.runIteration(func() { d.handleReadBatch(batch) })
		case batch := <-d.finishedClaims:
			d.runIteration(func() { d.handleClaimBatch(batch) })
		case dueQueues := <-d.pollResults:
			d.runIteration(func() { d.handlePollResult(dueQueues) })
		case <-d.storage.GetWakeupChannel():
			d.runIteration(func() {})
		case <-timer.C:
			d.runIteration(func() {})
		}
		timer.Reset(d.computeIdleTime())
	}
}

// runIteration calls handleEvent, handles the buffered attempts and commits, and starts the next batches.
func (d *Dispatcher) runIteration(handleEvent func()) {
	d.setCurrentTime(d.storage.GetTime())
	d.refreshMembership()
	// Counted first, so that an attempt which ends after a change is handled after the change's notification.
	attemptCount, commitCount := len(d.finishedAttempts), len(d.commits)
	d.applyNotifications()
	handleEvent()
	for range attemptCount {
		d.finishAttempt(<-d.finishedAttempts)
	}
	for range commitCount {
		d.handleCommit(<-d.commits)
	}
	d.startReadBatch()
	d.startClaimBatch()
	d.metrics.SetInFlightCount(d.admission.inFlightCount)
	d.lastIterationUnix.Store(time.Now().Unix())
}

// computeIdleTime returns the time until a batch can start, assuming that no event arrives.
// A batch in flight needs no timer, because its result is an event.
func (d *Dispatcher) computeIdleTime() time.Duration {
	now, idleTime := d.storage.GetTime(), maxIdleTime
	if !d.isReadInFlight {
		idleTime = d.scheduler.computeIdleTime(now, idleTime)
	}
	if d.claims.isBatchPending() {
		idleTime = min(idleTime, d.claims.retryAt.Sub(now))
	}
	return idleTime
}

func (d *Dispatcher) handleStop() {
	d.isStopping = true
	d.evictIdleQueues()
}

func (d *Dispatcher) hasWorkInFlight() bool {
	return d.unrecordedCount > 0 || d.isReadInFlight || d.claims.isBatchInFlight
}
