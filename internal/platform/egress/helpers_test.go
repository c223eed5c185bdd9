package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

const (
	longTimeout  = 20 * time.Second
	shortTimeout = 100 * time.Millisecond
	canary       = "CANARY"
	// Passed only to stub dialers.
	publicAddress = "93.184.215.14"
)

var (
	errNotLoopback   = errors.New("address is not loopback")
	loopbackNetworks = parsePrefixes("127.0.0.0/8")
	okHandler        = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
)

func parsePrefixes(cidrs ...string) []netip.Prefix {
	var prefixes []netip.Prefix
	for _, cidr := range cidrs {
		prefixes = append(prefixes, netip.MustParsePrefix(cidr))
	}
	return prefixes
}

func newStubResolver(addresses ...string) func(context.Context, string, string) ([]netip.Addr, error) {
	return func(context.Context, string, string) ([]netip.Addr, error) {
		var addrs []netip.Addr
		for _, address := range addresses {
			addrs = append(addrs, netip.MustParseAddr(address))
		}
		return addrs, nil
	}
}

// A stubDialer records each requested address, and connects to server instead, if that is not nil.
type stubDialer struct {
	server *egresstest.Server

	mu              sync.Mutex
	dialedAddresses []string
}

func (d *stubDialer) dialContext(_ context.Context, network, address string) (net.Conn, error) {
	d.mu.Lock()
	d.dialedAddresses = append(d.dialedAddresses, address)
	d.mu.Unlock()
	if d.server == nil {
		return nil, errors.New("stubDialer.server is nil")
	}
	return net.Dial(network, d.server.Listener.Addr().String())
}

func (d *stubDialer) listDialedAddresses() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.dialedAddresses)
}

// dialLoopback rejects every address other than 127.0.0.1.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, errNotLoopback
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

// newClient returns a client that makes no DNS query and dials only loopback, even if the address guard has a bug.
func newClient(t testing.TB, config Config) *Client {
	if config.ResolveHost == nil {
		config.ResolveHost = newStubResolver("127.0.0.1")
	}
	if config.DialContext == nil {
		config.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialLoopback(ctx, network, address)
			if errors.Is(err, errNotLoopback) {
				t.Errorf("dialled %s, expected a loopback address", address)
			}
			return conn, err
		}
	}
	c := New(config)
	t.Cleanup(c.Close)
	return c
}

func newTarget(t testing.TB, c *Client, url string, auth *tidings.Auth) *Target {
	t.Helper()
	return testutil.RequireValue(c.NewTarget(url, auth))(t)
}

func newLoopbackTarget(t testing.TB, url string, auth *tidings.Auth) *Target {
	t.Helper()
	return newTarget(t, newClient(t, Config{AllowedNetworks: loopbackNetworks}), url, auth)
}

func startServer(t testing.TB, handler http.HandlerFunc) *egresstest.Server {
	return egresstest.NewServer(t, nil, handler)
}

// startRawServer writes rawResponse for each request, and keeps the connection open until the client closes it.
func startRawServer(t testing.TB, rawResponse string) *egresstest.Server {
	return startServer(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		_, _ = conn.Write([]byte(rawResponse))
		_, _ = buffered.ReadString(0)
	})
}

func sendEmptyObject(t testing.TB, target *Target) Response {
	return target.SendRequest(t.Context(), Request{Header: http.Header{}, Body: []byte(`{}`), Timeout: longTimeout})
}

func assertStatus(t testing.TB, actual Response, expectedStatus int) {
	t.Helper()
	if actual.Status != expectedStatus || actual.Failure != "" || actual.Error != "" {
		t.Errorf("Status=%d Failure=%q Error=%q, expected status %d", actual.Status, actual.Failure, actual.Error, expectedStatus)
	}
}

func assertFailure(t testing.TB, actual Response, expectedFailure tidings.Failure) {
	t.Helper()
	if actual.Status != 0 || actual.Failure != expectedFailure || actual.Error == "" || strings.Contains(actual.Error, canary) {
		t.Errorf("Status=%d Failure=%q Error=%q, expected failure %s with no secret", actual.Status, actual.Failure, actual.Error, expectedFailure)
	}
}

func assertFieldError(t *testing.T, err error, field string, isUnsafe bool, expectedSubstring string) {
	t.Helper()
	actual, ok := errors.AsType[*FieldError](err)
	if !ok || actual.Field != field || actual.IsUnsafe != isUnsafe || !strings.Contains(actual.Message, expectedSubstring) || strings.Contains(actual.Message, canary) {
		t.Errorf("err=%#v, expected Field=%s, Unsafe=%v, and a Message with %q and no secret", err, field, isUnsafe, expectedSubstring)
	}
}

func runConcurrently(workerCount int, work func()) {
	var group sync.WaitGroup
	for range workerCount {
		group.Go(work)
	}
	group.Wait()
}
