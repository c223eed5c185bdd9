package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"
)

// StartProxy returns a URL that connects to databaseURL through a TCP proxy. The proxy calls forwardBytes for each direction of each connection.
func StartProxy(t testing.TB, databaseURL string, forwardBytes func(from, to net.Conn)) string {
	target, err := url.Parse(databaseURL)
	requireNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	serverAddress := target.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", serverAddress); err != nil {
				client.Close()
			} else {
				go forwardBytes(client, server)
				go forwardBytes(server, client)
			}
		}
	}()
	target.Host = listener.Addr().String()
	return target.String()
}

// A LatencyProxy simulates a remote database. It delays bytes without limiting throughput, so pipelining works as on a network.
type LatencyProxy struct {
	roundTripTime atomic.Int64
}

// SetLatency sets the time that is added to each round trip, also on open connections.
func (p *LatencyProxy) SetLatency(roundTripTime time.Duration) {
	p.roundTripTime.Store(int64(roundTripTime))
}

// StartListener returns a URL that connects to databaseURL through p.
func (p *LatencyProxy) StartListener(t testing.TB, databaseURL string) string {
	return StartProxy(t, databaseURL, p.forwardWithDelay)
}

func (p *LatencyProxy) forwardWithDelay(from, to net.Conn) {
	type chunk struct {
		data  []byte
		dueAt time.Time
	}
	chunks := make(chan chunk, 256)
	defer close(chunks)
	go func() {
		defer to.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.dueAt))
			_, _ = to.Write(c.data) // the read in the other direction detects a failure
		}
	}()
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		chunks <- chunk{bytes.Clone(buffer[:size]), time.Now().Add(time.Duration(p.roundTripTime.Load()) / 2)}
	}
}
