package receiver_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/receiver"
)

var fixedTime = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// A sender signs requests in the same way as the server.
type sender struct {
	*profile.Profile
	keys []profile.Key
	// verifyingSecret is the signing secret or public key that the receiver is configured with.
	verifyingSecret string
}

func newSender(t testing.TB, name string) sender {
	t.Helper()
	p, ok := profile.GetBuiltin(name)
	if !ok {
		t.Fatalf("no built-in profile is named %s", name)
	}
	return newSenderForProfile(t, p)
}

func newSenderForProfile(t testing.TB, p *profile.Profile) sender {
	t.Helper()
	secret := p.NewSecret()
	key, err := p.ParseSecret(secret)
	testutil.RequireNoError(t, err)
	if p.UsesKeyPair() {
		secret = key.GetPublicKey()
	}
	return sender{p, []profile.Key{key}, secret}
}

func newMessage() profile.Message {
	return profile.Message{Event: profile.NewSampleEvent(), DeliveryID: "delivery-1", Attempt: 1, Target: "/hooks?a=b", Now: fixedTime}
}

func (s sender) newRequest(m profile.Message) *http.Request {
	return newHTTPRequest(m.Target, s.RenderRequest(m, s.keys))
}

func newHTTPRequest(target string, signed profile.Request) *http.Request {
	req := httptest.NewRequest(http.MethodPost, target, bytes.NewReader(signed.Body))
	for name, values := range signed.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	return req
}

// newReceiver adds the sender's profile and secret to c, and returns a receiver for it.
func (s sender) newReceiver(t testing.TB, c receiver.Config) *receiver.Receiver {
	t.Helper()
	c.Profile, c.Secrets = s.Name, append(c.Secrets, s.verifyingSecret)
	if c.Now == nil {
		c.Now = func() time.Time { return fixedTime }
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	r, err := receiver.New(c)
	testutil.RequireNoError(t, err)
	return r
}

// assertResponse serves req, and checks the status and that accept is called only if it is 204. It returns the accepted event.
func assertResponse(t *testing.T, r *receiver.Receiver, req *http.Request, expected int) (actual receiver.Event) {
	t.Helper()
	wasCalled, w := false, httptest.NewRecorder()
	r.Handler(func(_ context.Context, e receiver.Event) error {
		wasCalled, actual = true, e
		return nil
	}).ServeHTTP(w, req)
	if w.Code != expected || wasCalled != (expected == http.StatusNoContent) {
		t.Errorf("response = %d %q, accept called = %t; expected status %d", w.Code, w.Body, wasCalled, expected)
	}
	return actual
}
