package clientpool

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/tidings/tidings/internal/platform/broker"
)

var (
	errTooManySockets    = errors.New("the client has reached MaxSocketsPerClient")
	errReadLimitExceeded = errors.New("the broker sent more than MaxReadBytes")
)

// A socketSet is the broker.Dialer of one client. It enforces the limits below the client library,
// and can close the sockets of a library that is blocked.
type socketSet struct {
	broker.Dialer
	maxSocketCount int
	readBudget     atomic.Int64

	mu        sync.Mutex
	sockets   map[*socket]struct{}
	dialCount int // in progress
	isClosed  bool
}

func newSocketSet(dialer broker.Dialer, limits Limits) *socketSet {
	s := &socketSet{Dialer: dialer, maxSocketCount: limits.MaxSocketsPerClient, sockets: map[*socket]struct{}{}}
	s.readBudget.Store(int64(limits.MaxReadBytes))
	return s
}

func (s *socketSet) DialTCP(ctx context.Context, address string) (net.Conn, error) {
	if err := s.beginDial(); err != nil {
		return nil, err
	}
	conn, err := s.Dialer.DialTCP(ctx, address)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialCount--
	if err != nil {
		return nil, err
	}
	if s.isClosed {
		conn.Close()
		return nil, net.ErrClosed
	}
	tracked := &socket{Conn: conn, set: s}
	s.sockets[tracked] = struct{}{}
	return tracked, nil
}

func (s *socketSet) beginDial() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isClosed:
		return net.ErrClosed
	case len(s.sockets)+s.dialCount >= s.maxSocketCount:
		return errTooManySockets
	}
	s.dialCount++
	return nil
}

func (s *socketSet) closeSockets() {
	s.mu.Lock()
	s.isClosed = true
	sockets := s.sockets
	s.sockets = nil
	s.mu.Unlock()
	for tracked := range sockets {
		tracked.Conn.Close()
	}
}

type socket struct {
	net.Conn
	set *socketSet
}

func (s *socket) Read(buffer []byte) (int, error) {
	byteCount, err := s.Conn.Read(buffer)
	if s.set.readBudget.Add(-int64(byteCount)) < 0 {
		s.Close()
		return 0, errReadLimitExceeded
	}
	return byteCount, err
}

func (s *socket) Close() error {
	s.set.mu.Lock()
	delete(s.set.sockets, s)
	s.set.mu.Unlock()
	return s.Conn.Close()
}
