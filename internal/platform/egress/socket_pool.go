package egress

import (
	"crypto/tls"
	"net"
	"sync"
	"time"
)

// A socketPool limits the total idle connections of all transports. The limit of net/http
// applies to one transport only, and does not close HTTP/2 connections.
type socketPool struct {
	mu           sync.Mutex
	maxIdleCount int
	idleCount    int
	// idleHead is the sentinel of a circular list, least recently used first. The list is intrusive, so that a request allocates no element.
	idleHead socket
}

// A socket is a reference-counted connection.
type socket struct {
	net.Conn
	pool    *socketPool
	isHTTP2 bool

	// Guarded by pool.mu.
	referenceCount int
	previous, next *socket // nil unless the socket is idle
	isClosed       bool
	idleDeadline   time.Time   // zero if only the transport's idle timeout applies
	idleTimer      *time.Timer // nil until the first idleDeadline
}

func newSocketPool(maxIdleCount int) *socketPool {
	p := &socketPool{maxIdleCount: maxIdleCount}
	p.idleHead.previous, p.idleHead.next = &p.idleHead, &p.idleHead
	return p
}

// newSocket wraps conn, with a reference count of 1.
func (p *socketPool) newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, pool: p, referenceCount: 1}
}

func (p *socketPool) closeIdleSockets() {
	p.mu.Lock()
	p.maxIdleCount = 0
	p.unlockAndEvictExcess()
}

func (p *socketPool) unlockAndEvictExcess() {
	var evicted []*socket
	for p.idleCount > p.maxIdleCount {
		oldest := p.idleHead.next
		oldest.markClosed()
		evicted = append(evicted, oldest)
	}
	p.mu.Unlock()
	for _, s := range evicted {
		s.Close() // the transport detects the close and removes the connection from its pool
	}
}

// unwrapSocket returns the socket underlying a connection from dialHost.
func unwrapSocket(conn net.Conn) *socket {
	if tlsConn, ok := conn.(*tls.Conn); ok {
		conn = tlsConn.NetConn()
	}
	return conn.(*socket)
}

// acquireReference reports whether the socket is open. If not, nothing can be written to it.
func (s *socket) acquireReference() bool {
	s.pool.mu.Lock()
	s.referenceCount++
	s.removeFromIdleList()
	isClosed := s.isClosed
	s.pool.mu.Unlock()
	if isClosed {
		s.Conn.Close() // the goroutine that called markClosed may not have closed it yet
	}
	return !isClosed
}

// releaseReference schedules the socket to close if it stays idle for timeout. The transport enforces maxIdleTimeout.
func (s *socket) releaseReference(timeout time.Duration) {
	s.pool.mu.Lock()
	s.referenceCount--
	if s.referenceCount == 0 && !s.isClosed {
		s.appendToIdleList()
		if timeout < maxIdleTimeout {
			s.startIdleTimer(timeout)
		}
	}
	s.pool.unlockAndEvictExcess()
}

func (s *socket) startIdleTimer(timeout time.Duration) {
	s.idleDeadline = time.Now().Add(timeout)
	if s.idleTimer == nil {
		s.idleTimer = time.AfterFunc(timeout, s.closeIfExpired)
	} else {
		s.idleTimer.Reset(timeout)
	}
}

// closeIfExpired checks idleDeadline, because the socket may have been acquired since the timer fired.
func (s *socket) closeIfExpired() {
	s.pool.mu.Lock()
	isExpired := !s.idleDeadline.IsZero() && !time.Now().Before(s.idleDeadline)
	if isExpired {
		s.markClosed()
	}
	s.pool.mu.Unlock()
	if isExpired {
		s.Conn.Close()
	}
}

func (s *socket) Close() error {
	s.pool.mu.Lock()
	s.markClosed()
	s.pool.mu.Unlock()
	return s.Conn.Close()
}

func (s *socket) markClosed() {
	s.isClosed = true
	s.removeFromIdleList()
}

func (s *socket) appendToIdleList() {
	head := &s.pool.idleHead
	s.previous, s.next = head.previous, head
	s.previous.next, head.previous = s, s
	s.pool.idleCount++
}

func (s *socket) removeFromIdleList() {
	if s.next != nil {
		s.previous.next, s.next.previous = s.next, s.previous
		s.previous, s.next = nil, nil
		s.pool.idleCount--
	}
	if !s.idleDeadline.IsZero() {
		s.idleTimer.Stop()
		s.idleDeadline = time.Time{}
	}
}
