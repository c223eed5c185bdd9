package dispatch

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

func TestStartJob_ProfileWouldDropMember_FailsWithoutAttemptAndReleasesSlot(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		const mismatchCount = 3 // more than the initial concurrency limit
		h.changeDestination(func(d *domain.Destination) { d.Profile = "mosaic" })
		h.loadDestination(primaryKey)
		for seq := domain.Seq(1); seq <= mismatchCount; seq++ {
			commit := h.insertDeliveries(primaryKey, seq)
			commit.DispatchableJobs[0].Event.Data = []byte(`{"id":"order-1"}`)
			h.submitCommit(commit)
			var results []*domain.Result
			h.storage.runLocked(func() { results = h.storage.pendingResults })
			if len(results) != 1 || results[0].Reason != tidings.ProfileMismatch || results[0].Attempt != nil {
				h.t.Fatalf("results of event %d=%+v, expected one with reason %s and no attempt", seq, results, tidings.ProfileMismatch)
			}
			h.commitResults()
		}
		h.publishDeliveries(primaryKey, mismatchCount+1)
		h.assertAttempts(mismatchCount + 1)
	})
}
