// Package egress sends all requests to user-supplied addresses, and prevents server-side request forgery.
// No request reaches a non-public address unless the operator allowed its network: a URL is validated
// when it is submitted, and each resolved address again when it is dialled.
package egress

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/netip"
	"net/url"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	defaultURLLimit     = 2048
	defaultReadLimit    = 64 << 10
	defaultKeepLimit    = 4 << 10
	credentialCacheSize = 4096 // entries, each with an OAuth2 token or a TLS configuration
	hostCacheSize       = 16384
	sessionCacheSize    = 4096 // TLS sessions, each with the receiver's certificate chain
)

// Config holds the operator's settings. Its zero value allows only public addresses.
type Config struct {
	AllowedNetworks []netip.Prefix // networks in which destinations may be non-public and may use http://
	Proxy           *url.URL       // from ParseProxy; nil means none

	URLLimit     int // maximum URL length in bytes; 0 means 2,048
	ReadLimit    int // maximum bytes read from a response body; 0 means 64 KiB
	KeepLimit    int // maximum bytes returned in Response.Body; 0 means 4 KiB
	MaxIdleConns int // across all hosts and transports; 0 means a limit derived from file descriptors and memory

	// Tests set these to replace the system's resolver, dialer and root certificates. The address guard still applies.
	ResolveHost func(ctx context.Context, network, host string) ([]netip.Addr, error)
	DialContext func(ctx context.Context, network, address string) (net.Conn, error)
	RootCAs     *x509.CertPool
}

// A Client sends requests through the address guard. It is safe for concurrent use.
type Client struct {
	config          Config
	guard           addressGuard
	socketPool      *socketPool
	transports      *transportSet // shared by all targets without a custom TLS configuration
	credentialCache *lru.Cache[[sha256.Size]byte, credentials]
	hostCache       *lru.Cache[string, *hostState]
	sessionCache    tls.ClientSessionCache
	// parallelDialSlots is a semaphore for the sockets that a request dials in addition to its first.
	parallelDialSlots chan struct{}
}

// New returns a Client. The caller must close it after the last request.
func New(config Config) *Client {
	config.URLLimit = cmp.Or(config.URLLimit, defaultURLLimit)
	config.ReadLimit = cmp.Or(config.ReadLimit, defaultReadLimit)
	config.KeepLimit = min(cmp.Or(config.KeepLimit, defaultKeepLimit), config.ReadLimit)
	limits := ComputeSocketLimits(GetFileLimit())
	config.MaxIdleConns = cmp.Or(config.MaxIdleConns, limits.Idle)
	if config.ResolveHost == nil {
		config.ResolveHost = net.DefaultResolver.LookupNetIP
	}
	if config.DialContext == nil {
		config.DialContext = new(net.Dialer).DialContext
	}
	c := &Client{config: config, guard: newAddressGuard(config.AllowedNetworks), socketPool: newSocketPool(config.MaxIdleConns)}
	c.parallelDialSlots = make(chan struct{}, limits.ParallelDials)
	c.transports = c.newTransportSet(&tls.Config{RootCAs: config.RootCAs})
	c.credentialCache, _ = lru.New[[sha256.Size]byte, credentials](credentialCacheSize) // fails only for a size below 1
	c.hostCache, _ = lru.New[string, *hostState](hostCacheSize)
	c.sessionCache = tls.NewLRUClientSessionCache(sessionCacheSize)
	return c
}

// Close closes the idle connections now, and the others when their requests end.
func (c *Client) Close() {
	c.transports.negotiating.pooled.CloseIdleConnections() // also cancels dials that have no waiting request
	c.socketPool.closeIdleSockets()
}

// A FieldError identifies an invalid field of a destination. Message never contains a path, query or credential.
type FieldError struct {
	Field    string // such as "url" or "auth.tokenUrl"
	IsUnsafe bool   // set if the address guard rejected the value
	Message  string
}

func (e *FieldError) Error() string { return e.Message }
