package demo

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/receiver"
)

// sandboxPath accepts every request. It is for destinations that the user creates.
const sandboxPath = "/sandbox"

// A receiverServer simulates the customers' endpoints, and verifies each request's signature.
type receiverServer struct {
	url     string
	clock   *simulatedClock
	printer *printer
	mux     *http.ServeMux
	server  *http.Server

	// Both flags apply only to featuredDestination.
	isPrintingEnabled, shouldFailNextRequest atomic.Bool
}

func startReceiverServer(clock *simulatedClock, output *printer) (*receiverServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the receiver: %w", err)
	}
	s := &receiverServer{url: "http://" + listener.Addr().String(), clock: clock, printer: output, mux: http.NewServeMux()}
	s.mux.HandleFunc(sandboxPath, func(w http.ResponseWriter, _ *http.Request) { writeResponse(w, http.StatusOK) })
	s.server = &http.Server{Handler: s.mux, ReadHeaderTimeout: waitTimeout}
	go s.server.Serve(listener) //nolint:errcheck // Serve returns when stopServer closes the server
	return s, nil
}

func (s *receiverServer) stopServer() { s.server.Close() }

func (s *receiverServer) registerDestination(spec destinationSpec, destination tidings.Destination) error {
	verifier, err := receiver.New(receiver.Config{Profile: destination.Profile, Catalog: catalogYAML, Now: s.clock.getTime,
		Secrets: []string{cmp.Or(destination.PublicKey, destination.SigningSecret)}})
	if err != nil {
		return err
	}
	s.mux.HandleFunc(spec.getPath(), func(w http.ResponseWriter, request *http.Request) {
		time.Sleep(time.Millisecond + rand.N(6*time.Millisecond)) // simulates the latency of storing the event
		shouldPrint, status := spec.id == featuredDestination && s.isPrintingEnabled.Load(), http.StatusOK
		event, err := verifier.Verify(request)
		switch {
		case err != nil:
			status = receiver.Status(err)
		case shouldPrint && s.shouldFailNextRequest.Swap(false):
			status = http.StatusServiceUnavailable
		case spec.getStatus != nil:
			status = spec.getStatus(time.Duration(s.clock.lag.Load()))
		}
		if shouldPrint {
			s.printer.printReceived(event, err, status)
		}
		writeResponse(w, status)
	})
	return nil
}

func writeResponse(w http.ResponseWriter, status int) {
	if status == http.StatusPermanentRedirect {
		w.Header().Set("Location", sandboxPath)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if status == http.StatusOK {
		fmt.Fprint(w, `{"received":true}`)
	} else {
		fmt.Fprintf(w, `{"error":%q}`, http.StatusText(status))
	}
}
