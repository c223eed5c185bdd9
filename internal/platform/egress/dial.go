package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/tidings/tidings"
)

const (
	maxDialAddresses = 4                      // per host and dial
	fallbackDelay    = 300 * time.Millisecond // before the next address is dialled in parallel (Happy Eyeballs)
)

var errBlocked = &failureError{tidings.FailureBlocked,
	"the host's address is not public, or the URL is http:// outside the allowed networks: " + allowHint}

// dialHost connects to address, with TLS unless settings is nil. It dials the IP addresses
// that the address guard validated, which prevents DNS rebinding.
func (c *Client) dialHost(ctx context.Context, address string, settings *tlsSettings) (net.Conn, error) {
	// net/http passes the request's context values to the dial, but not its deadline.
	ctx, cancel := context.WithDeadline(ctx, ctx.Value(exchangeKey{}).(*exchange).deadline)
	defer cancel()
	if settings == nil {
		return c.openConnection(ctx, address, nil)
	}

	session := &sessionSlot{cache: c.sessionCache, key: settings.sessionScope + address}
	tlsConfig := settings.config.Clone()
	tlsConfig.ClientSessionCache = session
	conn, err := c.openConnection(ctx, address, tlsConfig)
	if err != nil && session.wasOffered && ctx.Err() == nil {
		// Some servers abort a handshake that offers a session, instead of declining the session.
		tlsConfig.ClientSessionCache = nil
		return c.openConnection(ctx, address, tlsConfig)
	}
	return conn, err
}

func (c *Client) openConnection(ctx context.Context, address string, tlsConfig *tls.Config) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := c.resolveAllowedAddresses(ctx, host, tlsConfig != nil)
	if err != nil {
		return nil, err
	}
	conn, err := c.dialParallel(ctx, addrs, port)
	if err != nil {
		return nil, err
	}
	pooledSocket := c.socketPool.newSocket(conn)
	defer pooledSocket.releaseReference(maxIdleTimeout)
	if tlsConfig == nil {
		return pooledSocket, nil
	}
	tlsConn, err := performHandshake(ctx, pooledSocket, host, tlsConfig)
	if err != nil {
		return nil, err
	}
	pooledSocket.isHTTP2 = tlsConn.ConnectionState().NegotiatedProtocol == "h2"
	return tlsConn, nil
}

// resolveAllowedAddresses returns the addresses of host that the address guard allows, or an error if there are none.
func (c *Client) resolveAllowedAddresses(ctx context.Context, host string, usesTLS bool) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(host)
	addrs := []netip.Addr{literal}
	if err != nil {
		addrs, err = c.config.ResolveHost(ctx, "ip", host)
		if err != nil || len(addrs) == 0 {
			return nil, classifyDNSError(err)
		}
	}
	var allowed []netip.Addr
	for _, addr := range addrs {
		if c.guard.isAddressAllowed(addr, usesTLS) {
			allowed = append(allowed, addr.Unmap())
		}
	}
	if len(allowed) == 0 {
		return nil, errBlocked
	}
	// An address of the other IP family is second, in case the first family is unreachable.
	if i := slices.IndexFunc(allowed, func(a netip.Addr) bool { return a.Is4() != allowed[0].Is4() }); i > 1 {
		allowed[1], allowed[i] = allowed[i], allowed[1]
	}
	return allowed[:min(len(allowed), maxDialAddresses)], nil
}

// dialParallel dials the next address after each failure or fallbackDelay, and returns the first established connection.
func (c *Client) dialParallel(ctx context.Context, addrs []netip.Addr, port string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type dialResult struct {
		conn net.Conn
		err  error
	}
	results, done := make(chan dialResult), make(chan struct{})
	defer close(done)
	dialAndReport := func(ctx context.Context, addr netip.Addr) {
		conn, err := c.dialAddress(ctx, net.JoinHostPort(addr.String(), port))
		select {
		case results <- dialResult{conn, err}:
		case <-done:
			if err == nil {
				conn.Close()
			}
		}
	}

	var firstErr error
	var cancelLatestDial context.CancelFunc
	for startedCount, failedCount := 0, 0; failedCount < len(addrs); {
		var fallbackTimer <-chan time.Time
		if startedCount < len(addrs) {
			dialCtx, cancelDial := context.WithCancel(ctx)
			defer cancelDial()
			cancelLatestDial = cancelDial
			go dialAndReport(dialCtx, addrs[startedCount])
			startedCount++
		}
		if startedCount < len(addrs) {
			fallbackTimer = time.After(fallbackDelay)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.conn, nil
			}
			if firstErr == nil || errors.Is(firstErr, context.Canceled) {
				firstErr = r.err
			}
			failedCount++
		case <-fallbackTimer:
			select {
			case c.parallelDialSlots <- struct{}{}:
				defer func() { <-c.parallelDialSlots }()
			default:
				cancelLatestDial() // the next address gets its file descriptor
			}
		}
	}
	return nil, firstErr
}

func (c *Client) dialAddress(ctx context.Context, address string) (net.Conn, error) {
	if c.config.Proxy != nil {
		return c.dialThroughProxy(ctx, address)
	}
	return c.config.DialContext(ctx, "tcp", address)
}

// performHandshake closes conn if the TLS handshake fails.
func performHandshake(ctx context.Context, conn net.Conn, host string, tlsConfig *tls.Config) (*tls.Conn, error) {
	tlsConfig = tlsConfig.Clone()
	tlsConfig.ServerName = host
	tlsConn := tls.Client(conn, tlsConfig)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, classifyHandshakeError(err)
	}
	return tlsConn, nil
}
