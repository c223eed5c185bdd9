package egress

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestSendRequest_HeaderAndBody_ArriveUnchanged(t *testing.T) {
	const body = `{"z": 1, "a":2,"m":1.10}`
	server := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		actual, _ := io.ReadAll(r.Body)
		fmt.Fprintln(w, r.Method, r.RequestURI, slices.Sorted(maps.Keys(r.Header)), string(actual))
	})
	target := newLoopbackTarget(t, server.URL+"/x/../a%2Fb|c?q='1'", nil)
	actual := target.SendRequest(t.Context(), Request{Header: http.Header{"User-Agent": {"test"}}, Body: []byte(body), Timeout: longTimeout})

	const uri = "/a%2Fb%7Cc?q=%271%27"
	if expected := "POST " + uri + " [Content-Length User-Agent] " + body + "\n"; string(actual.Body) != expected {
		t.Errorf("received request=%q, expected %q", actual.Body, expected)
	}
	if target.GetRequestURI() != uri || target.endpoint.url.Host != server.Listener.Addr().String() {
		t.Errorf("target host=%s requestURI=%s, expected those of the received request", target.endpoint.url.Host, target.GetRequestURI())
	}
}

func TestSendRequest_InvalidOrOversizedBody_ReturnsStatus(t *testing.T) {
	for name, test := range map[string]struct {
		rawResponse    string
		expectedStatus int
		expectedBody   string
	}{
		"binary":        {"200 OK\r\nContent-Length: 3\r\n\r\n\xff\x00\xe2", 200, "\xff\x00\xe2"},
		"gzip":          {"200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 2\r\n\r\n\x1f\x8b", 200, "\x1f\x8b"},
		"oversized":     {"500 No\r\n\r\n" + strings.Repeat("x", 5<<20), 500, strings.Repeat("x", defaultKeepLimit)},
		"invalid chunk": {"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\nzz\r\n", 200, "a"},
		"upgrade":       {"101 Switching\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n", 101, ""},
	} {
		t.Run(name, func(t *testing.T) {
			// The server never closes the connection, so the request ends before its timeout only because of a limit.
			actual := newLoopbackTarget(t, startRawServer(t, "HTTP/1.1 "+test.rawResponse).URL, nil).SendRequest(t.Context(), Request{Timeout: time.Hour})
			assertStatus(t, actual, test.expectedStatus)
			if string(actual.Body) != test.expectedBody {
				t.Errorf("Body has %d bytes (%.20q), expected %d", len(actual.Body), actual.Body, len(test.expectedBody))
			}
		})
	}
}

// runOnEachProtocol runs test for HTTP/1 and HTTP/2, with a constructor of TLS servers and a Config that trusts them.
func runOnEachProtocol(t *testing.T, test func(t *testing.T, startTLSServer func(http.HandlerFunc) *egresstest.Server, config Config)) {
	ca := egresstest.NewCA(t)
	for _, majorVersion := range []int{1, 2} {
		t.Run(fmt.Sprint("HTTP", majorVersion), func(t *testing.T) {
			test(t, func(handler http.HandlerFunc) *egresstest.Server {
				serverTLS := &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), EnablesHTTP2: majorVersion == 2}
				return egresstest.NewServer(t, serverTLS, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.ProtoMajor != majorVersion {
						t.Errorf("Proto=%s, expected HTTP/%d", r.Proto, majorVersion)
					}
					_, _ = io.Copy(io.Discard, r.Body)
					handler(w, r)
				}))
			}, Config{AllowedNetworks: loopbackNetworks, RootCAs: ca.NewCertPool()})
		})
	}
}

func TestSendRequest_Timeout_CoversHeadersAndBody(t *testing.T) {
	runOnEachProtocol(t, func(t *testing.T, startTLSServer func(http.HandlerFunc) *egresstest.Server, config Config) {
		server := startTLSServer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/partial" {
				fmt.Fprint(w, "partial")
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		c := newClient(t, config)
		assertFailure(t, newTarget(t, c, server.URL+"/CANARY", nil).SendRequest(t.Context(), Request{Timeout: shortTimeout}), tidings.FailureTimeout)

		actual := newTarget(t, c, server.URL+"/partial", nil).SendRequest(t.Context(), Request{Timeout: time.Second})
		assertStatus(t, actual, http.StatusOK)
		if string(actual.Body) != "partial" {
			t.Errorf("Body=%q, expected the bytes received before the timeout", actual.Body)
		}
	})
}

func TestSendRequest_ContextCancelled_ReportsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	assertFailure(t, newLoopbackTarget(t, server.URL, nil).SendRequest(ctx, Request{Timeout: longTimeout}), tidings.FailureInterrupted)
}

func TestSendRequest_Redirect_IsNotFollowed(t *testing.T) {
	redirectTarget := startServer(t, okHandler)
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		for _, location := range []string{redirectTarget.URL, "http://[%zz"} {
			server := startRawServer(t, fmt.Sprintf("HTTP/1.1 %d Go\r\nLocation: %s\r\nContent-Length: 0\r\n\r\n", status, location))
			actual := sendEmptyObject(t, newLoopbackTarget(t, server.URL, nil))
			assertStatus(t, actual, status)
			if actual.Header.Get("Location") != location || redirectTarget.CountAcceptedConnections() != 0 {
				t.Errorf("Location=%q with %d connections to it, expected the original value and 0", actual.Header.Get("Location"), redirectTarget.CountAcceptedConnections())
			}
		}
	}
}

func TestSendRequest_MalformedResponse_ErrorOmitsSecrets(t *testing.T) {
	for name, server := range map[string]*egresstest.Server{
		"connection closed": startServer(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		"echo":              startRawServer(t, "POST /CANARY HTTP/1.1\r\n\r\n"),
		"invalid header":    startRawServer(t, "HTTP/1.1 200 OK\r\nCANARY\xff\x00\r\n\r\n"),
		"oversized header":  startRawServer(t, "HTTP/1.1 200 OK\r\nX: "+strings.Repeat("x", 2*maxResponseHeaderBytes)+"\r\n\r\n"),
		"unbounded 1xx":     startRawServer(t, strings.Repeat("HTTP/1.1 103 Wait\r\n\r\n", maxResponseHeaderBytes)),
	} {
		t.Run(name, func(t *testing.T) {
			assertFailure(t, sendEmptyObject(t, newLoopbackTarget(t, server.URL+"/CANARY?CANARY", nil)), tidings.FailureConnection)
		})
	}
}

func TestSendRequest_TargetsOnOneHost_ShareConnections(t *testing.T) {
	runOnEachProtocol(t, func(t *testing.T, startTLSServer func(http.HandlerFunc) *egresstest.Server, config Config) {
		const workerCount, requestsPerWorker = 8, 250
		responseBody := bytes.Repeat([]byte("x"), 2*defaultKeepLimit)
		server := startTLSServer(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(responseBody) })
		c := newClient(t, config)
		runConcurrently(workerCount, func() {
			for i := range requestsPerWorker {
				assertStatus(t, sendEmptyObject(t, newTarget(t, c, fmt.Sprint(server.URL, "/", i), nil)), http.StatusOK)
			}
		})
		// During a slow handshake, its request may use another connection, and the next request may dial again.
		if actual := server.CountAcceptedConnections(); actual > 4*workerCount {
			t.Errorf("connection count=%d, expected at most 4 for each of %d workers", actual, workerCount)
		}
	})
}

func TestSocketPool_MultipleTransports_ShareIdleLimit(t *testing.T) {
	runOnEachProtocol(t, func(t *testing.T, startTLSServer func(http.HandlerFunc) *egresstest.Server, config Config) {
		config.MaxIdleConns = 3
		c, ca := newClient(t, config), egresstest.NewCA(t)

		arrived, unblock, done := make(chan struct{}), make(chan struct{}), make(chan Response)
		blockedTarget := newTarget(t, c, startTLSServer(func(http.ResponseWriter, *http.Request) { close(arrived); <-unblock }).URL, nil)
		go func() { done <- sendEmptyObject(t, blockedTarget) }()
		<-arrived

		server := startTLSServer(okHandler)
		var targets []*Target
		for range 10 {
			certificate := ca.IssueCertificate("client")
			targets = append(targets, newTarget(t, c, server.URL, &tidings.Auth{Certificate: certificate.PEM, PrivateKey: certificate.KeyPEM}))
		}
		for _, target := range slices.Concat(targets, targets) {
			assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
		}
		testutil.WaitUntil(t, "3 connections are open", func() bool { return server.CountOpenConnections() == 3 })

		c.Close()
		testutil.WaitUntil(t, "no connection is open", func() bool { return server.CountOpenConnections() == 0 })
		close(unblock)
		assertStatus(t, <-done, http.StatusOK)
	})
}

func TestSendRequest_ServerClosedIdleConnection_Succeeds(t *testing.T) {
	server := startServer(t, okHandler)
	c := newClient(t, Config{AllowedNetworks: loopbackNetworks})
	target := newTarget(t, c, server.URL, nil)
	for range 5 {
		assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
		server.CloseClientConnections()
		testutil.WaitUntil(t, "the client has removed the closed socket", func() bool {
			c.socketPool.mu.Lock()
			defer c.socketPool.mu.Unlock()
			return c.socketPool.idleCount == 0
		})
	}
}

func TestSendRequest_ConnectionClosedAfterWrite_DoesNotResend(t *testing.T) {
	for _, name := range []string{"X-Other", "Idempotency-Key", "X-Idempotency-Key"} {
		var abortedCount atomic.Int64
		server := startServer(t, func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" && r.Header.Get(name) == "1" {
				abortedCount.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		c := newClient(t, Config{AllowedNetworks: loopbackNetworks})
		assertStatus(t, sendEmptyObject(t, newTarget(t, c, server.URL, nil)), http.StatusOK)
		for i, isReused := range []bool{true, false} {
			actual := newTarget(t, c, server.URL+"/drop", nil).SendRequest(t.Context(), Request{Header: http.Header{name: {"1"}}, Body: []byte(`{}`), Timeout: longTimeout})
			assertFailure(t, actual, tidings.FailureConnection)
			if abortedCount.Load() != int64(i+1) || actual.IsStaleConnection != isReused {
				t.Errorf("header %s: %d attempts made %d requests with IsStaleConnection=%v, expected one request each, and true only on a reused connection", name, i+1, abortedCount.Load(), actual.IsStaleConnection)
			}
		}
	}
}

// Both sub-benchmarks include the cost of the receiver.
func BenchmarkSendRequest(b *testing.B) {
	server, body := startServer(b, okHandler), make([]byte, 1024)
	b.Run("egress.Target", func(b *testing.B) {
		target := newLoopbackTarget(b, server.URL, nil)
		b.ReportAllocs()
		for b.Loop() {
			assertStatus(b, target.SendRequest(b.Context(), Request{Header: http.Header{}, Body: body, Timeout: longTimeout}), http.StatusOK)
		}
	})
	b.Run("http.Client", func(b *testing.B) {
		client := &http.Client{Transport: server.Client().Transport, Timeout: longTimeout}
		b.ReportAllocs()
		for b.Loop() {
			response, err := client.Post(server.URL, "application/json", bytes.NewReader(body))
			if err != nil {
				b.Fatal(err)
			}
			response.Body.Close()
		}
	})
}
