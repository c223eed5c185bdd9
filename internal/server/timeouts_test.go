package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A pipeListener accepts in-memory connections, which do not block synctest's clock.
type pipeListener chan net.Conn

func (p pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipeListener) Close() error { close(p); return nil }
func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func TestHTTPServer_StalledClient_IsDisconnectedAtTimeout(t *testing.T) {
	const partialRequest = "GET / HTTP/1.1\r\nHost: a\r\n"
	for name, c := range map[string]struct {
		request         string
		readsResponse   bool
		expectedTimeout time.Duration
	}{
		"before its request":   {"", true, 10 * time.Second},
		"in its headers":       {partialRequest, true, 10 * time.Second},
		"in its body":          {"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{", true, time.Minute},
		"between requests":     {partialRequest + "\r\n", true, 2 * time.Minute},
		"reading the response": {partialRequest + "\r\n", false, 6 * time.Minute},
		"with a huge header":   {partialRequest + "X: " + strings.Repeat("x", 40<<10), true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, err := newHTTPServer(&Settings{}, slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				closed := make(chan struct{})
				server.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })
				server.ConnState = func(_ net.Conn, state http.ConnState) {
					if state == http.StateClosed {
						close(closed)
					}
				}
				listener := make(pipeListener)
				go func() { _ = server.Serve(listener) }()
				defer server.Close()
				client, serverConn := net.Pipe()
				defer client.Close()
				listener <- serverConn
				go func() { _, _ = io.WriteString(client, c.request) }()
				if c.readsResponse {
					go func() { _, _ = io.ReadAll(client) }()
				}
				startedAt := time.Now()
				<-closed
				if elapsed := time.Since(startedAt).Truncate(time.Second); elapsed != c.expectedTimeout {
					t.Errorf("closed after %s, expected %s", elapsed, c.expectedTimeout)
				}
			})
		})
	}
}

func TestReadiness_DispatcherStalled_Returns503(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := Config{Settings: GetDefaultSettings(), Log: slog.New(slog.DiscardHandler)}
		config.Listen, config.Data = "127.0.0.1:0", t.TempDir()
		s, err := OpenServer(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = s.closeResources() }()
		assertReadiness := func(status int, bodyText string) {
			t.Helper()
			response := httptest.NewRecorder()
			s.http.Handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/readyz", nil))
			if response.Code != status || !strings.Contains(response.Body.String(), bodyText) {
				t.Errorf("/readyz = %d %s, expected %d and %q", response.Code, response.Body, status, bodyText)
			}
		}
		time.Sleep(2 * time.Minute)
		assertReadiness(http.StatusServiceUnavailable, "dispatcher")

		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() { s.dispatcher.Run(ctx, 0); close(stopped) }()
		time.Sleep(2 * time.Minute) // an idle dispatcher is not stalled
		assertReadiness(http.StatusOK, "ok")
		stop()
		<-stopped
	})
}
