package ingest

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/testutil"
)

func enqueueWithCost(q *commitQueue, tenant string, cost int) error {
	return q.enqueueRequests([]*PublishRequest{{Events: []*PendingEvent{{Tenant: tenant}}, shareKey: tenant, cost: cost}})
}

func TestDequeueGroup_TenantHasBacklog_OtherTenantOvertakesIt(t *testing.T) {
	q := newCommitQueue()
	for range 6 {
		testutil.RequireNoError(t, enqueueWithCost(q, "n", maxGroupCost/2))
	}
	first := assertNextGroup(t, q, "n n")
	testutil.RequireNoError(t, enqueueWithCost(q, "q", eventCost))
	q.finishGroup(first)
	q.finishGroup(assertNextGroup(t, q, "q n n"))
	assertNextGroup(t, q, "n n")
	testutil.AssertEqual(t, "tenants with a tag", len(q.pending.lastTags), 0)
	testutil.AssertEqual(t, "pending cost", q.getStats().Usage, 0)
}

func TestDequeueGroup_LargeRequests_RunAloneAndPauseOnlyWhileOthersCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commitDuration = time.Second
		q := newCommitQueue()
		for _, cost := range []int{100_000, 100_000, 100_000, eventCost} {
			testutil.RequireNoError(t, enqueueWithCost(q, "n", cost))
		}
		testutil.RequireNoError(t, enqueueWithCost(q, "q", eventCost))
		large := assertNextGroup(t, q, "n")
		concurrent := q.dequeueGroup(1)
		testutil.AssertEqual(t, "tenant beside the large commit", concurrent.listTenants()[0], "q")
		q.finishGroup(concurrent)
		time.Sleep(commitDuration)
		q.finishGroup(large)

		for range pauseFactor * commitDuration / (idleInterval / 5) {
			testutil.RequireNoError(t, enqueueWithCost(q, "q", eventCost))
			q.finishGroup(assertNextGroup(t, q, "q"))
			time.Sleep(idleInterval / 5)
		}
		large = assertNextGroup(t, q, "n")
		time.Sleep(commitDuration)
		q.finishGroup(large)

		<-q.readySignal
		assertNextGroup(t, q, "")
		startedAt := time.Now()
		<-q.readySignal
		testutil.AssertEqual(t, "pause with no other commit", time.Since(startedAt), idleInterval)
		testutil.AssertEqual(t, "the third large request precedes the small one", assertNextGroup(t, q, "n").isLarge, true)
	})
}

func TestEnqueueRequests_TenantBeyondItsShare_RejectsOnlyThatTenant(t *testing.T) {
	q := newCommitQueue()
	for range 7 {
		testutil.RequireNoError(t, enqueueWithCost(q, "n", maxPendingCost/10))
	}
	err := enqueueWithCost(q, "n", maxPendingCost/10)
	if _, isExhausted := errors.AsType[*fairshare.ExhaustedError](err); !isExhausted {
		t.Errorf("err=%v, expected an ExhaustedError", err)
	}
	testutil.RequireNoError(t, enqueueWithCost(q, "q", 10*maxPendingCost))
}
