//go:build linux

package faults

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	// maxDuplicatesPerFault is the most attempts of one destination that can be unrecorded: its concurrency limit, plus the results awaiting a commit.
	maxDuplicatesPerFault = 32 + 128
	memoryLimitKiB        = 512 << 10
)

type runTotals struct {
	deliveryCount, suppressedCount, replayedCount, duplicateCount, unrecordedCount, peakMemoryKiB int
}

// verifyFinalState waits for the queues to drain, and compares the deliveries that the API lists with the requests that were received.
func (r *testRun) verifyFinalState() {
	r.verifyHealthyDestinations()
	r.areReceiversHealthy.Store(true)
	r.waitForEmptyQueues(durability, healthy, flaky, unresponsive)
	r.replayFailures()
	r.waitForEmptyQueues(failureVisibility, healthy, flaky, unresponsive)
	for _, t := range r.tenants {
		for _, d := range t.destinations {
			r.verifyDeliveries(d)
		}
	}
	for _, n := range r.deployment.nodes {
		n.recordPeakMemory()
		if n.peakMemoryKiB > memoryLimitKiB {
			r.report.addViolation(destinationIsolation, "peak memory of a node is %d MiB, expected at most %d MiB", n.peakMemoryKiB>>10, memoryLimitKiB>>10)
		}
		r.totals.peakMemoryKiB = max(r.totals.peakMemoryKiB, n.peakMemoryKiB)
		r.verifyNoPlaintextSecrets(n)
	}
}

// waitForEmptyQueues waits until no destination with one of behaviors has a pending delivery. A stalled one violates g.
func (r *testRun) waitForEmptyQueues(g guarantee, behaviors ...receiverBehavior) {
	for _, t := range r.tenants {
		for _, d := range t.destinations {
			if slices.Contains(behaviors, d.behavior) {
				r.waitForEmptyQueue(g, d)
			}
		}
	}
}

// waitForEmptyQueue has no overall deadline. It times out only if d receives no request for DefaultTimeout.
func (r *testRun) waitForEmptyQueue(g guarantee, d *destination) {
	lastProgressAt, lastRequestCount := time.Now(), 0
	for {
		pending, isFound := r.findPendingDelivery(d)
		if !isFound {
			return
		}
		if requestCount := d.countRequests(); requestCount != lastRequestCount {
			lastProgressAt, lastRequestCount = time.Now(), requestCount
		} else if time.Since(lastProgressAt) > testutil.DefaultTimeout {
			r.report.addViolation(g, "%s received no request for %s while event %s was pending", d, testutil.DefaultTimeout, pending.EventID)
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// verifyHealthyDestinations must run before the replay, which would mask deliveries that failed without cause.
func (r *testRun) verifyHealthyDestinations() {
	for _, t := range r.tenants {
		t.runLocked(func() {
			for _, d := range t.destinations {
				for e := range t.iterateEvents {
					if d.behavior == healthy && d.getCounts(e).acceptedCount == 0 && !t.isSuppressionRequested(e) {
						r.report.addViolation(destinationIsolation, "%s has no pending delivery, but never received event %s", d, e.formatID())
					}
				}
			}
		})
	}
}

func (d *destination) countRequests() (sum int) {
	d.tenant.runLocked(func() {
		for _, list := range d.countsByStream {
			for _, counts := range list {
				sum += int(counts.requestCount)
			}
		}
	})
	return sum
}

func (r *testRun) findPendingDelivery(d *destination) (first tidings.Delivery, isFound bool) {
	query := tidings.DeliveryQuery{Destination: string(d.behavior), State: tidings.Pending, Limit: 1}
	r.callWithRetry(d.tenant, sequentialTimeout, func(ctx context.Context, c *tidings.Client) error {
		for delivery, err := range c.Deliveries(ctx, query) {
			first, isFound = delivery, true
			return err
		}
		isFound = false
		return nil
	})
	return first, isFound
}

func (r *testRun) replayFailures() {
	for _, t := range r.tenants {
		var replay tidings.Replay
		r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) (err error) {
			replay, err = c.StartReplay(tidings.WithIdempotencyKey(ctx, "replay"), tidings.ReplayRange{Since: r.startedAt.Add(-time.Minute)})
			return err
		})
		testutil.WaitUntil(r.t, "the replay is done", func() bool {
			r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) error {
				latest, err := c.Replay(ctx, replay.ID)
				replay.State, replay.Count = latest.State, latest.Count
				return err
			})
			return replay.State == tidings.Done
		})
		r.totals.replayedCount += int(replay.Count)
	}
}

func (r *testRun) verifyDeliveries(d *destination) {
	t, client := d.tenant, r.deployment.nodes[0].Client
	client.Retries = 5
	var duplicateCount, unrecordedCount int
	var sampleDeliveryID string
	for delivery, err := range client.For(t.name).Deliveries(r.t.Context(), tidings.DeliveryQuery{Destination: string(d.behavior), Limit: 1000}) {
		testutil.RequireNoError(r.t, err)
		e, ok := parseEventID(delivery.EventID)
		sampleDeliveryID = delivery.ID
		if !ok || e.tenant != t.name || !d.isSubscribedTo(e) {
			r.report.addViolation(tenantIsolation, "%s has a delivery of event %s, to which it is not subscribed", d, delivery.EventID)
			continue
		}
		t.runLocked(func() {
			counts := d.getCounts(e)
			incrementSaturating(&counts.listedCount)
			r.totals.deliveryCount++
			duplicateCount += max(0, int(counts.acceptedCount)-1)
			switch {
			case delivery.State == tidings.Succeeded && counts.acceptedCount > 0:
				unrecordedCount += max(0, int(counts.requestCount)-delivery.AttemptCount)
			case delivery.State == tidings.Succeeded && counts.requestCount == 0:
				r.report.addViolation(durability, "event %s was never received by %s, but its delivery is listed as succeeded", e.formatID(), d)
			case delivery.State == tidings.Succeeded:
				r.report.addViolation(failureVisibility, "event %s was rejected by %s, but its delivery is listed as succeeded", e.formatID(), d)
			case t.isSuppressionRequested(e) && delivery.State == tidings.Failed:
				r.totals.suppressedCount++
			case delivery.LastFailure != tidings.FailureTimeout || counts.acceptedCount == 0: // under CPU load, an accepted request can exceed the short timeout
				r.report.addViolation(failureVisibility, "delivery of event %s to %s has state=%s reason=%s after the replay, expected succeeded", e.formatID(), d, delivery.State, delivery.Reason)
			}
		})
	}
	t.runLocked(func() { r.verifyDeliveryCounts(d) })
	if d.behavior != healthy {
		duplicateCount = 0 // a response that arrives after the timeout justifies a duplicate
	}
	if max(duplicateCount, unrecordedCount) > r.faultCount*maxDuplicatesPerFault {
		r.report.addViolation(deliveryUniqueness, "%s had %d duplicate and %d unrecorded attempts, expected at most %d after %d faults",
			d, duplicateCount, unrecordedCount, r.faultCount*maxDuplicatesPerFault, r.faultCount)
	}
	r.totals.duplicateCount += duplicateCount
	r.totals.unrecordedCount += unrecordedCount
	if _, err := client.For("other-tenant").Delivery(r.t.Context(), sampleDeliveryID); sampleDeliveryID != "" && !tidings.HasCode(err, tidings.CodeNotFound) {
		r.report.addViolation(tenantIsolation, "reading a delivery of %s as another tenant returned error=%v, expected not_found", d, err)
	}
}

func (r *testRun) verifyDeliveryCounts(d *destination) {
	for e := range d.tenant.iterateEvents {
		if counts := d.getCounts(e); counts.listedCount > 1 {
			r.report.addViolation(deliveryUniqueness, "event %s has %d deliveries to %s, expected 1", e.formatID(), counts.listedCount, d)
		} else if counts.listedCount == 0 && d.isSubscribedTo(e) && (counts.requestCount > 0 || d.tenant.isRoutingRequired(e)) {
			r.report.addViolation(durability, "event %s was acknowledged, but has no delivery to %s", e.formatID(), d)
		}
	}
}

// verifyNoPlaintextSecrets searches a node's log and, on SQLite, its data files for plaintext secrets.
func (r *testRun) verifyNoPlaintextSecrets(n *node) {
	searchContent := func(source string, content []byte) {
		for _, secret := range []string{canary, "whsec_", servertest.AdminKey, servertest.MasterKey} {
			if bytes.Contains(content, []byte(secret)) {
				r.report.addViolation(secretConfidentiality, "%s contains %q", source, secret)
			}
		}
	}
	searchContent("the log", []byte(n.GetLog()))
	for _, path := range testutil.RequireValue(filepath.Glob(filepath.Join(n.DataDirectory, "*")))(r.t) {
		file := testutil.RequireValue(os.Open(path))(r.t)
		const chunkSize, overlap = 1 << 20, 64
		buffer := make([]byte, chunkSize+overlap)
		for offset, size := int64(0), chunkSize; size >= chunkSize; offset += chunkSize {
			size, _ = file.ReadAt(buffer, offset) // a short read ends the loop
			searchContent(filepath.Base(path), buffer[:size])
		}
		file.Close()
	}
}

func (r *testRun) formatSummary() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d, %s, %d faults\n", r.seed, time.Since(r.startedAt).Round(time.Second), r.faultCount)
	for _, name := range slices.Sorted(maps.Keys(r.injectedCounts)) {
		fmt.Fprintf(&text, "  %s: %d\n", name, r.injectedCounts[name])
	}
	suppressionCount := 0
	for _, t := range r.tenants {
		suppressionCount += len(t.suppressions)
	}
	fmt.Fprintf(&text, "events acknowledged: %d\ncalls rejected with 503: %d\nrotations: %d\nsuppressions: %d\nrequests received: %d\n",
		r.acknowledgedCount.Load(), r.unavailableCount.Load(), r.appliedChangeCount.Load(), suppressionCount, r.requestCount.Load())
	s := r.totals
	fmt.Fprintf(&text, "deliveries: %d\n  failed as suppressed: %d\n  failed and replayed: %d\nduplicates to healthy receivers: %d\nattempts unrecorded or numbered twice: %d\npeak memory of a node: %d MiB",
		s.deliveryCount, s.suppressedCount, s.replayedCount, s.duplicateCount, s.unrecordedCount, s.peakMemoryKiB>>10)
	return text.String()
}
