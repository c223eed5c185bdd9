package fairshare

import (
	"math"
	"slices"
)

// A waiter is a blocked request to grow lease to amount.
type waiter[K comparable] struct {
	lease    *Lease[K]
	amount   int
	position int // in its key's queue when it was enqueued, from 1
	granted  chan struct{}
}

// A waitQueue holds the waiters of one key.
type waitQueue[K comparable] struct {
	key     K
	waiters []*waiter[K]
}

func (p *Pool[K]) findQueueIndex(key K) int {
	return slices.IndexFunc(p.queues, func(queue *waitQueue[K]) bool { return queue.key == key })
}

func (p *Pool[K]) enqueueWaiter(lease *Lease[K], amount int) *waiter[K] {
	queueIndex := p.findQueueIndex(lease.key)
	if queueIndex < 0 {
		queueIndex, p.queues = len(p.queues), append(p.queues, &waitQueue[K]{key: lease.key})
	}
	queue := p.queues[queueIndex]
	// Larger leases come first, because the rest of the queue may be waiting for what they hold.
	index := len(queue.waiters)
	for index > 0 && queue.waiters[index-1].lease.amount < lease.amount {
		index--
	}
	w := &waiter[K]{lease: lease, amount: amount, position: index + 1, granted: make(chan struct{})}
	queue.waiters = slices.Insert(queue.waiters, index, w)
	return w
}

// cancelWaiter removes w from its queue. It returns false if w has been granted.
func (p *Pool[K]) cancelWaiter(w *waiter[K]) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w.lease.amount == w.amount {
		return false
	}
	queueIndex := p.findQueueIndex(w.lease.key)
	queue := p.queues[queueIndex]
	queue.waiters = slices.DeleteFunc(queue.waiters, func(other *waiter[K]) bool { return other == w })
	if len(queue.waiters) == 0 {
		p.queues = slices.Delete(p.queues, queueIndex, queueIndex+1)
	}
	p.grantWaiters()
	return true
}

// grantWaiters serves the queues until all are blocked.
func (p *Pool[K]) grantWaiters() {
	for queueIndex := p.selectAdmissibleQueue(); queueIndex >= 0; queueIndex = p.selectAdmissibleQueue() {
		w := p.queues[queueIndex].waiters[0]
		p.setCharge(w.lease, w.amount)
		p.grantFirstWaiter(queueIndex)
	}
	if p.overdraftLease != nil {
		return
	}
	if queueIndex := slices.IndexFunc(p.queues, func(queue *waitQueue[K]) bool { return queue.waiters[0].lease.amount > 0 }); queueIndex >= 0 {
		p.overdraftLease = p.queues[queueIndex].waiters[0].lease
		p.grantFirstWaiter(queueIndex)
		p.grantWaiters()
	}
}

// selectAdmissibleQueue returns the index of the queue to serve, or -1. Only the keys with the least usage are candidates,
// so that the others give up capacity until a large item fits.
func (p *Pool[K]) selectAdmissibleQueue() int {
	selectedIndex, leastUsage := -1, math.MaxInt
	for i, queue := range p.queues {
		w := queue.waiters[0]
		usage := p.ledger.GetUsage(queue.key) - w.lease.chargedAmount
		if usage < leastUsage {
			selectedIndex, leastUsage = -1, usage
		}
		if usage == leastUsage && selectedIndex < 0 && p.canResize(w.lease, w.amount) {
			selectedIndex = i
		}
	}
	return selectedIndex
}

func (p *Pool[K]) grantFirstWaiter(queueIndex int) {
	queue := p.queues[queueIndex]
	w := queue.waiters[0]
	w.lease.amount = w.amount
	close(w.granted)
	queue.waiters = slices.Delete(queue.waiters, 0, 1)
	p.queues = slices.Delete(p.queues, queueIndex, queueIndex+1)
	if len(queue.waiters) > 0 {
		p.queues = append(p.queues, queue)
	}
}
