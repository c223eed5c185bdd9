package dispatch

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/sink"
)

const (
	primaryKey   domain.DestinationKey = 1
	secondaryKey domain.DestinationKey = 2
)

// A stubAttempt stays in flight until it receives a retry delay. A delay of 0 is a success.
type stubAttempt struct {
	seq        domain.Seq
	revision   int64
	retryDelay chan time.Duration
}

type stubSender struct {
	mu       sync.Mutex
	attempts []stubAttempt
}

func (*stubSender) PrepareDestination(destination *domain.Destination) *delivery.PreparedDestination {
	builtin, _ := profile.GetBuiltin(cmp.Or(destination.Profile, "standard"))
	return &delivery.PreparedDestination{Destination: destination, Profile: builtin, Descriptor: sink.Descriptor{IsSigned: true}}
}

func (s *stubSender) SendAttempt(ctx context.Context, prepared *delivery.PreparedDestination, job domain.Job) (*domain.Result, time.Time) {
	attempt := stubAttempt{job.Event.Seq, prepared.Destination.Revision, make(chan time.Duration)}
	s.mu.Lock()
	s.attempts = append(s.attempts, attempt)
	s.mu.Unlock()
	result := &domain.Result{Job: job, Attempt: &domain.Attempt{StartedAt: time.Now()}, State: tidings.Pending}
	select {
	case retryDelay := <-attempt.retryDelay:
		if retryDelay == 0 {
			result.Attempt.Outcome, result.State = domain.OutcomeSucceeded, tidings.Succeeded
		} else {
			result.Attempt.Outcome, result.DueAt = domain.OutcomeRetryable, time.Now().Add(retryDelay)
		}
	case <-ctx.Done():
		result.Attempt.Outcome, result.DueAt = domain.OutcomeInterrupted, time.Now()
	}
	return result, time.Time{}
}

func (s *stubSender) listAttempts() []stubAttempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.attempts)
}

// A harness runs a dispatcher in a synctest bubble. Each method that sends it an event returns once all goroutines are blocked.
type harness struct {
	t          *testing.T
	storage    *stubStorage
	sender     *stubSender
	dispatcher *Dispatcher
	stop       context.CancelFunc
}

// runWithHarness calls test with two destinations at revision 1, which are not yet claimed.
func runWithHarness(t *testing.T, test func(h *harness)) { runWithSocketLimit(t, maxSockets, test) }

func runWithSocketLimit(t *testing.T, socketLimit int, test func(h *harness)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		h := &harness{t: t, storage: newStubStorage(), sender: &stubSender{}, stop: stop}
		for _, key := range []domain.DestinationKey{primaryKey, secondaryKey} {
			h.storage.destinations[key] = &domain.Destination{Key: key, Revision: 1, State: tidings.Active}
		}
		h.dispatcher = newDispatcher(h.storage, h.sender, socketLimit, slog.New(slog.DiscardHandler), nil)
		var running sync.WaitGroup
		running.Go(func() { h.dispatcher.Run(ctx, time.Second) })
		defer running.Wait()
		defer stop()
		test(h)
	})
}

func runForEachReadOperation(t *testing.T, test func(h *harness, op operation)) {
	for _, op := range readOperations {
		t.Run(string(op), func(t *testing.T) { runWithHarness(t, func(h *harness) { test(h, op) }) })
	}
}

func (h *harness) advanceTime(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

// blockNextCall makes the next call of op block after it took its snapshot.
func (h *harness) blockNextCall(op operation) (unblock func()) {
	gate := make(chan struct{})
	h.storage.runLocked(func() { h.storage.nextGates[op] = gate })
	return func() {
		h.t.Helper()
		select {
		case gate <- struct{}{}:
		default:
			h.t.Fatalf("no call of %s is blocked", op)
		}
		synctest.Wait()
	}
}

func (h *harness) failNextCall(op operation, err error) {
	h.storage.runLocked(func() { h.storage.nextErrors[op] = err })
}

// notifyDestinations announces a change of settings.
func (h *harness) notifyDestinations(keys ...domain.DestinationKey) {
	h.sendNotifications(true, keys...)
}

func (h *harness) sendNotifications(hasNewSettings bool, keys ...domain.DestinationKey) {
	h.storage.runLocked(func() {
		for _, key := range keys {
			h.storage.changedKeys[key] = hasNewSettings
		}
	})
	h.storage.wakeup.NotifyReceiver()
	synctest.Wait()
}

// loadDestination makes the dispatcher claim and read a destination, so that later commits can use the fast path.
func (h *harness) loadDestination(key domain.DestinationKey) {
	h.notifyDestinations(key)
	h.advanceTime(time.Millisecond)
}

// changeDestination creates a revision of the primary destination without a notification.
// It returns when the change would be acknowledged.
func (h *harness) changeDestination(change func(*domain.Destination)) {
	defer h.advanceTime(settingsTTL)
	h.storage.runLocked(func() {
		destination := *h.storage.destinations[primaryKey]
		destination.Revision++
		if change != nil {
			change(&destination)
		}
		h.storage.destinations[primaryKey] = &destination
	})
}

func (h *harness) changeCluster(change func(*stubCluster)) {
	h.storage.runLocked(func() { change(&h.storage.cluster) })
	h.notifyDestinations()
}

// insertDeliveries stores deliveries that are due now, and returns their commit without passing it to the dispatcher.
func (h *harness) insertDeliveries(key domain.DestinationKey, seqs ...domain.Seq) groupCommit {
	commit := groupCommit{StartedAt: time.Now()}
	h.storage.runLocked(func() {
		for _, seq := range seqs {
			h.storage.dueTimes[domain.DeliveryKey{Event: seq, Destination: key}] = time.Now()
			commit.DispatchableJobs = append(commit.DispatchableJobs, newTestJob(seq, h.storage.destinations[key]))
		}
	})
	return commit
}

// enqueueDeliveries adds deliveries that the dispatcher must read from the queue.
func (h *harness) enqueueDeliveries(key domain.DestinationKey, seqs ...domain.Seq) {
	h.insertDeliveries(key, seqs...)
	h.sendNotifications(false, key)
}

// publishDeliveries adds deliveries that the dispatcher receives from their commit.
func (h *harness) publishDeliveries(key domain.DestinationKey, seqs ...domain.Seq) {
	h.submitCommit(h.insertDeliveries(key, seqs...))
}

func (h *harness) submitCommit(commit groupCommit) {
	h.dispatcher.ObserveCommit(commit)
	synctest.Wait()
}

// completeAttempt ends the latest attempt of seq and commits its result. A retryDelay of 0 is a success.
func (h *harness) completeAttempt(seq domain.Seq, retryDelay time.Duration) {
	h.t.Helper()
	h.endAttempt(seq, retryDelay)
	h.commitResults()
}

// endAttempt is completeAttempt without the commit.
func (h *harness) endAttempt(seq domain.Seq, retryDelay time.Duration) {
	h.t.Helper()
	for _, attempt := range slices.Backward(h.sender.listAttempts()) {
		if attempt.seq == seq {
			attempt.retryDelay <- retryDelay
			synctest.Wait()
			return
		}
	}
	h.t.Fatalf("event %d has no attempt", seq)
}

func (h *harness) commitResults() {
	commit := groupCommit{StartedAt: time.Now()}
	h.storage.runLocked(func() {
		commit.Recorded, h.storage.pendingResults = h.storage.pendingResults, nil
		for _, result := range commit.Recorded {
			if result.State == tidings.Pending {
				h.storage.dueTimes[result.GetDeliveryKey()] = result.DueAt
			} else {
				delete(h.storage.dueTimes, result.GetDeliveryKey())
			}
		}
		h.storage.scheduleGroupHead(primaryKey)
	})
	h.submitCommit(commit)
}

// assertAttempts compares the events of all attempts so far, in ascending order.
func (h *harness) assertAttempts(expected ...domain.Seq) {
	h.t.Helper()
	var actual []domain.Seq
	for _, attempt := range h.sender.listAttempts() {
		actual = append(actual, attempt.seq)
	}
	slices.Sort(actual)
	if !slices.Equal(actual, expected) {
		h.t.Errorf("attempted events=%v, expected %v", actual, expected)
	}
}

func (h *harness) assertAttemptRevision(seq domain.Seq, expected int64) {
	h.t.Helper()
	var actual []int64
	for _, attempt := range h.sender.listAttempts() {
		if attempt.seq == seq {
			actual = append(actual, attempt.revision)
		}
	}
	if !slices.Equal(actual, []int64{expected}) {
		h.t.Errorf("attempts of event %d have revisions=%v, expected [%d]", seq, actual, expected)
	}
}

func (h *harness) listCalls(operations ...operation) (calls []operation) {
	h.storage.runLocked(func() { calls = slices.Clone(h.storage.calls) })
	return slices.DeleteFunc(calls, func(op operation) bool { return !slices.Contains(operations, op) })
}

func (h *harness) assertOwnershipCalls(expected ...operation) {
	h.t.Helper()
	if actual := h.listCalls(opClaim, opRelease); !slices.Equal(actual, expected) {
		h.t.Errorf("claims and releases=%v, expected %v", actual, expected)
	}
}

func (h *harness) isStopped() bool {
	select {
	case <-h.dispatcher.stopped:
		return true
	default:
		return false
	}
}
