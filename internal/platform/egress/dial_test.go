package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestSendRequest_HostResolvesToNonPublicAddress_DoesNotDial(t *testing.T) {
	oauth2Auth := &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: "https://token.example/CANARY", ClientID: "id", ClientSecret: canary}
	for _, address := range []string{"127.0.0.1", "100.64.0.1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "fe80::1%eth0", "168.63.129.16"} {
		for _, proxy := range []*url.URL{nil, {Scheme: "http", Host: "proxy.example"}} {
			var dialer stubDialer
			c := newClient(t, Config{ResolveHost: newStubResolver(address), DialContext: dialer.dialContext, Proxy: proxy})
			assertFailure(t, sendEmptyObject(t, newTarget(t, c, "https://hook.example/CANARY", nil)), tidings.FailureBlocked)
			assertFailure(t, sendEmptyObject(t, newTarget(t, c, "https://hook.example/CANARY", oauth2Auth)), tidings.FailureBlocked)
			if actual := dialer.listDialedAddresses(); actual != nil {
				t.Errorf("%s: dialled %v, expected no dial", address, actual)
			}
		}
	}
}

// startStubPublicReceiver starts a loopback server, and returns a Config in which it appears as hook.example at publicAddress.
func startStubPublicReceiver(t *testing.T, usesHTTP2 bool) (Config, *stubDialer) {
	ca := egresstest.NewCA(t)
	dialer := &stubDialer{server: egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), EnablesHTTP2: usesHTTP2}, okHandler)}
	return Config{ResolveHost: newStubResolver(publicAddress), DialContext: dialer.dialContext, RootCAs: ca.NewCertPool()}, dialer
}

func TestSendRequest_DNSResultChanges_ChecksEveryDial(t *testing.T) {
	config, dialer := startStubPublicReceiver(t, false)
	var resolvedAddresses []string
	config.ResolveHost = func(ctx context.Context, network, host string) ([]netip.Addr, error) {
		if resolvedAddresses == nil {
			return nil, &net.DNSError{IsTimeout: true}
		}
		return newStubResolver(resolvedAddresses...)(ctx, network, host)
	}
	target := newTarget(t, newClient(t, config), "https://hook.example", nil)

	assertFailure(t, sendEmptyObject(t, target), tidings.FailureDNS)
	resolvedAddresses = []string{"10.0.0.1", publicAddress}
	assertStatus(t, target.SendRequest(t.Context(), Request{Header: http.Header{"Connection": {"close"}}, Timeout: longTimeout}), http.StatusOK)
	resolvedAddresses = []string{"10.0.0.1"}
	assertFailure(t, sendEmptyObject(t, target), tidings.FailureBlocked)

	if actual := dialer.listDialedAddresses(); !slices.Equal(actual, []string{publicAddress + ":443"}) {
		t.Errorf("dialled %v, expected only the public address", actual)
	}
}

func TestSendRequest_PlainHTTP_DoesNotReuseTLSConnection(t *testing.T) {
	for _, usesHTTP2 := range []bool{false, true} {
		config, dialer := startStubPublicReceiver(t, usesHTTP2)
		config.AllowedNetworks = parsePrefixes("10.0.0.0/8")
		c := newClient(t, config)
		assertStatus(t, sendEmptyObject(t, newTarget(t, c, "https://hook.example:8443", nil)), http.StatusOK)
		assertFailure(t, sendEmptyObject(t, newTarget(t, c, "http://hook.example:8443", nil)), tidings.FailureBlocked)
		if actual := dialer.listDialedAddresses(); len(actual) != 1 {
			t.Errorf("dialled %v, expected one address", actual)
		}
	}
}

func TestSendRequest_UnreachableAddress_FallsBackToNext(t *testing.T) {
	config, dialer := startStubPublicReceiver(t, false)
	config.ResolveHost = newStubResolver("2606:4700::1", "2606:4700::2", "2606:4700::3", "2606:4700::4", "93.184.215.1", publicAddress)
	dialCancelled := make(chan struct{})
	config.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		switch address {
		case "[2606:4700::1]:443":
			<-ctx.Done()
			close(dialCancelled)
		case "93.184.215.1:443":
			return dialer.dialContext(ctx, network, address)
		}
		return nil, errors.New("unreachable")
	}
	assertStatus(t, sendEmptyObject(t, newTarget(t, newClient(t, config), "https://hook.example", nil)), http.StatusOK)
	<-dialCancelled
}

func TestSendRequest_TimeoutDuringDial_ClosesSocket(t *testing.T) {
	for name, proxy := range map[string]*url.URL{"handshake": nil, "proxy": {Scheme: "http", Host: "proxy.example"}} {
		t.Run(name, func(t *testing.T) {
			clientConn, serverConn := net.Pipe()
			dial := func(context.Context, string, string) (net.Conn, error) { return clientConn, nil }
			c := newClient(t, Config{ResolveHost: newStubResolver(publicAddress), DialContext: dial, Proxy: proxy})
			assertFailure(t, newTarget(t, c, "https://hook.example", nil).SendRequest(t.Context(), Request{Timeout: shortTimeout}), tidings.FailureTimeout)
			testutil.WaitUntil(t, "the socket is closed", func() bool { return serverConn.SetDeadline(time.Time{}) != nil })
		})
	}
}

func TestSendRequest_ConnectionError_ReportsFailureKind(t *testing.T) {
	ca := egresstest.NewCA(t)
	startTLSServer := func(serverTLS egresstest.TLSOptions) *egresstest.Server {
		return egresstest.NewServer(t, &serverTLS, okHandler)
	}
	closedServer := startServer(t, okHandler)
	for name, test := range map[string]struct {
		server   *egresstest.Server
		expected tidings.Failure
	}{
		"expired":        {startTLSServer(egresstest.TLSOptions{Certificate: ca.IssueExpiredCertificate("hook.example")}), tidings.FailureCertificateExpired},
		"not yet valid":  {startTLSServer(egresstest.TLSOptions{Certificate: ca.IssueFutureCertificate("hook.example")}), tidings.FailureCertificateNotYetValid},
		"wrong hostname": {startTLSServer(egresstest.TLSOptions{Certificate: ca.IssueCertificate("other.example")}), tidings.FailureCertificate},
		"untrusted CA":   {startTLSServer(egresstest.TLSOptions{Certificate: egresstest.NewCA(t).IssueCertificate("hook.example")}), tidings.FailureCertificate},
		"no TLS":         {startServer(t, okHandler), tidings.FailureTLS},
		"closed port":    {closedServer, tidings.FailureRefused},
	} {
		t.Run(name, func(t *testing.T) {
			closedServer.Close()
			dialer := stubDialer{server: test.server}
			c := newClient(t, Config{ResolveHost: newStubResolver(publicAddress), DialContext: dialer.dialContext, RootCAs: ca.NewCertPool()})
			assertFailure(t, sendEmptyObject(t, newTarget(t, c, "https://hook.example/CANARY", nil)), test.expected)
		})
	}
}

func TestSendRequest_WithProxy_TunnelsToValidatedAddress(t *testing.T) {
	ca := egresstest.NewCA(t)
	serverTLS := &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example")}
	for _, proxyTLS := range []*egresstest.TLSOptions{nil, serverTLS} {
		for _, receiverTLS := range []*egresstest.TLSOptions{nil, serverTLS, {Certificate: serverTLS.Certificate, EnablesHTTP2: true}} {
			proxy, tokenServer := egresstest.NewProxy(t, proxyTLS), egresstest.NewTokenServer(t, receiverTLS)
			receiver := egresstest.NewServer(t, receiverTLS, tokenServer.RequireToken(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if !strings.HasPrefix(r.Host, "hook.example:") || r.Header.Get("Proxy-Authorization") != "" {
					t.Errorf("Host=%s Header=%v, expected hook.example and no Proxy-Authorization", r.Host, r.Header)
				}
			})))
			c := newClient(t, Config{AllowedNetworks: loopbackNetworks, Proxy: proxy.URL, RootCAs: ca.NewCertPool()})
			target := newTarget(t, c, strings.Replace(receiver.URL, "127.0.0.1", "hook.example", 1), tokenServer.NewAuth())
			assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
			assertStatus(t, sendEmptyObject(t, target), http.StatusOK)

			expected := []string{tokenServer.Listener.Addr().String(), receiver.Listener.Addr().String()}
			if actual := proxy.ListTargets(); !slices.Equal(actual, expected) {
				t.Errorf("proxy targets=%v, expected %v", actual, expected)
			}
		}
	}
}

func TestSendRequest_ProxyFails_DoesNotDialDirectly(t *testing.T) {
	receiver := startServer(t, okHandler)
	wrongPassword := *egresstest.NewProxy(t, nil).URL
	wrongPassword.User = url.UserPassword("user", canary)
	notHTTP := url.URL{Scheme: "http", Host: startRawServer(t, "CANARY\r\n").Listener.Addr().String()}
	untrusted := *egresstest.NewProxy(t, &egresstest.TLSOptions{Certificate: egresstest.NewCA(t).IssueCertificate("proxy")}).URL
	for _, proxy := range []url.URL{wrongPassword, notHTTP, untrusted} {
		c := newClient(t, Config{AllowedNetworks: loopbackNetworks, Proxy: &proxy})
		assertFailure(t, sendEmptyObject(t, newTarget(t, c, receiver.URL, nil)), tidings.FailureProxy)
	}
	if receiver.CountAcceptedConnections() != 0 {
		t.Error("the receiver accepted a connection, expected none")
	}
}

func TestSendRequest_ProxyEnvironmentVariables_AreIgnored(t *testing.T) {
	proxy, tokenServer := egresstest.NewProxy(t, nil), egresstest.NewTokenServer(t, nil)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		t.Setenv(name, proxy.URL.String())
	}
	ca := egresstest.NewCA(t)
	receiver := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example")}, tokenServer.RequireToken(okHandler))
	// A hostname is required, because net/http never uses a proxy for a loopback address.
	replaceIPWithHostname := strings.NewReplacer("127.0.0.1", "hook.example").Replace
	auth := tokenServer.NewAuth()
	auth.TokenURL, auth.CA = replaceIPWithHostname(auth.TokenURL), ca.PEM
	assertStatus(t, sendEmptyObject(t, newLoopbackTarget(t, replaceIPWithHostname(receiver.URL), auth)), http.StatusOK)
	if actual := proxy.ListTargets(); actual != nil {
		t.Errorf("proxy targets=%v, expected none", actual)
	}
}

func TestParseProxy_URL_AcceptsOnlyHTTPOrigins(t *testing.T) {
	for rawURL, expected := range map[string]bool{
		"http://proxy:3128": true, "https://user:CANARY@proxy/": true,
		"proxy:3128": false, "socks5://user:CANARY@proxy": false, "http://user:CANARY%@proxy": false, "http://proxy/path": false,
	} {
		if _, err := ParseProxy(rawURL); (err == nil) != expected || err != nil && strings.Contains(err.Error(), canary) {
			t.Errorf("ParseProxy(%q) = %v, expected accepted: %v", rawURL, err, expected)
		}
	}
}

func TestSendRequest_NoParallelDialSlot_CancelsDialBeforeFallback(t *testing.T) {
	config, dialer := startStubPublicReceiver(t, false)
	config.ResolveHost = newStubResolver("2606:4700::1", publicAddress)
	dialCancelled := make(chan struct{})
	config.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == "[2606:4700::1]:443" {
			<-ctx.Done()
			close(dialCancelled)
			return nil, ctx.Err()
		}
		select {
		case <-dialCancelled:
		case <-ctx.Done():
		}
		return dialer.dialContext(ctx, network, address)
	}
	c := newClient(t, config)
	c.parallelDialSlots = make(chan struct{})
	assertStatus(t, sendEmptyObject(t, newTarget(t, c, "https://hook.example", nil)), http.StatusOK)
}
