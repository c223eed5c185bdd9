package egress

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

const (
	maxResponseHeaderBytes = 64 << 10
	maxIdleTimeout         = 90 * time.Second
	pingInterval           = 15 * time.Second
	pingTimeout            = 5 * time.Second
)

// A transportSet holds the transports of one TLS identity: a client certificate and the trusted roots.
// It shares neither connections nor TLS sessions with another set.
type transportSet struct {
	negotiating, http1Only transportPair
}

type transportPair struct {
	pooled    *http.Transport
	singleUse *http.Transport // dials a new connection for each request
}

func (c *Client) newTransportSet(tlsConfig *tls.Config) *transportSet {
	sessionScope := rand.Text()
	newPair := func(protocols ...string) transportPair {
		settings := &tlsSettings{config: tlsConfig.Clone(), sessionScope: sessionScope}
		settings.config.NextProtos = protocols
		// IIS and Azure API Management request the client certificate by renegotiation, after they have read the path.
		settings.config.Renegotiation = tls.RenegotiateFreelyAsClient
		pair := transportPair{pooled: c.newTransport(settings), singleUse: c.newTransport(settings)}
		pair.singleUse.DisableKeepAlives = true
		return pair
	}
	return &transportSet{negotiating: newPair("h2", "http/1.1"), http1Only: newPair("http/1.1")}
}

func (s *transportSet) selectTransport(host *hostState, requiresNewConnection bool) *http.Transport {
	pair := s.negotiating
	if host.requiresHTTP1.Load() {
		pair = s.http1Only
	}
	if requiresNewConnection {
		return pair.singleUse
	}
	return pair.pooled
}

// newTransport returns a transport that pools connections by scheme, so a connection
// whose address was validated for https is never reused for a plaintext request.
func (c *Client) newTransport(settings *tlsSettings) *http.Transport {
	return &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.dialHost(ctx, address, nil)
		},
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.dialHost(ctx, address, settings)
		},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingTimeout, WriteByteTimeout: pingInterval},
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
		MaxIdleConns:           c.config.MaxIdleConns, // also bounds the entries that closed HTTP/2 connections leave in the transport
		MaxIdleConnsPerHost:    c.config.MaxIdleConns, // thousands of destinations may share a host
		IdleConnTimeout:        maxIdleTimeout,
	}
}
