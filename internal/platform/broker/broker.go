// Package broker holds what the clients of all message brokers share. Its subpackages connect to one broker each,
// for both destinations and sources.
package broker

import (
	"context"
	"crypto/tls"
	"net"
)

// ClientName identifies this program to a broker.
const ClientName = "tidings"

// A Dialer opens the connections of one client. The two steps are separate, because a NATS server sends a line before the TLS handshake.
type Dialer interface {
	DialTCP(ctx context.Context, address string) (net.Conn, error)
	// StartTLS performs the handshake on conn, and closes conn if that fails. A plaintext dialer returns conn.
	StartTLS(ctx context.Context, conn net.Conn, address string) (net.Conn, error)
}

// DialAddress performs both steps of dialer.
func DialAddress(ctx context.Context, dialer Dialer, address string) (net.Conn, error) {
	conn, err := dialer.DialTCP(ctx, address)
	if err != nil {
		return nil, err
	}
	return dialer.StartTLS(ctx, conn, address)
}

// A DirectDialer has no address guard, so it is only for addresses that the operator configured.
type DirectDialer struct {
	TLS *tls.Config // nil for plaintext
}

// DialTCP implements Dialer.
func (DirectDialer) DialTCP(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// StartTLS implements Dialer.
func (d DirectDialer) StartTLS(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	if d.TLS == nil {
		return conn, nil
	}
	config := d.TLS.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // validated by DialTCP
	}
	tlsConn := tls.Client(conn, config)
	if err := tlsConn.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return tlsConn, nil
}
