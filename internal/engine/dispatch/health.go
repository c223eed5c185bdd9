package dispatch

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

type disablePolicy interface {
	ShouldDisable(failureCount int, failingFor time.Duration) bool
}

// A healthTracker counts the consecutive failures of a destination, and holds the pause that its receiver requested.
type healthTracker struct {
	current          domain.Health
	isDisablePending bool // a result that disables the destination is not yet committed
}

// recordResult updates the health from an attempt. It sets result.Health and result.DisabledReason to what must be stored.
func (h *healthTracker) recordResult(result *domain.Result, pauseUntil time.Time, policy disablePolicy, now time.Time) {
	updated := h.current
	updated.NotBefore = getLaterTime(updated.NotBefore, pauseUntil)
	switch {
	case result.Event.Class == domain.ClassAlert: // an alert must not open or close another alert
		result.DisabledReason = ""
	case result.Attempt.Outcome == domain.OutcomeSucceeded:
		updated.FailingSince, updated.FailureCount = time.Time{}, 0
	case !result.Attempt.Outcome.IsInconclusive():
		updated.FailureCount++
		if updated.FailureCount == 1 {
			updated.FailingSince = result.Attempt.StartedAt
		}
		if result.DisabledReason == "" && policy.ShouldDisable(updated.FailureCount, now.Sub(updated.FailingSince)) {
			result.DisabledReason = tidings.DisabledFailing
		}
	}
	if updated != h.current {
		h.current, result.Health = updated, new(updated)
	}
	h.isDisablePending = h.isDisablePending || result.DisabledReason != ""
}
