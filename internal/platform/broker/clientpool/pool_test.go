package clientpool

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings/internal/platform/broker"
	"github.com/tidings/tidings/internal/testutil"
)

var testLimits = Limits{MaxClients: 3, MaxClientsPerTenant: 2, MaxSocketsPerClient: 2, MaxReadBytes: 100, IdleTimeout: time.Minute}

// A floodingDialer returns in-memory connections whose peer writes until they are closed.
type floodingDialer struct{ broker.DirectDialer }

func (floodingDialer) DialTCP(context.Context, string) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		for err := error(nil); err == nil; {
			_, err = server.Write([]byte{0})
		}
	}()
	return client, nil
}

type stubClient struct {
	dialer   broker.Dialer
	isClosed atomic.Bool
}

func (c *stubClient) IsClosed() bool { return c.isClosed.Load() }
func (c *stubClient) Close()         { c.isClosed.Store(true) }

var stubOpener = Opener[*stubClient]{Dialer: floodingDialer{}, OpenClient: func(_ context.Context, dialer broker.Dialer) (*stubClient, error) {
	return &stubClient{dialer: dialer}, nil
}}

type stubPool struct {
	*Pool[*stubClient]
	t *testing.T
}

// runWithPool fails if a goroutine remains after the pool is closed.
func runWithPool(t *testing.T, test func(*testing.T, stubPool)) {
	synctest.Test(t, func(t *testing.T) {
		pool := New[*stubClient](testLimits)
		test(t, stubPool{pool, t})
		pool.Close()
	})
}

func (p stubPool) tryAcquire(tenant string, address byte) (Lease[*stubClient], error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Second)
	defer cancel()
	return p.AcquireClient(ctx, Key{Tenant: tenant, ConfigDigest: [32]byte{address}}, stubOpener, 10)
}

func (p stubPool) acquireLease(tenant string, address byte) *Lease[*stubClient] {
	p.t.Helper()
	return new(testutil.RequireValue(p.tryAcquire(tenant, address))(p.t))
}

func (p stubPool) assertClosed(label string, lease *Lease[*stubClient], expected bool) {
	p.t.Helper()
	synctest.Wait()
	testutil.AssertEqual(p.t, label+" is closed", lease.Client.IsClosed(), expected)
}

func TestAcquireClient_SameAddress_SharesClientOnlyWithinTenant(t *testing.T) {
	runWithPool(t, func(t *testing.T, p stubPool) {
		first, second, other := p.acquireLease("a", 1), p.acquireLease("a", 1), p.acquireLease("b", 1)
		testutil.AssertEqual(t, "shared within a tenant", first.Client == second.Client, true)
		testutil.AssertEqual(t, "shared between tenants", first.Client == other.Client, false)
		first.DiscardClient()
		p.assertClosed("a discarded client that is in use", first, false)
		replacement := p.acquireLease("a", 1)
		testutil.AssertEqual(t, "discarded client is reused", replacement.Client == first.Client, false)
		second.ReleaseClient()
		p.assertClosed("a discarded client", first, true)
		replacement.ReleaseClient()
		other.ReleaseClient()
		p.Close()
		p.assertClosed("a client after Close", other, true)
		_, err := p.tryAcquire("a", 1)
		testutil.AssertEqual(t, "error after Close", err, ErrClosed)
	})
}

func TestAcquireClient_AtLimit_EvictsIdleClientOrWaits(t *testing.T) {
	runWithPool(t, func(t *testing.T, p stubPool) {
		first, second, other := p.acquireLease("a", 1), p.acquireLease("a", 2), p.acquireLease("b", 1)
		_, err := p.tryAcquire("c", 1)
		testutil.AssertEqual(t, "error at MaxClients", err, ErrLimitReached)
		other.ReleaseClient()
		_, err = p.tryAcquire("a", 3)
		testutil.AssertEqual(t, "error at MaxClientsPerTenant", err, ErrLimitReached)
		time.AfterFunc(time.Millisecond, first.ReleaseClient)
		p.acquireLease("a", 3).ReleaseClient()
		p.assertClosed("the tenant's idle client", first, true)
		p.assertClosed("another tenant's idle client", other, false)
		second.ReleaseClient()
	})
}

func TestAcquireClient_IdleOrBrokenClient_IsReplaced(t *testing.T) {
	runWithPool(t, func(t *testing.T, p stubPool) {
		broken := p.acquireLease("a", 1)
		broken.ReleaseClient()
		broken.Client.Close()
		lease := p.acquireLease("a", 1)
		time.Sleep(2 * testLimits.IdleTimeout)
		lease.ReleaseClient()
		time.Sleep(testLimits.IdleTimeout - time.Second)
		p.assertClosed("a client before IdleTimeout", lease, false)
		time.Sleep(time.Second)
		p.assertClosed("a client after IdleTimeout", lease, true)
		testutil.AssertEqual(t, "remaining state", len(p.entries)+len(p.countByTenant)+p.clientCount, 0)
	})
}

func TestDialTCP_BrokerExceedsLimits_Fails(t *testing.T) {
	runWithPool(t, func(t *testing.T, p stubPool) {
		lease := p.acquireLease("a", 1)
		defer lease.ReleaseClient()
		dialer := lease.Client.dialer
		conn := testutil.RequireValue(dialer.DialTCP(t.Context(), ""))(t)
		testutil.RequireValue(dialer.DialTCP(t.Context(), ""))(t) // its peer ends only if the pool closes it
		_, err := dialer.DialTCP(t.Context(), "")
		testutil.AssertEqual(t, "error of the third dial", err, errTooManySockets)
		byteCount, err := io.Copy(io.Discard, io.LimitReader(conn, 1000))
		testutil.AssertEqual(t, "bytes read", int(byteCount), testLimits.MaxReadBytes+10)
		testutil.AssertEqual(t, "read error", errors.Is(err, errReadLimitExceeded), true)
	})
}
