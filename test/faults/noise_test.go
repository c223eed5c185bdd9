//go:build linux

package faults

import (
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/noisytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// lightBehaviors hold a resource without using much CPU. heavyBehaviors keep the database busy.
var (
	lightBehaviors = []noisytest.Behavior{noisytest.UnreadFeeds, noisytest.LargeFilters, noisytest.StalledUploads,
		noisytest.IdleLongPolls, noisytest.SlowDestinations, noisytest.HungDestinations}
	heavyBehaviors = []noisytest.Behavior{noisytest.FanOutBatches, noisytest.SlowLargePayloads}
)

// startLoadBalancer returns an address that stays valid across restarts. Each connection goes to a random node, and fails if that node is down.
func (r *testRun) startLoadBalancer() noisytest.Target {
	listener := testutil.RequireValue(net.Listen("tcp", "127.0.0.1:0"))(r.t)
	r.t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forwardConnection(client, r.deployment.nodes[rand.IntN(len(r.deployment.nodes))])
		}
	}()
	return noisytest.Target{URL: "http://" + listener.Addr().String(), AdminKey: servertest.AdminKey}
}

func forwardConnection(client net.Conn, target *node) {
	defer client.Close()
	url := target.url.Load()
	if url == nil {
		return
	}
	server, err := net.Dial("tcp", strings.TrimPrefix(*url, "http://"))
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // an error ends the connection, as EOF does
	}()
	_, _ = io.Copy(client, server)
}

// verifyProgress requires a request at the healthy receiver of t within each progressTimeout, until the load stops.
func (r *testRun) verifyProgress(t *tenant) {
	healthyDestination := t.destinations[0]
	lastProgressAt, lastRequestCount := time.Now(), 0
	for ; !r.isLoadStopped.Load(); time.Sleep(250 * time.Millisecond) {
		if requestCount := healthyDestination.countRequests(); requestCount != lastRequestCount {
			lastProgressAt, lastRequestCount = time.Now(), requestCount
		} else if time.Since(lastProgressAt) > r.progressTimeout {
			r.report.addViolation(tenantProgress, "%s received no request for %s during the load", healthyDestination, r.progressTimeout)
			return
		}
	}
}

// verifyNewTenant must run after the faults and during the noise. Its requests are not retried.
func (r *testRun) verifyNewTenant(target noisytest.Target) {
	for _, n := range r.deployment.nodes {
		testutil.WaitUntil(r.t, "the node is ready", func() bool {
			response, err := n.Client.HTTP.Get(n.URL + "/readyz")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
	if err := noisytest.NewQuietTenant(r.t, target).UseEachResource(r.t.Context()); err != nil {
		r.report.addViolation(tenantProgress, "a new tenant failed to %v", err)
	}
}
