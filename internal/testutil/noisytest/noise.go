// Package noisytest runs tenants that use as much of a server as its limits allow, and a quiet tenant that must not notice them.
package noisytest

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

// TenantPrefix starts the name of every noisy tenant.
const TenantPrefix = "noisy-"

// A Target is a server that the test started, which may send to loopback addresses.
type Target struct {
	URL, AdminKey string // the URL's scheme must be http
}

// A Behavior is one way in which a tenant can exhaust a shared resource. Each runs as a tenant of its own.
type Behavior struct {
	Name  string
	start func(*noisyTenant)
}

// StartNoise sets behaviors up, and runs them until stop is called or the test ends. scale multiplies their counts, and 1 is full size.
// After the setup they ignore all errors, so the server may reject them or restart. Each may be started once on a database.
func StartNoise(t testing.TB, target Target, scale float64, behaviors ...Behavior) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	stop = func() {
		cancel()
		workers.Wait()
	}
	t.Cleanup(stop)
	var loops []func()
	for _, behavior := range behaviors {
		tenant := &noisyTenant{t: t, ctx: ctx, target: target, scale: scale, name: TenantPrefix + behavior.Name}
		tenant.admin = newClient(t, target, target.AdminKey).For(tenant.name)
		behavior.start(tenant)
		loops = append(loops, tenant.loops...)
	}
	for _, loop := range loops {
		workers.Go(loop)
	}
	return stop
}

func newClient(t testing.TB, target Target, key string) *tidings.Client {
	client := tidings.NewClient(target.URL, key)
	client.Retries = 0
	t.Cleanup(client.HTTP.CloseIdleConnections)
	return client
}

func createKey(t testing.TB, admin *tidings.Client, role tidings.Role) string {
	return testutil.RequireValue(admin.CreateKey(t.Context(), tidings.NewKey{Role: role}))(t).Key
}

// newEvent returns an event whose data has size bytes, which must be at least 8.
func newEvent(size int) tidings.Event {
	return tidings.Event{Type: "load.test", Data: []byte(`{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}`)}
}

// A noisyTenant is the state of one running Behavior.
type noisyTenant struct {
	t      testing.TB
	ctx    context.Context
	target Target
	scale  float64
	name   string
	admin  *tidings.Client // scoped to the tenant
	loops  []func()
}

func (n *noisyTenant) scaleCount(count int) int { return max(1, int(float64(count)*n.scale)) }

func (n *noisyTenant) createClient(role tidings.Role) *tidings.Client {
	return newClient(n.t, n.target, createKey(n.t, n.admin, role))
}

// addWorkers repeats step on workerCount goroutines. A worker pauses for interval after each step, and for a second after an error.
func (n *noisyTenant) addWorkers(workerCount int, interval time.Duration, step func() error) {
	for range workerCount {
		n.loops = append(n.loops, func() {
			for n.ctx.Err() == nil {
				pause := interval
				if step() != nil {
					pause = time.Second // as Retry-After requests
				}
				waitForDuration(n.ctx, pause)
			}
		})
	}
}

func waitForDuration(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// sendAndStall sends the start of a raw request, and then neither writes nor reads for stallDuration.
func (n *noisyTenant) sendAndStall(requestLine, key string, contentLength int, body []byte) error {
	const stallDuration = 20 * time.Second
	server, err := url.Parse(n.target.URL)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(n.ctx, "tcp", server.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(n.ctx, func() { conn.Close() })()
	header := fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", requestLine, server.Host, key, contentLength)
	if _, err := (&net.Buffers{header, body}).WriteTo(conn); err != nil {
		return err
	}
	waitForDuration(n.ctx, stallDuration)
	return nil
}

// startReceiver returns the URL of a receiver that responds 200 after getDelay, or as soon as the noise stops.
func (n *noisyTenant) startReceiver(getDelay func() time.Duration) string {
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // fails only if the server has given up
		select {
		case <-n.ctx.Done():
		case <-r.Context().Done():
		case <-time.After(getDelay()):
		}
	}))
	n.t.Cleanup(receiver.Close)
	return receiver.URL
}

func (n *noisyTenant) createDestinations(count int, getDelay func() time.Duration) {
	testutil.RequireValue(n.admin.SetTenant(n.ctx, n.name, tidings.TenantChange{MaxDestinations: &count}))(n.t)
	receiverURL := n.startReceiver(getDelay)
	for range count {
		testutil.RequireValue(n.admin.CreateDestination(n.ctx, tidings.NewDestination{URL: &receiverURL}))(n.t)
	}
}

// addPublishers publishes events as one batch, again and again.
func (n *noisyTenant) addPublishers(workerCount int, interval time.Duration, events []tidings.Event) {
	publisher := n.createClient(tidings.RolePublisher)
	n.addWorkers(workerCount, interval, func() error {
		_, err := publisher.PublishBatch(n.ctx, events)
		return err
	})
}
