// Package servertest runs the server in the test process, on either database, with a clock that the test can advance.
package servertest

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// The keys of every test server.
const (
	AdminKey  = "an-admin-key-that-is-only-for-tests"
	MasterKey = "a-master-key-that-is-only-for-tests"
)

// An Option modifies a server's configuration before it starts.
type Option func(*server.Config)

// A Server is a running server. It stops when its test ends.
type Server struct {
	*server.Server
	// Client has the admin key, and does not retry.
	Client *tidings.Client
	// Config is the configuration that the next start uses.
	Config server.Config

	t           testing.TB
	clockOffset *atomic.Int64
	log         *logBuffer
	stopServer  func()
}

// RunOnEachDatabase runs a test twice, with a server on each database. The package's TestMain must call pgtest.RunTests.
func RunOnEachDatabase(t *testing.T, test func(*testing.T, *Server), options ...Option) {
	t.Run("sqlite", func(t *testing.T) { test(t, StartServer(t, options...)) })
	t.Run("postgres", func(t *testing.T) {
		test(t, StartServer(t, append([]Option{WithDatabase(pgtest.CreateDatabase(t))}, options...)...))
	})
}

// WithDatabase makes the server use the PostgreSQL database at url.
func WithDatabase(url string) Option { return func(c *server.Config) { c.Database = url } }

// WithDataDirectory sets the directory of the server's SQLite database.
func WithDataDirectory(directory string) Option { return func(c *server.Config) { c.Data = directory } }

// WithStartTime offsets the server's clock so that it starts at startTime, on either database. AdvanceClock still applies.
func WithStartTime(startTime time.Time) Option {
	return func(c *server.Config) {
		getTime, offset := c.Now, time.Until(startTime)
		c.Now = func() time.Time { return getTime().Add(offset) }
	}
}

// WithCatalog makes the server load yaml as its catalog.
func WithCatalog(t testing.TB, yaml string) Option {
	path := filepath.Join(t.TempDir(), "catalog.yaml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(yaml), 0o600))
	return func(c *server.Config) { c.Catalog = path }
}

// StartServer starts a server that may send to loopback addresses. It uses SQLite unless options include WithDatabase.
func StartServer(t testing.TB, options ...Option) *Server {
	t.Helper()
	s := &Server{t: t, clockOffset: new(atomic.Int64), log: &logBuffer{}}
	s.Config = server.Config{Settings: server.GetDefaultSettings(), Keys: server.Keys{Admin: AdminKey, Master: MasterKey}, Version: "test", IsClockTrustedAtStart: true,
		Log: slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Now: func() time.Time { return time.Now().Add(time.Duration(s.clockOffset.Load())) }}
	s.Config.Listen, s.Config.Data, s.Config.Drain = "127.0.0.1:0", t.TempDir(), server.Duration(100*time.Millisecond)
	s.Config.AllowNetwork = []server.Network{server.Network(netip.MustParsePrefix("127.0.0.0/8"))}
	for _, option := range options {
		option(&s.Config)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("server log:\n%s", s.GetLog())
		}
	})
	s.StartStoppedServer()
	return s
}

// StartNode starts another node on the server's PostgreSQL, with the same clock and log.
func (s *Server) StartNode() *Server {
	s.t.Helper()
	node := &Server{Config: s.Config, t: s.t, clockOffset: s.clockOffset, log: s.log}
	node.StartStoppedServer()
	return node
}

// StartStoppedServer starts a server that was stopped, on a new port. Existing clients keep the old URL.
func (s *Server) StartStoppedServer() {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	instance, err := server.OpenServer(ctx, s.Config)
	if err != nil {
		cancel()
		s.t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- instance.Run(ctx) }()
	s.Server = instance
	s.Client = s.NewClientWithKey(instance.AdminKey)
	s.stopServer = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			s.t.Errorf("stop the server: %v", err)
		}
	})
	s.t.Cleanup(s.stopServer)
}

// StopGracefully stops the server as SIGTERM does.
func (s *Server) StopGracefully() { s.stopServer() }

// RestartServer stops the server gracefully, and starts it on a new port.
func (s *Server) RestartServer() {
	s.t.Helper()
	s.StopGracefully()
	s.StartStoppedServer()
}

// AdvanceClock adds duration to the server's clock. The dispatcher and the jobs observe the change within about a second.
func (s *Server) AdvanceClock(duration time.Duration) { s.clockOffset.Add(int64(duration)) }

// GetLog returns the log output of every node, across restarts.
func (s *Server) GetLog() string { return s.log.String() }

// NewClientWithKey returns a client that authenticates with key and does not retry.
func (s *Server) NewClientWithKey(key string) *tidings.Client {
	client := tidings.NewClient(s.URL, key)
	client.Retries = 0
	s.t.Cleanup(client.HTTP.CloseIdleConnections)
	return client
}

// A Response is an HTTP response whose body has been read.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// SendRequest sends a request such as "POST /v1/events?tenant=a" with the admin key. Headers are "Name: value", and can replace the key.
func (s *Server) SendRequest(requestLine, body string, headers ...string) Response {
	s.t.Helper()
	method, target, _ := strings.Cut(requestLine, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+target, strings.NewReader(body))
	testutil.RequireNoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.AdminKey)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := s.Client.HTTP.Do(request)
	testutil.RequireNoError(s.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	testutil.RequireNoError(s.t, err)
	return Response{response.StatusCode, response.Header, string(content)}
}

type logBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
