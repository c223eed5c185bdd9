package ingest

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/engine/stats"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.RunTests(m)) }

// A fixture is a committer with one destination. It has no loop: the test commits each group.
type fixture struct {
	*Committer
	t   *testing.T
	log *strings.Builder
}

func runOnEachDatabase(t *testing.T, test func(*testing.T, fixture)) {
	pgtest.RunOnEachDatabase(t, func(t *testing.T, url string) { test(t, newFixture(t, url)) })
}

func newFixture(t *testing.T, url string) fixture {
	var logOutput strings.Builder
	log, clock, metrics := slog.New(slog.NewTextHandler(&logOutput, nil)), cluster.NewClock(time.Now), telemetry.NewMetrics("test", time.Now, nil)
	s := testutil.RequireValue(store.OpenStore(t.Context(), store.Config{Directory: t.TempDir(), URL: url,
		MasterKey: "a-master-key-that-is-only-for-tests", DefaultProfile: "standard", Now: clock.GetTime, Log: log}))(t)
	t.Cleanup(func() { testutil.RequireNoError(t, s.Close()) })
	node := testutil.RequireValue(cluster.JoinCluster(t.Context(), s, clock, log, metrics))(t)
	testutil.RequireNoError(t, s.RunTransaction(t.Context(), func(tx *store.Tx) error {
		tenant, err := tx.EnsureTenant("acme")
		return errors.Join(err, tx.SaveDestination(&domain.Destination{Tenant: "acme", TenantKey: tenant.Key, ID: "hook", State: tidings.Active}))
	}))
	deps := Dependencies{Store: s, Node: node, Routing: routing.NewCache(s), Catalog: testutil.RequireValue(catalog.LoadCatalog(""))(t),
		Stats: stats.NewRecorder(s, runloop.FailureReporter{Log: log, Counter: metrics}), Log: log, Metrics: metrics}
	return fixture{NewCommitter(deps), t, &logOutput}
}

// enqueueRequests returns once requests are pending. waitForCommit returns once they are completed.
func (f fixture) enqueueRequests(requests ...*PublishRequest) (waitForCommit func()) {
	done := make(chan struct{})
	go func() {
		f.PublishRequests(requests...)
		close(done)
	}()
	<-f.queue.readySignal
	return func() { <-done }
}

// commitPending commits the pending requests together with results, and returns the new jobs.
func (f fixture) commitPending(results ...*domain.Result) (jobs []domain.Job) {
	group := cmp.Or(f.queue.dequeueGroup(1), newCommitGroup())
	defer f.queue.finishGroup(group)
	for _, result := range results {
		group.addResult(result)
	}
	f.commitOrSplit(f.t.Context(), group, func(c Commit) { jobs = append(jobs, c.DispatchableJobs...) })
	return jobs
}

func newRequest(eventIDs ...string) *PublishRequest {
	request := &PublishRequest{}
	for _, id := range eventIDs {
		request.Events = append(request.Events, &PendingEvent{Tenant: "acme", ID: id, Type: "a", Data: []byte(`{}`)})
	}
	return request
}

func (f fixture) createJob() domain.Job {
	defer f.enqueueRequests(newRequest("event"))()
	return f.commitPending()[0]
}

func (f fixture) newResult(job domain.Job, state tidings.DeliveryState, reason tidings.Reason) *domain.Result {
	now := f.deps.Store.GetTime()
	return &domain.Result{Job: job, State: state, Reason: reason, DueAt: now, Node: f.deps.Node.GetMembership().Self, Attempt: &domain.Attempt{StartedAt: now}}
}

func (f fixture) assertDelivery(job domain.Job, expectedState tidings.DeliveryState, expectedAttemptCount int) {
	f.t.Helper()
	reader := f.deps.Store.NewReader(f.t.Context())
	delivery := testutil.RequireValue(reader.GetDelivery(job.GetDeliveryKey()))(f.t)
	testutil.AssertEqual(f.t, "state", delivery.State, expectedState)
	testutil.AssertEqual(f.t, "attempt count", len(testutil.RequireValue(reader.ListAttempts(delivery))(f.t)), expectedAttemptCount)
}

func TestCommitOrSplit_ConstraintViolation_FailsOnlyThatRequest(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		job := f.createJob()
		// The second event of invalid reuses an id without HasClientID, which only the unique index detects.
		before, invalid, after := newRequest("before"), newRequest("rolled-back", "event"), newRequest("after")
		waitForCommit := f.enqueueRequests(before, invalid, after)
		jobs := f.commitPending(f.newResult(job, tidings.Succeeded, ""))
		waitForCommit()

		testutil.RequireNoError(t, errors.Join(before.Err, after.Err))
		if invalid.Err == nil || errors.Is(invalid.Err, store.ErrUnavailable) {
			t.Errorf("err=%v, expected a permanent error", invalid.Err)
		}
		testutil.AssertEqual(t, "job count", len(jobs), 2)
		for id, isStored := range map[string]bool{"before": true, "rolled-back": false, "after": true} {
			_, err := f.deps.Store.NewReader(t.Context()).GetEvent("acme", id)
			testutil.AssertEqual(t, id+" is stored", err == nil, isStored)
		}
		f.assertDelivery(job, tidings.Succeeded, 1)
		testutil.AssertEqual(t, "logged splits", strings.Count(f.log.String(), "requestCount=3 resultCount=1"), 1)
	})
}

func TestRecordResults_StaleOrRepeated_InsertsAttemptOnceAndKeepsState(t *testing.T) {
	runOnEachDatabase(t, func(_ *testing.T, f fixture) {
		job := f.createJob()
		staleJob := job
		staleJob.Generation--
		f.commitPending(f.newResult(staleJob, tidings.Failed, tidings.Gone))
		f.assertDelivery(job, tidings.Pending, 1)

		success := f.newResult(job, tidings.Succeeded, "")
		f.commitPending(success)
		f.commitPending(success)
		f.commitPending(f.newResult(job, tidings.Pending, ""))
		f.commitPending(f.newResult(job, tidings.Failed, tidings.RetriesExhausted))
		f.assertDelivery(job, tidings.Succeeded, 4)
	})
}

func TestPublishRequests_QueueFull_RejectsUntilItDrains(t *testing.T) {
	f := newFixture(t, "")
	f.queue.pending.pendingCost.AddUsage("other", maxPendingCost)
	rejected := newRequest("rejected")
	f.PublishRequests(rejected)
	if !errors.Is(rejected.Err, store.ErrUnavailable) {
		t.Errorf("err=%v, expected ErrUnavailable", rejected.Err)
	}
	f.queue.pending.pendingCost.RemoveUsage("other", maxPendingCost)
	f.assertDelivery(f.createJob(), tidings.Pending, 0)
}
