package fairshare

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// maxWaitersPerKey bounds the goroutines that one key can park in a Pool.
const maxWaitersPerKey = 1024

// An ExhaustedError means that a key did not get the requested amount of a resource in time.
type ExhaustedError struct {
	Resource string
	Amount   int
}

func (e *ExhaustedError) Error() string {
	return fmt.Sprintf("the share of %s is exhausted: amount=%d is not available", e.Resource, e.Amount)
}

// Stats is a snapshot of a shared resource, for metrics.
type Stats struct {
	Resource                  string
	Capacity, Usage           int
	WaitCount, RejectionCount int // since the start
}

// A Pool is a weighted semaphore that admits by the rule of a Ledger. It is safe for concurrent use.
//
// The waiting key with the least usage is served first, keys with equal usage alternate, and each key is served in order.
//
// Leases that grow could all wait for each other. One blocked lease at a time therefore grows without being charged,
// so the real usage can exceed the capacity by one item.
type Pool[K comparable] struct {
	resource    string
	waitTimeout time.Duration

	mu                        sync.Mutex
	ledger                    *Ledger[K]
	queues                    []*waitQueue[K] // least recently served first; none is empty
	overdraftLease            *Lease[K]
	waitCount, rejectionCount int
}

// NewPool returns a pool in which a request waits for up to waitTimeout. resource names it in errors and metrics.
func NewPool[K comparable](resource string, capacity int, waitTimeout time.Duration) *Pool[K] {
	return &Pool[K]{resource: resource, waitTimeout: waitTimeout, ledger: NewLedger[K](capacity)}
}

// WithKeyLimit limits the usage of each key to limit, unless it is one item. It returns p, and must be called before p is used.
func (p *Pool[K]) WithKeyLimit(limit int) *Pool[K] {
	p.ledger.keyLimit = limit
	return p
}

// GetStats returns the current usage and the counters.
func (p *Pool[K]) GetStats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{Resource: p.resource, Capacity: p.ledger.capacity, Usage: p.ledger.totalUsage, WaitCount: p.waitCount, RejectionCount: p.rejectionCount}
}

// A Lease is the amount that one item holds in a Pool. It is not safe for concurrent use.
type Lease[K comparable] struct {
	pool *Pool[K]
	key  K
	// chargedAmount is less than amount only after an overdraft.
	amount, chargedAmount int
}

// NewLease returns an empty lease, which ResizeAmount can grow.
func (p *Pool[K]) NewLease(key K) *Lease[K] { return &Lease[K]{pool: p, key: key} }

// AcquireLease waits until key may hold amount more. It returns an *ExhaustedError after the pool's wait timeout, or the error of ctx.
func (p *Pool[K]) AcquireLease(ctx context.Context, key K, amount int) (*Lease[K], error) {
	lease := p.NewLease(key)
	if err := lease.ResizeAmount(ctx, amount); err != nil {
		return nil, err
	}
	return lease, nil
}

// TryAcquireLease is AcquireLease without waiting.
func (p *Pool[K]) TryAcquireLease(key K, amount int) (*Lease[K], error) {
	lease := p.NewLease(key)
	if w := p.resizeOrEnqueue(lease, amount); w != nil && p.cancelWaiter(w) {
		return nil, p.rejectRequest(amount)
	}
	return lease, nil
}

// GetAmount returns the amount that the lease holds.
func (l *Lease[K]) GetAmount() int { return l.amount }

// ResizeAmount sets the amount of the lease. Growing waits and fails as AcquireLease does, and leaves the lease unchanged on failure.
func (l *Lease[K]) ResizeAmount(ctx context.Context, amount int) error {
	p := l.pool
	w := p.resizeOrEnqueue(l, amount)
	if w == nil {
		return nil
	}
	if w.position <= maxWaitersPerKey {
		p.incrementCounter(&p.waitCount)
		select {
		case <-w.granted:
			return nil
		case <-ctx.Done():
		case <-time.After(p.waitTimeout):
		}
	}
	switch {
	case !p.cancelWaiter(w):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return p.rejectRequest(amount)
	}
}

// ResizeWithinShare is ResizeAmount for an amount that is already in use. Instead of waiting, it grows only by the key's headroom.
func (l *Lease[K]) ResizeWithinShare(amount int) {
	if amount <= l.amount {
		l.ShrinkAmount(amount)
		return
	}
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	growth := min(amount-l.amount, p.ledger.GetHeadroom(l.key))
	l.amount += growth
	p.setCharge(l, l.chargedAmount+growth)
}

// ShrinkAmount reduces the lease to at most amount.
func (l *Lease[K]) ShrinkAmount(amount int) {
	if amount < l.amount {
		l.pool.resizeOrEnqueue(l, amount)
	}
}

// ReleaseAmount returns the whole amount. It may be called repeatedly, and on a nil lease.
func (l *Lease[K]) ReleaseAmount() {
	if l != nil {
		l.ShrinkAmount(0)
	}
}

func (p *Pool[K]) rejectRequest(amount int) error {
	p.incrementCounter(&p.rejectionCount)
	return &ExhaustedError{Resource: p.resource, Amount: amount}
}

func (p *Pool[K]) incrementCounter(counter *int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*counter++
}

// resizeOrEnqueue returns nil if lease now has amount, and otherwise its entry in the wait queue.
func (p *Pool[K]) resizeOrEnqueue(lease *Lease[K], amount int) *waiter[K] {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case amount <= lease.amount || lease == p.overdraftLease:
		lease.amount = amount
		p.setCharge(lease, min(amount, lease.chargedAmount))
		if lease == p.overdraftLease && amount == lease.chargedAmount {
			p.overdraftLease = nil
		}
		p.grantWaiters()
		return nil
	case len(p.queues) == 0 && p.canResize(lease, amount):
		lease.amount = amount
		p.setCharge(lease, amount)
		return nil
	}
	w := p.enqueueWaiter(lease, amount)
	p.grantWaiters()
	if lease.amount == amount {
		return nil
	}
	return w
}

func (p *Pool[K]) canResize(lease *Lease[K], amount int) bool {
	return p.ledger.canGrowItem(lease.key, lease.chargedAmount, amount-lease.chargedAmount)
}

func (p *Pool[K]) setCharge(lease *Lease[K], amount int) {
	p.ledger.AddUsage(lease.key, amount-lease.chargedAmount)
	lease.chargedAmount = amount
}
