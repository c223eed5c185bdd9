package ingest

import (
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

// enqueueCall enqueues the requests of one call. Each is written as its tenants, such as "ab".
func enqueueCall(t *testing.T, q *commitQueue, requestTenants ...string) {
	var requests []*PublishRequest
	for i, tenants := range requestTenants {
		request := &PublishRequest{}
		for _, tenant := range tenants {
			request.Events = append(request.Events, &PendingEvent{Tenant: string(tenant)})
		}
		if i > 0 {
			request.previous = requests[i-1]
		}
		requests = append(requests, request)
	}
	testutil.RequireNoError(t, q.enqueueRequests(requests))
}

// assertNextGroup dequeues a group, and compares its requests with expected, such as "ab c".
func assertNextGroup(t *testing.T, q *commitQueue, expected string) *commitGroup {
	t.Helper()
	var actual []string
	group := q.dequeueGroup(maxInFlightCommits)
	if group != nil {
		for _, r := range group.requests {
			var tenants strings.Builder
			for _, event := range r.Events {
				tenants.WriteString(event.Tenant)
			}
			actual = append(actual, tenants.String())
		}
	}
	testutil.AssertEqual(t, "requests", strings.Join(actual, " "), expected)
	return group
}

func TestDequeueGroup_TenantInFlight_DefersItsRequestsInOrder(t *testing.T) {
	q := newCommitQueue()
	enqueueCall(t, q, "a")
	first := assertNextGroup(t, q, "a")
	for _, tenants := range []string{"ab", "b", "c"} {
		enqueueCall(t, q, tenants)
	}
	assertNextGroup(t, q, "c")
	assertNextGroup(t, q, "")
	q.finishGroup(first)
	assertNextGroup(t, q, "ab b")
}

func TestDequeueGroup_EarlierRequestOfCallUnresolved_DefersLaterOnes(t *testing.T) {
	q := newCommitQueue()
	enqueueCall(t, q, "b")
	other := assertNextGroup(t, q, "b")
	enqueueCall(t, q, "a", "b", "c")
	first := assertNextGroup(t, q, "a")
	q.finishGroup(other)
	assertNextGroup(t, q, "")
	q.finishGroup(first)
	assertNextGroup(t, q, "b c")
}

func TestDequeueGroup_LimitReachedOrTenantInFlight_DefersResults(t *testing.T) {
	q := newCommitQueue()
	enqueueCall(t, q, "a")
	first := assertNextGroup(t, q, "a")
	newOrderedResult := func(tenant string) *domain.Result {
		return &domain.Result{Destination: &domain.Destination{Tenant: tenant}, OrderingHash: domain.TotalOrdering}
	}
	q.enqueueResults([]*domain.Result{newOrderedResult("a"), newOrderedResult("b")})
	testutil.AssertEqual(t, "group beyond the limit", q.dequeueGroup(1), nil)
	testutil.AssertEqual(t, "tenant of the second group", q.dequeueGroup(2).listTenants()[0], "b")
	q.finishGroup(first)
	testutil.AssertEqual(t, "tenant of the third group", q.dequeueGroup(2).listTenants()[0], "a")
}
