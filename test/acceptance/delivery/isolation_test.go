package delivery

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// blockingURL is never dialed, because withBlockingDial intercepts it.
const blockingURL = "http://127.0.0.1:1"

// withBlockingDial blocks each dial of blockingURL until the server stops, and counts it in dialCount.
func withBlockingDial(dialCount *atomic.Int64) servertest.Option {
	return func(c *server.Config) {
		dialCount.Store(0)
		c.Egress.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			if "http://"+address != blockingURL {
				return new(net.Dialer).DialContext(ctx, network, address)
			}
			dialCount.Add(1)
			<-ctx.Done()
			return nil, ctx.Err()
		}
	}
}

func buildPayload(size int) []byte { return []byte(`{"pad":"` + strings.Repeat("x", size-10) + `"}`) }

func assertHealthyTenantIsServed(t *testing.T, s *servertest.Server) {
	t.Helper()
	client := s.Client.For("healthy")
	servertest.CreateReceiverDestination(t, client, destinationChange{})
	publishEvents(t, client, 100, nil)
	servertest.WaitForEmptyQueue(t, client)
}

func TestGuarantee_UnresponsiveDestination_DoesNotBlockOthers(t *testing.T) {
	for name, scenario := range map[string]struct{ tenantCount, destinationCount, eventCount, payloadSize, minDialCount int }{
		"large backlog":     {1, 1, 5000, 100, 2},
		"1000 destinations": {10, 100, 3, 100, 2000},
		"large payloads":    {1, 100, 3, 1 << 20, 100},
	} {
		t.Run(name, func(t *testing.T) {
			var dialCount atomic.Int64
			runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, _ *tidings.Client) {
				for i := range scenario.tenantCount {
					client := s.Client.For(fmt.Sprint("blocked", i))
					for range scenario.destinationCount {
						createDestination(t, client, "", blockingURL, destinationChange{Timeout: longTimeout})
					}
					publishEvents(t, client, scenario.eventCount, func(_ int, e *tidings.Event) { e.Data = buildPayload(scenario.payloadSize) })
				}
				testutil.WaitUntil(t, "minDialCount dials are blocked", func() bool { return dialCount.Load() >= int64(scenario.minDialCount) })
				assertHealthyTenantIsServed(t, s)
				if actual := int(dialCount.Load()); actual > 2*scenario.tenantCount*scenario.destinationCount || actual*scenario.payloadSize > 128<<20 {
					t.Errorf("%d blocked attempts with payloadSize=%d, expected at most 2 per destination and 128 MiB in total", actual, scenario.payloadSize)
				}
			}, withBlockingDial(&dialCount))
		})
	}
}

// This test is not parallel, because it measures the process heap.
func TestDispatch_LargeBacklog_DoesNotGrowHeap(t *testing.T) {
	measureHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second collection clears each sync.Pool
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s := servertest.StartServer(t, withBlockingDial(new(atomic.Int64)))
	client := s.Client.For("acme")
	createDestination(t, client, "", blockingURL, destinationChange{Timeout: longTimeout})
	initialHeap := measureHeap()
	const backlogBytes, size = 32 << 20, 64 << 10
	for range 8 {
		publishEvents(t, client, backlogBytes/size/8, func(_ int, e *tidings.Event) { e.ID, e.Data = "", buildPayload(size) })
	}
	assertHealthyTenantIsServed(t, s)
	if growth := measureHeap() - initialHeap; growth > backlogBytes/4 {
		t.Errorf("backlogBytes=%d: heap growth=%d, expected at most a quarter of the backlog", backlogBytes, growth)
	}
}

func TestConcurrencyLimit_EachResponse_IncreasesByOne(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Timeout: longTimeout})
		responses := make(chan struct{})
		receiver.SetHandler(func(http.ResponseWriter, servertest.Request) {
			select {
			case <-responses:
			case <-t.Context().Done():
			}
		})
		publishEvents(t, client, 200, nil)
		for responseCount := range 50 {
			expected := responseCount + min(2+responseCount, 32)
			testutil.WaitUntil(t, "the concurrency limit is reached", func() bool { return len(receiver.ListRequests()) >= expected })
			if responseCount == 49 {
				assertHealthyTenantIsServed(t, s) // gives an excess request time to arrive
			}
			if actual := len(receiver.ListRequests()); actual != expected {
				t.Fatalf("responseCount=%d: inFlightCount=%d, expected %d", responseCount, actual-responseCount, expected-responseCount)
			}
			responses <- struct{}{}
		}
	})
}

func TestEgress_ManyDeliveries_ReusesConnections(t *testing.T) {
	t.Parallel()
	ca := egresstest.NewCA(t)
	s := servertest.StartServer(t, func(c *server.Config) { c.Egress.RootCAs = ca.NewCertPool() })
	for _, protoMajor := range []int{1, 2} {
		var receivedCount atomic.Int64
		receiver := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("receiver"), EnablesHTTP2: protoMajor == 2},
			http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if _, err := io.Copy(io.Discard, r.Body); err == nil && r.ProtoMajor == protoMajor {
					receivedCount.Add(1)
				}
				fmt.Fprint(w, "ok")
			}))
		client := s.Client.For(fmt.Sprint("http", protoMajor))
		createDestination(t, client, "", receiver.URL, destinationChange{})
		publishEvents(t, client, 2000, nil)
		// During a slow handshake, its attempt may use another connection and the next attempt may dial again.
		servertest.WaitForEmptyQueue(t, client)
		if receivedCount.Load() != 2000 || receiver.CountAcceptedConnections() > 4*32 {
			t.Errorf("%d deliveries over HTTP/%d used %d connections, expected 2000 deliveries and at most 128 connections", receivedCount.Load(), protoMajor, receiver.CountAcceptedConnections())
		}
	}
}
