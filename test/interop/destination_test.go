package interop

import (
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/docgentest"
)

// nonCanonicalJSON has different bytes after any decode and encode round trip, or if it is read as Latin-1.
const nonCanonicalJSON = `{"rule": "z<a&b",  "state":"firing",` + "\n" + `"summary":"é 😀 \u00e9 ` + "\u2028" + `","url":"https://example.com/","site":1.10}`

// A testDestination is the only destination of a new tenant. It records the requests that it receives.
type testDestination struct {
	tenant, id string
	initialKey string // the secret or public key before any rotation
	client     *tidings.Client
	requests   chan docgentest.Request
}

func newTestDestination(t *testing.T, admin *tidings.Client, profile string) *testDestination {
	d := &testDestination{tenant: strings.ToLower(rand.Text()), requests: make(chan docgentest.Request, 16)}
	d.client = admin.For(d.tenant)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a truncated body fails verification later
		d.requests <- docgentest.Request{Target: r.RequestURI, Header: r.Header, Body: body}
	}))
	t.Cleanup(receiver.Close)
	created, err := d.client.CreateDestination(t.Context(), tidings.NewDestination{
		URL: new(receiver.URL + "/hooks/a%20b?team=caf%C3%A9&x=1"), Profile: &profile,
	})
	testutil.RequireNoError(t, err)
	d.id, d.initialKey = created.ID, cmp.Or(created.PublicKey, created.SigningSecret)
	return d
}

func (d *testDestination) waitForRequest(t *testing.T) docgentest.Request {
	t.Helper()
	select {
	case request := <-d.requests:
		return request
	case <-time.After(testutil.DefaultTimeout):
		t.Fatal("timed out waiting for a webhook request")
		return docgentest.Request{}
	}
}

func (d *testDestination) deliverEvent(t *testing.T) docgentest.Request {
	t.Helper()
	_, err := d.client.Publish(t.Context(), tidings.Event{Type: "alert.firing", Data: []byte(nonCanonicalJSON)})
	testutil.RequireNoError(t, err)
	return d.waitForRequest(t)
}

func (d *testDestination) deliverTestEvent(t *testing.T) docgentest.Request {
	t.Helper()
	_, err := d.client.TestDestination(t.Context(), d.id, tidings.Test{})
	testutil.RequireNoError(t, err)
	return d.waitForRequest(t)
}

// rotateSecret returns the new secret or public key.
func (d *testDestination) rotateSecret(t *testing.T) string {
	t.Helper()
	secret, err := d.client.RotateSecret(t.Context(), d.id, tidings.Rotation{})
	testutil.RequireNoError(t, err)
	return cmp.Or(secret.PublicKey, secret.SigningSecret)
}
