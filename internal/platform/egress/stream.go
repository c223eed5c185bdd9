package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/tidings/tidings"
)

// A StreamDialer opens connections for protocols other than HTTP. It applies the address guard to every dial,
// including that of an address which a server advertised.
type StreamDialer struct {
	client    *Client
	tlsConfig *tls.Config // nil for plaintext
}

// NewStreamDialer returns a dialer that uses the TLS fields of auth, which may be nil. Its errors are *FieldError.
func (c *Client) NewStreamDialer(usesTLS bool, auth *tidings.Auth) (*StreamDialer, error) {
	if auth == nil {
		auth = &tidings.Auth{}
	}
	if err := checkAuth(auth); err != nil {
		return nil, err
	}
	if !usesTLS {
		if hasTLSSettings(auth) {
			return nil, &FieldError{Field: "auth", Message: "a certificate or CA has no effect without TLS: use the URL scheme that has TLS, or remove it"}
		}
		return &StreamDialer{client: c}, nil
	}
	tlsConfig, err := newTLSConfig(auth, c.config.RootCAs)
	if err != nil {
		return nil, err
	}
	return &StreamDialer{client: c, tlsConfig: tlsConfig}, nil
}

// DialTCP connects to address. The caller must pass the connection to StartTLS before it writes to it.
func (d *StreamDialer) DialTCP(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := d.client.resolveAllowedAddresses(ctx, host, d.tlsConfig != nil)
	if errors.Is(err, errBlocked) {
		return nil, &failureError{tidings.FailureBlocked,
			"the server's address, or one that it advertises, is not public, or is outside the allowed networks and has no TLS: " + allowHint}
	}
	if err != nil {
		return nil, err
	}
	return d.client.dialParallel(ctx, addrs, port)
}

// StartTLS performs the TLS handshake on conn, and closes conn if that fails. A plaintext dialer returns conn.
func (d *StreamDialer) StartTLS(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	if d.tlsConfig == nil {
		return conn, nil
	}
	host, _, _ := net.SplitHostPort(address) // validated by DialTCP
	tlsConn, err := performHandshake(ctx, conn, host, d.tlsConfig)
	if err != nil {
		return nil, err
	}
	return tlsConn, nil
}

// GetURLLimit returns the maximum length of a URL, in bytes.
func (c *Client) GetURLLimit() int { return c.config.URLLimit }

// CheckStreamHost returns host in ASCII, or a *FieldError if it can be rejected without a DNS lookup.
// tlsScheme is the URL scheme that an error recommends instead of plaintext.
func (c *Client) CheckStreamHost(host string, usesTLS bool, tlsScheme string) (string, error) {
	if strings.Contains(host, ":") {
		return "", newUnsafeURLError("a URL cannot contain an IPv6 address: use a hostname, and if it is not public " + allowHint)
	}
	checkedHost, fieldError := c.guard.checkHost(host, usesTLS)
	switch {
	case fieldError == nil:
		return checkedHost, nil
	case fieldError.Message == httpsHint:
		return "", newUnsafeURLError("use the scheme " + tlsScheme + "://: plaintext works only inside a network that the operator allows with --allow-network")
	default:
		return "", fieldError
	}
}

// ClassifyStreamError describes an error that occurred while a connection from a StreamDialer was opened or used.
// ctx must have a deadline. The message contains no received bytes.
func ClassifyStreamError(ctx context.Context, err error) (_ tidings.Failure, message string) {
	failure := classifyRequestError(ctx, err)
	return failure.kind, failure.message
}
