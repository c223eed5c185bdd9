package forwarder_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/cli/forwarder"
	"github.com/tidings/tidings/internal/cli/signaturecheck"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

type outputBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *outputBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *outputBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *outputBuffer) waitForText(t *testing.T, text string) {
	t.Helper()
	testutil.WaitUntil(t, "the output contains "+text, func() bool { return strings.Contains(b.String(), text) })
}

func generateKeys(t *testing.T, p *profile.Profile) (secret string, keys []profile.Key) {
	secret = p.NewSecret()
	return secret, []profile.Key{testutil.RequireValue(p.ParseSecret(secret))(t)}
}

func TestHandler_ValidAndInvalidRequests_RespondsWithStatusAndPrintsCause(t *testing.T) {
	p, _ := profile.GetBuiltin("standard")
	secret, keys := generateKeys(t, p)
	_, otherKeys := generateKeys(t, p)
	signRequest := func(keys []profile.Key, age time.Duration, suffix string) profile.Request {
		message := forwarder.NewPlaceholderMessage("acme", "/", time.Now().Add(-age))
		message.Event.ID, message.Event.Type, message.Event.Data = "evt_1", "a\x1b[2J\nb", []byte("{\"private\":1.10,\"s\":\"\u009b\"}")
		signed := p.RenderRequest(message, keys)
		signed.Body = append(signed.Body, suffix...)
		return signed
	}
	for _, testCase := range []struct {
		method         string
		request        profile.Request
		expectedStatus int
		expectedOutput string
	}{
		{http.MethodPost, signRequest(keys, 0, ""), 204, `verified  a\u001b[2J\nb evt_1`},
		{http.MethodPost, signRequest(keys, 0, ""), 204, "\n      \"private\": 1.10,\n      \"s\": \"\\u009b\""},
		{http.MethodPost, signRequest(keys, time.Hour, ""), 400, "Clock skew"},
		{http.MethodPost, signRequest(keys, 0, "\n"), 401, "newline"},
		{http.MethodPost, signRequest(otherKeys, 0, ""), 401, "rejected with 401"},
		{http.MethodPost, signRequest(keys, 0, strings.Repeat(" ", 8<<20)), 413, "the limit is"},
		{http.MethodGet, signRequest(keys, 0, ""), 405, "rejected with 405"},
	} {
		out, response := &outputBuffer{}, httptest.NewRecorder()
		req := httptest.NewRequest(testCase.method, "/", bytes.NewReader(testCase.request.Body))
		for name, values := range testCase.request.Header {
			req.Header.Set(name, values[0])
		}
		forwarder.NewHandler(signaturecheck.Checker{Profile: p, Secrets: []string{secret}}, out).ServeHTTP(response, req)
		if printed := out.String(); response.Code != testCase.expectedStatus || !strings.Contains(printed, testCase.expectedOutput) {
			t.Errorf("status=%d, expected %d and %q in:\n%s", response.Code, testCase.expectedStatus, testCase.expectedOutput, printed)
		} else if testCase.expectedStatus != 204 && (strings.Contains(printed, "private") || response.Body.String() != http.StatusText(testCase.expectedStatus)+"\n") {
			t.Errorf("a rejection must expose only the status and print no payload: body=%q, output:\n%s", response.Body, printed)
		}
	}
}

// startForwarder forwards the feed from its oldest event until the test ends.
func startForwarder(t *testing.T, client *tidings.Client, p *profile.Profile, keys []profile.Key, app string) *outputBuffer {
	out, done := &outputBuffer{}, make(chan error, 1)
	f := forwarder.Forwarder{Client: client, Tenant: "acme", Profile: p, Keys: keys, AppURL: testutil.RequireValue(url.Parse(app))(t), Out: out}
	go func() { done <- f.Run(t.Context()) }()
	t.Cleanup(func() { testutil.RequireNoError(t, <-done) })
	out.waitForText(t, "forwarding to")
	return out
}

func TestForwarder_EachBuiltinProfile_MatchesServerDelivery(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	for _, p := range profile.ListBuiltins() {
		t.Run(p.Name, func(t *testing.T) {
			client, app := s.Client.For(p.Name), servertest.NewReceiver(t)
			testutil.RequireValue(client.SetTenant(t.Context(), p.Name, tidings.TenantChange{Profile: &p.Name}))(t)
			_, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
			_, keys := generateKeys(t, p)
			startForwarder(t, client, p, keys, app.URL+"/hooks?a=b")
			servertest.PublishEvent(t, client, tidings.Event{Data: []byte(`{"rule": "a<b",  "site":1.10}`)})

			forwarded, delivered := app.WaitForRequest(), receiver.WaitForRequest()
			testutil.RequireNoError(t, p.VerifyRequest(forwarded.Header, forwarded.Target, forwarded.Body, keys, time.Now()))
			actual, expected := testutil.RequireValue(p.UnwrapEvent(forwarded.Header, forwarded.Body))(t), testutil.RequireValue(p.UnwrapEvent(delivered.Header, delivered.Body))(t)
			if !bytes.Equal(actual.Event, expected.Event) {
				t.Errorf("forwarded %s, delivered %s", actual.Event, expected.Event)
			}
		})
	}
}

func TestForwarder_AppOrServerUnavailable_ForwardsEachEventOnce(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	s.Config.Listen = strings.TrimPrefix(s.URL, "http://")
	client, app := s.Client.For("acme"), servertest.NewReceiver(t)
	p, _ := profile.GetBuiltin("standard")
	_, keys := generateKeys(t, p)
	app.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		http.Error(w, "no\x1b[2J\nthanks", http.StatusInternalServerError)
	})
	appServer := httptest.NewUnstartedServer(app)
	listener := &droppingListener{Listener: appServer.Listener, startAccepting: make(chan struct{})}
	appServer.Listener = listener
	appServer.Start()
	t.Cleanup(appServer.Close)
	out := startForwarder(t, client, p, keys, appServer.URL+"/CANARY")

	servertest.PublishEvent(t, client, tidings.Event{ID: "evt_1"})
	servertest.PublishEvent(t, client, tidings.Event{ID: "evt_2"})
	out.waitForText(t, "waiting for the app")
	close(listener.startAccepting)
	out.waitForText(t, `evt_2  500 Internal Server Error no\u001b[2J thanks`)
	s.StopGracefully()
	out.waitForText(t, "waiting for the server")
	s.StartStoppedServer()
	servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "evt_3"})
	out.waitForText(t, "evt_3")

	var ids []string
	for _, r := range app.ListRequests() {
		ids = append(ids, r.Header.Get("Webhook-Id"))
	}
	if fmt.Sprint(ids) != "[evt_1 evt_2 evt_3]" || strings.Contains(out.String(), "CANARY") {
		t.Errorf("forwarded ids=%v, expected evt_1 to evt_3 and no URL path in the output:\n%s", ids, out)
	}
}

// A droppingListener closes every connection until startAccepting is closed.
type droppingListener struct {
	net.Listener
	startAccepting chan struct{}
}

func (d *droppingListener) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case <-d.startAccepting:
			return conn, nil
		default:
			conn.Close()
		}
	}
}

func TestForwarder_FeedInAnotherProfile_ReturnsError(t *testing.T) {
	t.Parallel()
	client, app := servertest.StartServer(t).Client.For("acme"), servertest.NewReceiver(t)
	servertest.PublishEvent(t, client, tidings.Event{})
	p, _ := profile.GetBuiltin("foreshock")
	_, keys := generateKeys(t, p)
	ctx, cancel := context.WithTimeout(t.Context(), testutil.DefaultTimeout)
	defer cancel()
	f := forwarder.Forwarder{Client: client, Profile: p, Keys: keys, AppURL: testutil.RequireValue(url.Parse(app.URL))(t), Out: &outputBuffer{}}
	if err := f.Run(ctx); !strings.Contains(fmt.Sprint(err), "not in profile foreshock") || len(app.ListRequests()) > 0 {
		t.Errorf("err=%v, requestCount=%d; expected a profile error and no request", err, len(app.ListRequests()))
	}
}
