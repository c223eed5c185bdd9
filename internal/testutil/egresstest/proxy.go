package egresstest

import (
	"context"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"
)

const proxyUser, proxyPassword = "proxy-user", "proxy-password"

// A Proxy is a forward proxy that requires a password, and tunnels to loopback addresses only.
type Proxy struct {
	URL *url.URL // includes the credentials

	mu      sync.Mutex
	targets []string
}

// NewProxy starts a proxy, which uses plaintext HTTP if options is nil.
func NewProxy(t testing.TB, options *TLSOptions) *Proxy {
	p := &Proxy{}
	server := NewServer(t, options, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.handleConnect(t.Context(), w, r)
	}))
	p.URL = &url.URL{Scheme: "http", User: url.UserPassword(proxyUser, proxyPassword), Host: server.Listener.Addr().String()}
	if options != nil {
		p.URL.Scheme = "https"
	}
	return p
}

// ListTargets returns the host and port of every request received, including rejected ones.
func (p *Proxy) ListTargets() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.targets)
}

func (p *Proxy) handleConnect(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.targets = append(p.targets, r.Host)
	p.mu.Unlock()

	target, err := netip.ParseAddrPort(r.Host)
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(proxyUser+":"+proxyPassword)):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method != http.MethodConnect || err != nil || !target.Addr().IsLoopback():
		w.WriteHeader(http.StatusForbidden)
	default:
		relayConnection(ctx, w, target)
	}
}

func relayConnection(ctx context.Context, w http.ResponseWriter, target netip.AddrPort) {
	targetConn, err := net.Dial("tcp", target.String())
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer targetConn.Close()
	defer context.AfterFunc(ctx, func() { targetConn.Close() })()
	clientConn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	defer clientConn.Close()

	// An error on either side closes the tunnel.
	_, _ = io.WriteString(clientConn, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, _ = io.Copy(targetConn, buffered.Reader)
		targetConn.Close()
	}()
	_, _ = io.Copy(clientConn, targetConn)
}
