package egress

import (
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestComputeSocketLimits_FileLimit_IsBoundedByFilesAndMemory(t *testing.T) {
	for fileLimit, expected := range map[uint64]int{1024: 256, 10240: 2560, 65536: 6144, math.MaxUint64: 6144} {
		testutil.AssertEqual(t, fmt.Sprint("fileLimit=", fileLimit), ComputeSocketLimits(fileLimit).Idle, expected)
	}
}

func TestSocketPool_KeepAliveHint_ClosesOnlyThatHostsConnections(t *testing.T) {
	c := newClient(t, Config{AllowedNetworks: loopbackNetworks})
	plainServer := startServer(t, okHandler)
	hintingServer := startServer(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Keep-Alive", "timeout=1, max=100") })
	for _, server := range []*egresstest.Server{plainServer, hintingServer, hintingServer} {
		assertStatus(t, sendEmptyObject(t, newTarget(t, c, server.URL, nil)), http.StatusOK)
	}
	testutil.WaitUntil(t, "the connection with a hint is closed", func() bool { return hintingServer.CountOpenConnections() == 0 })
	testutil.AssertEqual(t, "open connections without a hint", plainServer.CountOpenConnections(), 1)
}

func TestSocketPool_IdleCloseRacesWithRequest_SendsExactlyOnce(t *testing.T) {
	runOnEachProtocol(t, func(t *testing.T, startTLSServer func(http.HandlerFunc) *egresstest.Server, config Config) {
		const workerCount, requestsPerWorker = 8, 50
		var requestCount atomic.Int64
		server := startTLSServer(func(http.ResponseWriter, *http.Request) { requestCount.Add(1) })
		target := newTarget(t, newClient(t, config), server.URL, nil)
		// The timeout is approximately the interval between requests.
		target.endpoint.host.learnedTimeout.Store(&learnedTimeout{timeout: 5 * time.Microsecond, expiresAt: time.Now().Add(time.Hour)})
		runConcurrently(workerCount, func() {
			for range requestsPerWorker {
				assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
			}
		})
		if requestCount.Load() != workerCount*requestsPerWorker {
			t.Errorf("requestCount=%d, expected %d", requestCount.Load(), workerCount*requestsPerWorker)
		}
	})
}
