package ingest

import (
	"errors"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain/filter"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
)

// setFilter makes the destination select the events that have the member path.
func (f fixture) setFilter(path string) {
	source := testutil.RequireValue(filter.NewSource(tidings.Filter{Path: path, Exists: new(true)}))(f.t)
	testutil.RequireNoError(f.t, f.deps.Store.RunTransaction(f.t.Context(), func(tx *store.Tx) error {
		stored, err := tx.GetDestination("acme", "hook")
		if err != nil {
			return err
		}
		stored.Destination.Filter = source
		return tx.SaveDestination(stored.Destination)
	}))
}

// waitForPendingRequests also waits for requests that the committer returned to be submitted again.
func (f fixture) waitForPendingRequests() {
	testutil.WaitUntil(f.t, "the requests are pending", func() bool { return f.queue.getStats().Usage > 0 })
}

func TestPublishRequests_FilterChanged_IsMatchedByPublisherAndReturnedOnlyOnce(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, f fixture) {
		f.setFilter("a")
		first, second := newRequest("first"), newRequest("second")
		first.Events[0].Data, second.Events[0].Data = []byte(`{"a":1}`), []byte(`{"b":1}`)
		waitForCommit := f.enqueueRequests(first, second)
		testutil.AssertEqual(t, "jobs before the publisher has matched", len(f.commitPending()), 0)
		f.waitForPendingRequests()
		f.setFilter("b") // concurrent with the publish, so either filter may apply
		jobs := f.commitPending()
		waitForCommit()
		testutil.RequireNoError(t, errors.Join(first.Err, second.Err))
		if len(jobs) != 1 || jobs[0].Event.ID != "first" || first.Events[0].Seq >= second.Events[0].Seq {
			t.Fatalf("jobs=%v, expected both events in order, and a job for the first", jobs)
		}

		f.setFilter("c") // the cached table is now outdated
		third := newRequest("third")
		third.Events[0].Data = []byte(`{"c":1}`)
		waitForCommit = f.enqueueRequests(third)
		f.waitForPendingRequests()
		testutil.AssertEqual(t, "jobs with the outdated filter", len(f.commitPending()), 0)
		f.waitForPendingRequests()
		testutil.AssertEqual(t, "jobs with the current filter", len(f.commitPending()), 1)
		waitForCommit()
	})
}
