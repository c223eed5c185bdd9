package egresstest

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// TLSOptions configures a TLS server.
type TLSOptions struct {
	Certificate  Certificate
	ClientCA     *CA // if set, the server requires a client certificate from this CA
	EnablesHTTP2 bool
	Configure    func(*http.Server, *tls.Config) // if set, is called before the server starts
}

// A Server is an HTTP server that counts its connections. It closes when the test ends.
type Server struct {
	*httptest.Server
	acceptedCount, closedCount atomic.Int64
}

// NewServer starts a server on 127.0.0.1, which uses plaintext HTTP if options is nil.
func NewServer(t testing.TB, options *TLSOptions, handler http.Handler) *Server {
	s := &Server{Server: httptest.NewUnstartedServer(handler)}
	s.Config.ConnState = s.recordConnState
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // tests cause handshake errors deliberately
	t.Cleanup(s.Close)
	if options == nil {
		s.Start()
		return s
	}
	s.EnableHTTP2 = options.EnablesHTTP2
	s.TLS = &tls.Config{Certificates: []tls.Certificate{options.Certificate.keyPair}}
	if options.ClientCA != nil {
		s.TLS.ClientAuth, s.TLS.ClientCAs = tls.RequireAndVerifyClientCert, options.ClientCA.NewCertPool()
	}
	if options.Configure != nil {
		options.Configure(s.Config, s.TLS)
	}
	s.StartTLS()
	return s
}

func (s *Server) recordConnState(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.acceptedCount.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.closedCount.Add(1)
	}
}

// CountAcceptedConnections returns the total number of accepted connections.
func (s *Server) CountAcceptedConnections() int { return int(s.acceptedCount.Load()) }

// CountOpenConnections returns the number of open connections.
func (s *Server) CountOpenConnections() int {
	return int(s.acceptedCount.Load() - s.closedCount.Load())
}
