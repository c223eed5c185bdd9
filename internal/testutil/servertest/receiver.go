package servertest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

// A Request is an HTTP request that a Receiver recorded.
type Request struct {
	Target     string
	Header     http.Header
	Body       []byte
	ReceivedAt time.Time
}

// IsSignedWith reports whether the request has one Standard Webhooks signature for each of secrets, in that order, and no other.
// It is independent of the server's signing code.
func (r Request) IsSignedWith(secrets ...string) bool {
	signatures := make([]string, len(secrets))
	for i, secret := range secrets {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil {
			return false
		}
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("Webhook-Id"), r.Header.Get("Webhook-Timestamp"), r.Body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return r.Header.Get("Webhook-Signature") == strings.Join(signatures, " ")
}

// A Receiver is a loopback HTTP server that records requests. It responds with 200 by default.
type Receiver struct {
	URL string

	t             testing.TB
	mu            sync.Mutex
	requests      []Request
	nextIndex     int
	requestSignal chan struct{}
	handler       func(http.ResponseWriter, Request)
}

// NewReceiver starts a Receiver, which stops when the test ends.
func NewReceiver(t testing.TB) *Receiver {
	receiver := &Receiver{t: t, requestSignal: make(chan struct{}, 1)}
	server := httptest.NewServer(receiver)
	t.Cleanup(server.Close)
	receiver.URL = server.URL
	return receiver
}

func (receiver *Receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the sender disconnected, so the request is incomplete
	}
	request := Request{r.RequestURI, r.Header, body, time.Now()}
	receiver.mu.Lock()
	receiver.requests = append(receiver.requests, request)
	handler := receiver.handler
	receiver.mu.Unlock()
	select {
	case receiver.requestSignal <- struct{}{}:
	default:
	}
	if handler != nil {
		handler(w, request)
	}
}

// SetHandler sets the handler for subsequent requests. A handler that blocks must return when the test's context ends.
func (receiver *Receiver) SetHandler(handler func(http.ResponseWriter, Request)) {
	receiver.mu.Lock()
	defer receiver.mu.Unlock()
	receiver.handler = handler
}

// SetStatus sets the status of subsequent responses.
func (receiver *Receiver) SetStatus(status int) {
	receiver.SetHandler(func(w http.ResponseWriter, _ Request) { w.WriteHeader(status) })
}

// BlockResponses delays every response until release is called. The status is then 200.
func (receiver *Receiver) BlockResponses() (release func()) {
	released := make(chan struct{})
	receiver.SetHandler(func(http.ResponseWriter, Request) {
		select {
		case <-released:
		case <-receiver.t.Context().Done():
		}
	})
	return sync.OnceFunc(func() { close(released) })
}

// WaitForRequest waits for the oldest request that no earlier call returned.
func (receiver *Receiver) WaitForRequest() Request {
	receiver.t.Helper()
	for timeout := time.After(testutil.DefaultTimeout); ; {
		receiver.mu.Lock()
		if receiver.nextIndex < len(receiver.requests) {
			defer receiver.mu.Unlock()
			receiver.nextIndex++
			return receiver.requests[receiver.nextIndex-1]
		}
		receiver.mu.Unlock()
		select {
		case <-receiver.requestSignal:
		case <-timeout:
			receiver.t.Fatalf("no request was received within %s", testutil.DefaultTimeout)
		}
	}
}

// ListRequests returns the requests received so far, oldest first.
func (receiver *Receiver) ListRequests() []Request {
	receiver.mu.Lock()
	defer receiver.mu.Unlock()
	return slices.Clone(receiver.requests)
}
