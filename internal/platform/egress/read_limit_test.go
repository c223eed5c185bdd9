package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

const (
	// oversizedBodyBytes is within the 256 KiB that net/http drains when an HTTP/1 body is closed early.
	oversizedBodyBytes = 200 << 10
	// maxOverheadBytes covers the response header and the read-ahead of net/http's 4 KiB buffer.
	maxOverheadBytes = 8 << 10
	// maxTLSOverheadBytes also covers the handshake and the read-ahead of crypto/tls.
	maxTLSOverheadBytes = 64 << 10
)

// A byteCountingDialer counts the bytes that the client reads from its loopback connections.
type byteCountingDialer struct {
	readByteCount atomic.Int64
}

type byteCountingConn struct {
	net.Conn
	readByteCount *atomic.Int64
}

func (d *byteCountingDialer) dialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := dialLoopback(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return byteCountingConn{conn, &d.readByteCount}, nil
}

func (c byteCountingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.readByteCount.Add(int64(n))
	return n, err
}

func newSizedBodyHandler(bodyBytes int, isChunked bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !isChunked {
			w.Header().Set("Content-Length", strconv.Itoa(bodyBytes))
		}
		fmt.Fprint(w, strings.Repeat("x", bodyBytes))
	}
}

// assertReadAtMost first waits for the connection to end or become idle, because net/http drains asynchronously.
func assertReadAtMost(t *testing.T, dialer *byteCountingDialer, server *egresstest.Server, maxBytes int64) {
	t.Helper()
	testutil.WaitUntil(t, "the connection is closed or the whole body is read", func() bool {
		return server.CountOpenConnections() == 0 || dialer.readByteCount.Load() >= oversizedBodyBytes
	})
	if actual := dialer.readByteCount.Load(); actual > maxBytes {
		t.Errorf("readByteCount=%d, expected at most %d", actual, maxBytes)
	}
}

func TestSendRequest_BodyExceedsReadLimit_StopsReadingSocket(t *testing.T) {
	const readLimit = 16 << 10
	ca := egresstest.NewCA(t)
	for name, test := range map[string]struct {
		serverTLS     *egresstest.TLSOptions
		isChunked     bool
		overheadBytes int64
	}{
		"Content-Length": {nil, false, maxOverheadBytes},
		"chunked":        {nil, true, maxOverheadBytes},
		"TLS":            {&egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example")}, false, maxTLSOverheadBytes},
	} {
		t.Run(name, func(t *testing.T) {
			var dialer byteCountingDialer
			server := egresstest.NewServer(t, test.serverTLS, newSizedBodyHandler(oversizedBodyBytes, test.isChunked))
			client := newClient(t, Config{AllowedNetworks: loopbackNetworks, RootCAs: ca.NewCertPool(), ReadLimit: readLimit, DialContext: dialer.dialContext})
			assertStatus(t, sendEmptyObject(t, newTarget(t, client, server.URL, nil)), http.StatusOK)
			assertReadAtMost(t, &dialer, server, readLimit+test.overheadBytes)
		})
	}
}

func TestSendRequest_TokenResponseExceedsLimit_StopsReadingSocket(t *testing.T) {
	var dialer byteCountingDialer
	var requestCount atomic.Int64
	tokenServer := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		newSizedBodyHandler(oversizedBodyBytes, false)(w, r)
	})
	client := newClient(t, Config{AllowedNetworks: loopbackNetworks, DialContext: dialer.dialContext})
	target := newTarget(t, client, startServer(t, okHandler).URL, newOAuth2Auth(tokenServer.URL))
	assertFailure(t, sendEmptyObject(t, target), tidings.FailureToken)
	// After a failure, package oauth2 repeats the request with the other client authentication method.
	assertReadAtMost(t, &dialer, tokenServer, requestCount.Load()*(maxTokenResponseBytes+maxOverheadBytes))
}

func TestSendRequest_BodyNearReadLimit_ReusesConnectionOnlyWithinLimit(t *testing.T) {
	const requestCount = 20
	for bodyBytes, expectedConnectionCount := range map[int]int{defaultKeepLimit: 1, defaultReadLimit: 1, defaultReadLimit + 1: requestCount} {
		// Only connections that carry a request count, because net/http can dial one that it then does not need.
		var clientAddresses sync.Map
		var connectionCount atomic.Int64
		server := startServer(t, func(w http.ResponseWriter, r *http.Request) {
			if _, isReused := clientAddresses.LoadOrStore(r.RemoteAddr, true); !isReused {
				connectionCount.Add(1)
			}
			newSizedBodyHandler(bodyBytes, false)(w, r)
		})
		target := newLoopbackTarget(t, server.URL, nil)
		for range requestCount {
			assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
		}
		testutil.AssertEqual(t, fmt.Sprint("connection count for bodyBytes=", bodyBytes), int(connectionCount.Load()), expectedConnectionCount)
	}
}
