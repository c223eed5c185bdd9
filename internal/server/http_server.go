package server

import (
	"crypto/tls"
	"fmt"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/platform/clientaddr"
)

const (
	headerTimeout = 10 * time.Second
	// responseTimeout exceeds the longest long poll of the feed, and the longest test delivery.
	responseTimeout = 6 * time.Minute
	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 32 << 10
)

func newHTTPServer(settings *Settings, log *slog.Logger) (*http.Server, error) {
	server := &http.Server{ReadHeaderTimeout: headerTimeout, ReadTimeout: httpapi.BodyTimeout, WriteTimeout: responseTimeout,
		IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, ConnContext: clientaddr.AddPeerAddress, ErrorLog: stdlog.New(httpLogWriter{log}, "", 0)}
	if settings.TLSCert == "" {
		return server, nil
	}
	loader := &certificateLoader{chainPath: settings.TLSCert, keyPath: settings.TLSKey, log: log}
	server.TLSConfig = &tls.Config{GetCertificate: loader.getCertificate}
	if _, err := loader.getCertificate(nil); err != nil {
		return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	return server, nil
}

// An httpLogWriter forwards the error log of net/http to slog.
type httpLogWriter struct{ log *slog.Logger }

func (h httpLogWriter) Write(line []byte) (int, error) {
	// Port scanners and load balancer health checks cause these errors, so they are logged at debug level.
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: TLS handshake error") || strings.HasPrefix(text, "http2: server: error reading preface") {
		h.log.Debug(text)
	} else {
		h.log.Warn(text)
	}
	return len(line), nil
}

// buildLocalURL returns the URL at which the server is reachable from the same host.
func buildLocalURL(listener net.Listener, usesTLS bool) string {
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	if usesTLS {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// stripPublicPath removes the path of publicURL from requests, unless a reverse proxy has already done so.
func stripPublicPath(publicURL string, handler http.Handler) http.Handler {
	public, err := url.Parse(publicURL)
	if err != nil || public.Path == "" {
		return handler
	}
	stripped := http.StripPrefix(public.Path, handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == public.Path:
			http.Redirect(w, r, public.EscapedPath()+"/", http.StatusTemporaryRedirect)
		case strings.HasPrefix(r.URL.Path, public.Path+"/"):
			stripped.ServeHTTP(w, r)
		default:
			handler.ServeHTTP(w, r)
		}
	})
}
