package bench

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

const hungPath = "hung"

// A receiver is the HTTP server for all destinations of a run.
type receiver struct {
	baseURL   *url.URL // of the first host
	hostURLs  []string
	tlsConfig *tls.Config   // nil without TLS
	auth      *tidings.Auth // holds the CA certificate; nil without TLS

	options          *Options
	pathPrefix       string // unique to the run, so that unrelated requests are not counted
	server           *http.Server
	bufferPool       sync.Pool
	connectionCount  atomic.Int64
	hasReceivedProbe atomic.Bool
	verification     atomic.Pointer[verificationConfig]
}

// A verificationConfig is used to verify and record requests during the publish phase.
type verificationConfig struct {
	profile *profile.Profile
	keys    []profile.Key
	tracker *deliveryTracker
}

func startReceiver(options *Options, tenantPrefix string) (*receiver, error) {
	r := &receiver{options: options, pathPrefix: "/" + tenantPrefix + "/", bufferPool: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
	r.server = &http.Server{Handler: r, ConnState: r.countConnection, ErrorLog: log.New(io.Discard, "", 0)}
	for hostIndex := range options.Hosts {
		if err := r.startHost(); err != nil {
			r.stopServer()
			return nil, fmt.Errorf("start host %d of %d of the receiver: %w", hostIndex+1, options.Hosts, err)
		}
	}
	return r, nil
}

// startHost serves on one more port. Package egress keys connections and TLS sessions by hostname and port, so each port
// is a separate host to the server.
func (r *receiver) startHost() error {
	address, scheme := r.options.Listen, "http://"
	if len(r.hostURLs) > 0 {
		address = net.JoinHostPort(r.baseURL.Hostname(), "0") // --listen may resolve to several addresses, but the certificate has one
	}
	if r.options.usesTLS() {
		scheme = "https://"
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	hostURL := cmp.Or(strings.TrimRight(r.options.ReceiverURL, "/"), scheme+listener.Addr().String())
	if len(r.hostURLs) == 0 {
		if err := r.configureFromFirstHost(hostURL); err != nil {
			listener.Close()
			return err
		}
	}
	r.hostURLs = append(r.hostURLs, hostURL)
	if r.tlsConfig != nil {
		listener = tls.NewListener(listener, r.tlsConfig)
	}
	go r.server.Serve(listener) //nolint:errcheck // if Serve fails, the run reports lost deliveries
	return nil
}

// configureFromFirstHost sets baseURL and, with TLS, tlsConfig and auth. All destinations trust the same CA, so that they
// share one transport on the server, as destinations with public certificates do.
func (r *receiver) configureFromFirstHost(hostURL string) (err error) {
	if r.baseURL, err = url.Parse(hostURL); err != nil || !r.options.usesTLS() {
		return err
	}
	certificate, caPEM, err := generateCertificate(r.baseURL.Hostname())
	if err != nil {
		return err
	}
	r.auth, r.tlsConfig = &tidings.Auth{CA: caPEM}, &tls.Config{Certificates: []tls.Certificate{certificate}}
	if r.options.Protocol == protocolHTTP2 {
		r.tlsConfig.NextProtos = []string{"h2"}
	}
	return nil
}

// formatURL returns a destination's URL, on the host at index modulo --hosts. lastSegment is a destination index or hungPath.
func (r *receiver) formatURL(index int, lastSegment string) string {
	return r.hostURLs[index%len(r.hostURLs)] + r.pathPrefix + lastSegment
}

func (r *receiver) countConnection(_ net.Conn, state http.ConnState) {
	if state == http.StateNew {
		r.connectionCount.Add(1)
	}
}

func (r *receiver) stopServer() { r.server.Close() }

func (r *receiver) enableVerification(config *verificationConfig) { r.verification.Store(config) }

// formatRequiredNetwork describes the --allow-network value that the server needs to connect to the receiver.
func (r *receiver) formatRequiredNetwork() string {
	if address, err := netip.ParseAddr(r.baseURL.Hostname()); err == nil {
		return netip.PrefixFrom(address, address.BitLen()).String()
	}
	return "and the network of " + r.baseURL.Hostname()
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, destination, hasPathPrefix := strings.Cut(request.URL.Path, r.pathPrefix)
	config := r.verification.Load()
	switch {
	case !hasPathPrefix:
		w.WriteHeader(http.StatusNotFound)
	case config == nil:
		r.hasReceivedProbe.Store(true)
	case destination == hungPath:
		_, _ = io.Copy(io.Discard, request.Body) // net/http detects a disconnect only after the body is read
		<-request.Context().Done()
	default:
		r.verifyAndRecord(w, request, destination, config)
		if r.options.Delay > 0 {
			sleepUnlessCancelled(request.Context(), r.options.Delay)
		}
	}
}

// verifyAndRecord responds with 200 even to an invalid request, because retries would count the same error repeatedly.
func (r *receiver) verifyAndRecord(w http.ResponseWriter, request *http.Request, destination string, config *verificationConfig) {
	const maxEnvelopeBytes = 1 << 20
	body := r.bufferPool.Get().(*bytes.Buffer)
	defer r.bufferPool.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(io.LimitReader(request.Body, 2*int64(r.options.Size)+maxEnvelopeBytes)); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	destinationIndex, err := strconv.Atoi(destination)
	if err != nil || destinationIndex < 0 || destinationIndex >= len(config.keys) {
		config.tracker.recordUnexpectedRequest()
	} else if err := config.profile.VerifyRequest(request.Header, request.RequestURI, body.Bytes(), config.keys[destinationIndex:destinationIndex+1], time.Now()); err != nil {
		config.tracker.recordBadSignature(err)
	} else if stamp, ok := parseStamp(body.Bytes()); ok {
		config.tracker.recordDelivery(stamp, destinationIndex, request.Proto)
	} else {
		config.tracker.recordUnexpectedRequest()
	}
}
