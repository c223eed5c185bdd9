// Package clientaddr determines the IP address of an HTTP client, and carries it in the request's context.
package clientaddr

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

type contextKey struct{}

// GetAddress returns the client address of the request that ctx belongs to. It is invalid if there is none.
func GetAddress(ctx context.Context) netip.Addr {
	address, _ := ctx.Value(contextKey{}).(netip.Addr)
	return address
}

// AddPeerAddress is an http.Server.ConnContext that makes the peer the client of each request on conn.
func AddPeerAddress(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, contextKey{}, parseAddress(conn.RemoteAddr().String()))
}

// TrustedProxies are the networks whose X-Forwarded-For header is trusted.
type TrustedProxies []netip.Prefix

// WrapHandler returns a handler that replaces the address of a trusted proxy with the one that it forwarded.
func (p TrustedProxies) WrapHandler(handler http.Handler) http.Handler {
	if len(p) == 0 {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client := p.resolveClient(GetAddress(r.Context()), r.Header["X-Forwarded-For"])
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), contextKey{}, client)))
	})
}

// resolveClient returns the nearest hop that is not a trusted proxy. The client can forge every hop before that one.
func (p TrustedProxies) resolveClient(peer netip.Addr, forwardedFor []string) netip.Addr {
	client := peer
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		forwarded := parseAddress(strings.TrimSpace(hop))
		if !p.containsAddress(client) || !forwarded.IsValid() {
			break
		}
		client = forwarded
	}
	return client
}

func (p TrustedProxies) containsAddress(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// parseAddress accepts an address with or without a port, which some load balancers append.
// It removes an IPv6 zone, which can be any text.
func parseAddress(text string) netip.Addr {
	address, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
