package dispatch

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

const (
	initialConcurrencyLimit = 2
	// lowLatencyThreshold is the duration below which an attempt counts as fast.
	lowLatencyThreshold = 50 * time.Millisecond
)

// responsiveness classifies the latest attempt of a destination.
type responsiveness int

const (
	responsivenessUnknown responsiveness = iota // no attempt yet, or it failed before a response or timeout
	responding
	timingOut
)

// attemptFeedback is the input of the concurrency limiter and the prefetch buffer from one attempt.
type attemptFeedback struct {
	outcome     domain.Outcome
	hasResponse bool
	isFast      bool
	maxLimit    int // upper bound of the concurrency limit after a response
}

func newAttemptFeedback(attempt *domain.Attempt, maxConcurrency int) attemptFeedback {
	return attemptFeedback{
		outcome:     attempt.Outcome,
		hasResponse: hasResponse(attempt),
		isFast:      attempt.Duration < lowLatencyThreshold,
		maxLimit:    maxConcurrency,
	}
}

func hasResponse(attempt *domain.Attempt) bool {
	switch attempt.Outcome {
	case domain.OutcomeSucceeded, domain.OutcomeRetryable, domain.OutcomeDestinationGone:
		return true
	case domain.OutcomeRejected:
		return attempt.Failure == "" // Failure is set if the address guard blocked the request
	default:
		return false
	}
}

// A concurrencyLimiter limits the attempts in flight to one destination by AIMD:
// a response raises the limit by 1, and an attempt without a response halves it.
type concurrencyLimiter struct {
	limit          int
	inFlightCount  int
	responsiveness responsiveness
}

func newConcurrencyLimiter() concurrencyLimiter {
	return concurrencyLimiter{limit: initialConcurrencyLimit}
}

// resetToMinimum is for a destination whose stored health shows that it was already failing.
func (c *concurrencyLimiter) resetToMinimum() { c.limit, c.responsiveness = 1, timingOut }

func (c *concurrencyLimiter) acquireSlot() { c.inFlightCount++ }

func (c *concurrencyLimiter) releaseSlot() { c.inFlightCount-- }

func (c *concurrencyLimiter) adjustLimit(feedback attemptFeedback) {
	switch {
	case feedback.hasResponse:
		c.limit, c.responsiveness = min(c.limit+1, feedback.maxLimit), responding
	case feedback.outcome == domain.OutcomeStaleConnection: // not a sign of overload
	case feedback.outcome == domain.OutcomeTimedOut:
		c.limit, c.responsiveness = max(1, c.limit/2), timingOut
	default:
		c.limit, c.responsiveness = max(1, c.limit/2), responsivenessUnknown
	}
}

// getPriority returns the admission priority of an attempt that would start after plannedCount others.
func (c *concurrencyLimiter) getPriority(plannedCount int) admissionPriority {
	isFirst := c.inFlightCount+plannedCount == 0
	switch {
	case c.responsiveness == responding && isFirst:
		return priorityRespondingFirst
	case c.responsiveness == responding:
		return priorityRespondingAdditional
	case c.responsiveness == responsivenessUnknown && isFirst:
		return priorityUnknownFirst
	default:
		return priorityLowest
	}
}
