package dispatch

import (
	"testing"

	"github.com/tidings/tidings/internal/domain"
)

func TestRead_QueueRowOnCorruptPage_SendsOtherDeliveries(t *testing.T) {
	runWithHarness(t, func(h *harness) {
		h.storage.runLocked(func() { h.storage.corruptSeq = 1 })
		h.enqueueDeliveries(primaryKey, 1, 2, 3, 4)
		for seq := domain.Seq(2); seq <= 4; seq++ {
			h.completeAttempt(seq, 0)
		}
		h.assertAttempts(2, 3, 4)
	})
}
