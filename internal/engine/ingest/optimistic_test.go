package ingest

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// newCheckedRequest returns a request that depends on every kind of assumption.
func (f fixture) newCheckedRequest(eventID, idempotencyKey string) *PublishRequest {
	request := newRequest(eventID)
	request.Events[0].HasClientID, request.Events[0].Subjects = true, [][]byte{f.deps.Store.HashSubject("subject")}
	request.IdempotencyKey = f.deps.Store.NewIdempotencyKey("acme", &domain.IdempotentRequest{Key: idempotencyKey})
	return request
}

func (f fixture) commitRequestOptimistically(request *PublishRequest, results ...*domain.Result) error {
	group := newCommitGroup()
	group.addRequest(request)
	for _, result := range results {
		group.addResult(result)
	}
	_, err := f.commitOptimistically(f.t.Context(), group)
	return err
}

func TestCommitOptimistically_StaleAssumption_StoresNothing(t *testing.T) {
	for name, test := range map[string]struct {
		eventID, idempotencyKey string
		invalidate              func(f fixture, tx *store.Tx, tenant store.Tenant) error
	}{
		"event id exists":        {eventID: "first"},
		"idempotency key exists": {idempotencyKey: "first"},
		"destination added": {invalidate: func(_ fixture, tx *store.Tx, tenant store.Tenant) error {
			return tx.SaveDestination(&domain.Destination{TenantKey: tenant.Key, ID: "second", State: tidings.Active})
		}},
		"profile changed": {invalidate: func(_ fixture, tx *store.Tx, tenant store.Tenant) error {
			tenant.Profile = "mosaic"
			tx.SaveTenant(&tenant)
			return nil
		}},
		"tenant deleted": {invalidate: func(_ fixture, tx *store.Tx, tenant store.Tenant) error { return tx.DeleteTenant(tenant) }},
		"subject suppressed": {invalidate: func(f fixture, tx *store.Tx, _ store.Tenant) error {
			_, err := tx.SaveSuppression(store.Suppression{ID: "id", Subject: f.deps.Store.HashSubject("subject")})
			return err
		}},
		"another node committed a later event": {invalidate: func(_ fixture, tx *store.Tx, tenant store.Tenant) error {
			batch, now := tx.NewOptimisticEventBatch()
			batch.AddEvent(&domain.Event{Seq: domain.GetFirstSeqAt(now.Add(time.Hour)), ID: "later"}, tenant.Key, nil)
			batch.WriteRows()
			return nil
		}},
		"lease lost": {invalidate: func(f fixture, tx *store.Tx, _ store.Tenant) error {
			tx.DeleteNode(f.deps.Node.GetMembership().Self)
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, pgtest.CreateDatabase(t))
			job := f.createJob()
			testutil.RequireNoError(t, f.commitRequestOptimistically(f.newCheckedRequest("first", "first"), f.newResult(job, tidings.Pending, "")))
			if test.invalidate != nil {
				testutil.RequireNoError(t, f.deps.Store.RunTransaction(t.Context(), func(tx *store.Tx) error {
					return test.invalidate(f, tx, testutil.RequireValue(tx.GetTenant("acme"))(t))
				}))
			}
			request := f.newCheckedRequest(cmp.Or(test.eventID, "second"), cmp.Or(test.idempotencyKey, "second"))
			if err := f.commitRequestOptimistically(request, f.newResult(job, tidings.Succeeded, "")); !errors.Is(err, errNeedsReads) {
				t.Fatalf("err=%v, expected errNeedsReads", err)
			}
			seqs := testutil.RequireValue(f.deps.Store.NewReader(t.Context()).FindEventSeqs(domain.AllTenants, "second"))(t)
			testutil.AssertEqual(t, "stored event count", len(seqs), 0)
		})
	}
}

func TestOptimisticBackoff_ConsecutiveFailures_SkipsMoreGroupsUntilSuccess(t *testing.T) {
	var backoff optimisticBackoff
	countSkippedGroups := func(isSuccess bool) (count int) {
		backoff.recordResult(isSuccess)
		for !backoff.shouldAttempt() {
			count++
		}
		return count
	}
	for _, expected := range []int{0, 1, 3, 7, 15, maxSkippedGroups, maxSkippedGroups} {
		testutil.AssertEqual(t, "skipped after a failure", countSkippedGroups(false), expected)
	}
	testutil.AssertEqual(t, "skipped after a success", countSkippedGroups(true), 0)
	testutil.AssertEqual(t, "skipped after the next failure", countSkippedGroups(false), 0)
}
