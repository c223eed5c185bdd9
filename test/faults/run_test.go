//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/noisytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// A runConfig sets the load and the faults of a run. The load continues until every count is reached.
type runConfig struct {
	seed                    uint64
	faultKinds              []fault
	faultCount              int
	eventCount, changeCount int64
	eventsPerSecond         int
	noiseBehaviors          []noisytest.Behavior
	noiseScale              float64
	progressTimeout         time.Duration
}

type testRun struct {
	runConfig
	t          *testing.T
	deployment *deployment
	tenants    []*tenant
	report     *violationReport
	startedAt  time.Time

	isLoadStopped, isPublishingDone, areReceiversHealthy                  atomic.Bool
	acknowledgedCount, appliedChangeCount, requestCount, unavailableCount atomic.Int64
	injectedCounts                                                        map[string]int
	totals                                                                runTotals
}

func executeRun(t *testing.T, system *deployment, config runConfig) *testRun {
	r := &testRun{runConfig: config, t: t, deployment: system, report: newViolationReport(), startedAt: time.Now(), injectedCounts: map[string]int{}}
	r.createDestinations()
	loadBalancer := r.startLoadBalancer()
	stopNoise := noisytest.StartNoise(t, loadBalancer, r.noiseScale, r.noiseBehaviors...)
	var readers, writers sync.WaitGroup
	for i, tenant := range r.tenants {
		readers.Go(func() { r.verifyFeed(tenant) })
		readers.Go(func() { r.verifyProgress(tenant) })
		for stream := range streamCount {
			writers.Go(func() { r.publishStream(tenant, stream, rand.New(rand.NewPCG(r.seed, uint64(2+i*streamCount+stream)))) })
		}
	}
	writers.Go(r.runConfigChanges)
	r.injectFaults()
	for !t.Failed() && (r.acknowledgedCount.Load() < r.eventCount || r.appliedChangeCount.Load() < r.changeCount) {
		time.Sleep(50 * time.Millisecond)
	}
	// The last change is verified only by events that are published after it.
	time.Sleep(300 * time.Millisecond)
	r.isLoadStopped.Store(true)
	writers.Wait()
	r.isPublishingDone.Store(true)
	readers.Wait()
	if t.Failed() {
		t.Fatalf("the run was aborted; violations so far: %q", r.report.formatViolations())
	}
	r.waitForEmptyQueues(destinationIsolation, healthy) // during the noise, and while the other receivers are still failing
	if len(r.noiseBehaviors) > 0 {
		r.verifyNewTenant(loadBalancer)
	}
	stopNoise()
	r.verifyFinalState()
	return r
}

func (r *testRun) createDestinations() {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, request *http.Request) {
		r.report.addViolation(noRedirects, "the redirect target %s was requested", request.URL)
	})
	receivers := httptest.NewServer(mux)
	r.t.Cleanup(receivers.Close)
	for i := range tenantCount {
		t := &tenant{name: fmt.Sprintf("t%d", i), suppressions: map[string]*suppression{}}
		r.tenants = append(r.tenants, t)
		behaviors := []receiverBehavior{healthy, flaky}
		if i == 0 {
			behaviors = append(behaviors, unresponsive)
		}
		for _, behavior := range behaviors {
			d := &destination{tenant: t, behavior: behavior}
			path := "/" + canary + "/" + d.String()
			mux.Handle("POST "+path, r.newReceiverHandler(d))
			settings := buildDestinationSettings(behavior)
			settings.URL, settings.Headers = new(receivers.URL+path), &map[string]string{"X-Token": canary}
			r.callWithRetry(t, sequentialTimeout, func(ctx context.Context, c *tidings.Client) error {
				created, err := c.CreateDestination(tidings.WithIdempotencyKey(ctx, path), tidings.NewDestination{ID: string(behavior), DestinationChange: settings})
				d.secrets = []signingSecret{{created.SigningSecret, &watermark{}}}
				return err
			})
			t.destinations = append(t.destinations, d)
		}
	}
}

func buildDestinationSettings(behavior receiverBehavior) tidings.DestinationChange {
	buildRetrySchedule := func(count int, delay time.Duration) *tidings.Retry {
		return servertest.NewRetrySchedule(slices.Repeat([]time.Duration{delay}, count)...)
	}
	if behavior == healthy {
		return tidings.DestinationChange{Retry: buildRetrySchedule(20, time.Second)}
	}
	settings := tidings.DestinationChange{Retry: buildRetrySchedule(2, 50*time.Millisecond), Timeout: new(tidings.Duration(500 * time.Millisecond))}
	if behavior == flaky {
		settings.EventTypes = &[]string{flaggedType}
	}
	return settings
}

const (
	// After failoverTimeout, a call to a suspended node is retried on another, so the two requests race when it resumes.
	failoverTimeout = 3 * time.Second
	// A call with sequentialTimeout waits for its response, because it must not take effect after the next call.
	sequentialTimeout = 3 * time.Minute
)

// callWithRetry runs operation on random nodes until it succeeds. Otherwise it fails the test and exits the goroutine.
func (r *testRun) callWithRetry(t *tenant, timeout time.Duration, operation func(context.Context, *tidings.Client) error) {
	var err error
	for startedAt := time.Now(); time.Since(startedAt) < sequentialTimeout && !r.t.Failed(); time.Sleep(50 * time.Millisecond) {
		client := r.deployment.pickRandomClient()
		if client == nil {
			continue
		}
		ctx, cancel := context.WithTimeout(r.t.Context(), timeout)
		err = operation(ctx, client.For(t.name))
		cancel()
		if err == nil {
			return
		}
		if problem, ok := errors.AsType[*tidings.Problem](err); ok && problem.Code == tidings.CodeUnavailable {
			r.unavailableCount.Add(1)
		} else if ok {
			r.report.addViolation(apiAvailability, "%s: %v", t.name, err)
			if problem.Status < http.StatusInternalServerError {
				break
			}
		}
	}
	if !r.t.Failed() {
		r.t.Errorf("an API call for tenant %s failed: %v", t.name, err)
	}
	runtime.Goexit()
}
