//go:build unix

package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// A failoverFixture is a two-node cluster in which owner has an in-flight attempt that the receiver blocks.
type failoverFixture struct {
	owner, successor *binarytest.Server
	client           *tidings.Client // connected to successor
	receiver         *servertest.Receiver
	eventID          string
	failFirstAttempt chan struct{} // closing it fails the blocked attempt with 500; later attempts succeed
}

func startFailoverFixture(t testing.TB, url string) failoverFixture {
	f := failoverFixture{owner: binarytest.StartServer(t, "--database", url, "--drain", "0s"), failFirstAttempt: make(chan struct{})}
	_, f.receiver = servertest.CreateReceiverDestination(t, f.owner.Client.For("a"), tidings.DestinationChange{
		Timeout: new(tidings.Duration(time.Minute)), Retry: &tidings.Retry{Delays: []tidings.Duration{}}})
	var requestCount atomic.Int64
	f.receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		if requestCount.Add(1) == 1 {
			select {
			case <-f.failFirstAttempt:
			case <-t.Context().Done():
			}
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	f.eventID = servertest.PublishEvent(t, f.owner.Client.For("a"), tidings.Event{})
	f.receiver.WaitForRequest()
	f.successor = binarytest.StartServer(t, "--database", url)
	f.client = f.successor.Client.For("a")
	return f
}

func (f failoverFixture) assertNextRequestEventID(t testing.TB) {
	if id := f.receiver.WaitForRequest().Header.Get("Webhook-Id"); id != f.eventID {
		t.Errorf("next request has eventID=%s, expected %s", id, f.eventID)
	}
}

func TestCluster_OwnerKilled_SuccessorRetriesAttempt(t *testing.T) {
	t.Parallel()
	f := startFailoverFixture(t, pgtest.CreateDatabase(t))
	f.owner.KillProcess()
	f.assertNextRequestEventID(t)
	servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
}

func TestCluster_OwnerStoppedGracefully_ReleasesLease(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	f := startFailoverFixture(t, url)
	f.owner.StopGracefully()
	// A node counts the members when it joins, so the new node would count a lease that was not released.
	if metrics := fetchMetrics(t, binarytest.StartServer(t, "--database", url)); !strings.Contains(metrics, "\ntidings_nodes 2\n") {
		t.Errorf("the stopped node is still a member:\n%s", metrics)
	}
	f.assertNextRequestEventID(t)
	delivery := servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{State: tidings.Succeeded}, 2)
	if failure := delivery.Attempts[0].Failure; failure != tidings.FailureInterrupted {
		t.Errorf("the first attempt ended with %q, expected interrupted", failure)
	}
}

func TestCluster_ResumedNodeReportsFailure_KeepsSucceededState(t *testing.T) {
	t.Parallel()
	f := startFailoverFixture(t, pgtest.CreateDatabase(t))
	testutil.RequireNoError(t, f.owner.Process.Signal(syscall.SIGSTOP))
	f.assertNextRequestEventID(t)
	servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
	if delivery := f.resumeOwner(t); delivery.State != tidings.Succeeded {
		t.Errorf("the delivery is %s (%s), expected succeeded", delivery.State, delivery.Reason)
	}

	f.successor.StopGracefully()
	f.eventID = servertest.PublishEvent(t, f.owner.Client.For("a"), tidings.Event{})
	f.assertNextRequestEventID(t) // the resumed node has rejoined
}

func TestCluster_ResumedNodeReportsFailureDuringRetry_KeepsPendingState(t *testing.T) {
	t.Parallel()
	f := startFailoverFixture(t, pgtest.StartPgBouncer(t, pgtest.CreateDatabase(t)))
	release := f.receiver.BlockResponses()
	testutil.RequireNoError(t, f.owner.Process.Signal(syscall.SIGSTOP))
	f.assertNextRequestEventID(t)
	if delivery := f.resumeOwner(t); delivery.State != tidings.Pending {
		t.Fatalf("the delivery is %s (%s), expected pending", delivery.State, delivery.Reason)
	}
	release()
	servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
}

// resumeOwner fails the blocked attempt, sends SIGCONT to the owner, and returns the delivery after that attempt is
// recorded.
func (f failoverFixture) resumeOwner(t *testing.T) (delivery tidings.Delivery) {
	close(f.failFirstAttempt)
	testutil.RequireNoError(t, f.owner.Process.Signal(syscall.SIGCONT))
	testutil.WaitUntil(t, "the owner's failed attempt is recorded", func() bool {
		delivery = servertest.WaitForDelivery(t, f.client, tidings.DeliveryQuery{Event: f.eventID}, 0)
		return slices.ContainsFunc(delivery.Attempts, func(a tidings.Attempt) bool { return a.Status == http.StatusInternalServerError })
	})
	return testutil.RequireValue(f.client.Delivery(t.Context(), delivery.ID))(t)
}

// BenchmarkClusterFailover measures the time from the owner's failure until another node retries its in-flight attempt.
func BenchmarkClusterFailover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "suspended": syscall.SIGSTOP, "stopped": syscall.SIGTERM} {
		b.Run(name, func(b *testing.B) {
			var maxFailoverTime time.Duration
			for b.Loop() {
				f := startFailoverFixture(b, pgtest.CreateDatabase(b))
				startedAt := time.Now()
				testutil.RequireNoError(b, f.owner.Process.Signal(signal))
				f.assertNextRequestEventID(b)
				maxFailoverTime = max(maxFailoverTime, time.Since(startedAt))
				f.owner.KillProcess()
				f.successor.KillProcess()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(maxFailoverTime.Seconds(), "longest-s")
		})
	}
}

func fetchMetrics(t *testing.T, node *binarytest.Server) string {
	request := testutil.RequireValue(http.NewRequestWithContext(t.Context(), http.MethodGet, node.URL+"/metrics", nil))(t)
	request.Header.Set("Authorization", "Bearer "+servertest.AdminKey)
	response, err := node.Client.HTTP.Do(request)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	return string(testutil.RequireValue(io.ReadAll(response.Body))(t))
}
