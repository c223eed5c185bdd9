// Package clientpool shares broker clients between concurrent deliveries, and bounds their number, sockets and memory.
package clientpool

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/platform/broker"
)

// closeTimeout limits the graceful close of a client, after which its sockets are closed.
const closeTimeout = time.Second

// Errors of AcquireClient.
var (
	ErrClosed       = errors.New("the client pool is closed")
	ErrLimitReached = errors.New("every broker client that the tenant or the node may have was in use until the timeout")
)

// A Client is a connection to a broker or a cluster.
type Client interface {
	// IsClosed reports whether the client has become unusable. It must not block.
	IsClosed() bool
	Close()
}

// Limits are the bounds of a Pool.
type Limits struct {
	MaxClients, MaxClientsPerTenant int
	MaxSocketsPerClient             int
	// MaxReadBytes is how much a client may read after its latest AcquireClient, in addition to the payloads in flight,
	// which a broker may return.
	MaxReadBytes int
	IdleTimeout  time.Duration
}

// A Key identifies a client. Tenants never share one.
type Key struct {
	Tenant string
	// ConfigDigest covers the address and the credentials.
	ConfigDigest [sha256.Size]byte
}

// An Opener describes how to open a client.
type Opener[C Client] struct {
	Dialer broker.Dialer
	// OpenClient must open every connection with dialer. ctx is cancelled when the client is no longer needed.
	OpenClient func(ctx context.Context, dialer broker.Dialer) (C, error)
}

// A Pool holds the open clients. It is safe for concurrent use, and has no goroutine or timer while it is empty.
type Pool[C Client] struct {
	limits  Limits
	workers sync.WaitGroup // one for each entry

	mu      sync.Mutex
	entries map[Key]*entry[C] // those that are not retired
	// clientCount and countByTenant include retired entries that are still in use.
	clientCount   int
	countByTenant map[string]int
	capacityFreed chan struct{} // nil unless an AcquireClient is waiting
	isClosed      bool
}

type entry[C Client] struct {
	key     Key
	sockets *socketSet
	cancel  context.CancelFunc // makes runClient close the client

	opened chan struct{} // closed after client and err are set
	client C
	err    error

	// Guarded by Pool.mu.
	leaseCount, payloadBytes int
	idleSince                time.Time
	isRetired                bool
}

// New returns an empty pool.
func New[C Client](limits Limits) *Pool[C] {
	return &Pool[C]{limits: limits, entries: map[Key]*entry[C]{}, countByTenant: map[string]int{}}
}

// A Lease is one use of a client, which others may be using concurrently.
type Lease[C Client] struct {
	Client C
	// IsReused is set if the client was already open.
	IsReused bool

	pool         *Pool[C]
	entry        *entry[C]
	payloadBytes int
}

// AcquireClient returns the client of key, for a message of payloadBytes. At a limit, it closes the least recently used
// idle client, or waits for one. The caller must end the lease with ReleaseClient or DiscardClient.
func (p *Pool[C]) AcquireClient(ctx context.Context, key Key, opener Opener[C], payloadBytes int) (Lease[C], error) {
	for {
		lease, capacityFreed, err := p.tryLease(key, opener, payloadBytes)
		switch {
		case err != nil:
			return Lease[C]{}, err
		case capacityFreed != nil:
			select {
			case <-capacityFreed:
				continue
			case <-ctx.Done():
				return Lease[C]{}, ErrLimitReached
			}
		}
		if err := lease.waitUntilOpen(ctx); err != nil {
			lease.DiscardClient()
			return Lease[C]{}, err
		}
		if !lease.IsReused || !lease.Client.IsClosed() {
			return lease, nil
		}
		lease.DiscardClient()
	}
}

// tryLease returns a channel to wait on instead of a lease, if a limit is reached.
func (p *Pool[C]) tryLease(key Key, opener Opener[C], payloadBytes int) (_ Lease[C], capacityFreed <-chan struct{}, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed {
		return Lease[C]{}, nil, ErrClosed
	}
	e, exists := p.entries[key]
	if !exists {
		if !p.reserveCapacity(key.Tenant) {
			if p.capacityFreed == nil {
				p.capacityFreed = make(chan struct{})
			}
			return Lease[C]{}, p.capacityFreed, nil
		}
		e = p.addEntry(key, opener)
	}
	e.leaseCount++
	e.payloadBytes += payloadBytes
	e.sockets.readBudget.Store(int64(p.limits.MaxReadBytes + e.payloadBytes))
	return Lease[C]{IsReused: exists && e.isOpened(), pool: p, entry: e, payloadBytes: payloadBytes}, nil, nil
}

func (p *Pool[C]) reserveCapacity(tenant string) bool {
	isTenantAtLimit := p.countByTenant[tenant] >= p.limits.MaxClientsPerTenant
	if isTenantAtLimit || p.clientCount >= p.limits.MaxClients {
		var oldest *entry[C]
		for _, e := range p.entries {
			isEvictable := e.leaseCount == 0 && (!isTenantAtLimit || e.key.Tenant == tenant)
			if isEvictable && (oldest == nil || e.idleSince.Before(oldest.idleSince)) {
				oldest = e
			}
		}
		if oldest == nil {
			return false
		}
		p.retireEntry(oldest)
	}
	p.clientCount++
	p.countByTenant[tenant]++
	return true
}

func (p *Pool[C]) addEntry(key Key, opener Opener[C]) *entry[C] {
	ctx, cancel := context.WithCancel(context.Background())
	e := &entry[C]{key: key, sockets: newSocketSet(opener.Dialer, p.limits), cancel: cancel, opened: make(chan struct{})}
	p.entries[key] = e
	p.workers.Go(func() { p.runClient(ctx, e, opener) })
	return e
}

// runClient opens the client, and closes it once ctx is cancelled.
func (p *Pool[C]) runClient(ctx context.Context, e *entry[C], opener Opener[C]) {
	defer e.sockets.closeSockets()
	stopCloseOnCancel := context.AfterFunc(ctx, e.sockets.closeSockets)
	e.client, e.err = opener.OpenClient(ctx, e.sockets)
	stopCloseOnCancel()
	close(e.opened)
	if e.err != nil {
		return // every lease then discards the entry
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(p.retireIfIdle(e)):
		}
	}
	defer time.AfterFunc(closeTimeout, e.sockets.closeSockets).Stop()
	e.client.Close()
}

// retireIfIdle returns the delay before the next check.
func (p *Pool[C]) retireIfIdle(e *entry[C]) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.leaseCount == 0 && !e.isRetired {
		if remaining := p.limits.IdleTimeout - time.Since(e.idleSince); remaining > 0 {
			return remaining
		}
		p.retireEntry(e)
	}
	return p.limits.IdleTimeout
}

// retireEntry excludes e from new leases, and closes it if it has none. It is called again when the last one ends.
func (p *Pool[C]) retireEntry(e *entry[C]) {
	if !e.isRetired {
		e.isRetired = true
		delete(p.entries, e.key)
	}
	if e.leaseCount > 0 {
		return
	}
	e.cancel()
	p.clientCount--
	p.countByTenant[e.key.Tenant]--
	if p.countByTenant[e.key.Tenant] == 0 {
		delete(p.countByTenant, e.key.Tenant)
	}
}

// Close closes every client, and waits for the leases in progress to end.
func (p *Pool[C]) Close() {
	p.mu.Lock()
	p.isClosed = true
	for _, e := range p.entries {
		p.retireEntry(e)
	}
	p.notifyWaiters()
	p.mu.Unlock()
	p.workers.Wait()
}

func (p *Pool[C]) notifyWaiters() {
	if p.capacityFreed != nil {
		close(p.capacityFreed)
		p.capacityFreed = nil
	}
}

func (e *entry[C]) isOpened() bool {
	select {
	case <-e.opened:
		return true
	default:
		return false
	}
}

func (l *Lease[C]) waitUntilOpen(ctx context.Context) error {
	select {
	case <-l.entry.opened:
		l.Client = l.entry.client
		return l.entry.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ReleaseClient ends the lease.
func (l *Lease[C]) ReleaseClient() { l.endLease(false) }

// DiscardClient ends the lease, and closes the client once its other leases have ended.
func (l *Lease[C]) DiscardClient() { l.endLease(true) }

func (l *Lease[C]) endLease(shouldRetire bool) {
	p, e := l.pool, l.entry
	p.mu.Lock()
	defer p.mu.Unlock()
	e.leaseCount--
	e.payloadBytes -= l.payloadBytes
	if shouldRetire || e.isRetired {
		p.retireEntry(e)
	}
	if e.leaseCount == 0 {
		e.idleSince = time.Now()
		p.notifyWaiters()
	}
}
