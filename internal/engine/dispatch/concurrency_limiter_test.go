package dispatch

import (
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/testutil"
)

func TestAdjustLimit_EachOutcome_SetsLimitAndResponsiveness(t *testing.T) {
	increased := concurrencyLimiter{limit: 9, responsiveness: responding}
	halved := concurrencyLimiter{limit: 4, responsiveness: responsivenessUnknown}
	for name, test := range map[string]struct {
		attempt  domain.Attempt
		expected concurrencyLimiter
	}{
		"succeeded":        {domain.Attempt{Outcome: domain.OutcomeSucceeded}, increased},
		"retryable":        {domain.Attempt{Outcome: domain.OutcomeRetryable}, increased},
		"rejected":         {domain.Attempt{Outcome: domain.OutcomeRejected}, increased},
		"destination gone": {domain.Attempt{Outcome: domain.OutcomeDestinationGone}, increased},
		"address blocked":  {domain.Attempt{Outcome: domain.OutcomeRejected, Failure: tidings.FailureBlocked}, halved},
		"unreachable":      {domain.Attempt{Outcome: domain.OutcomeUnreachable}, halved},
		"interrupted":      {domain.Attempt{Outcome: domain.OutcomeInterrupted}, halved},
		"timed out":        {domain.Attempt{Outcome: domain.OutcomeTimedOut}, concurrencyLimiter{limit: 4, responsiveness: timingOut}},
	} {
		limiter := concurrencyLimiter{limit: 8}
		limiter.adjustLimit(newAttemptFeedback(&test.attempt, domain.DefaultMaxInFlight))
		testutil.AssertEqual(t, name, limiter, test.expected)
	}
}

func TestGetPriority_EachState_PrefersFirstAttemptOfRespondingDestination(t *testing.T) {
	for name, test := range map[string]struct {
		limiter      concurrencyLimiter
		plannedCount int
		expected     admissionPriority
	}{
		"responding, first":     {concurrencyLimiter{responsiveness: responding}, 0, priorityRespondingFirst},
		"responding, in flight": {concurrencyLimiter{responsiveness: responding, inFlightCount: 1}, 0, priorityRespondingAdditional},
		"responding, planned":   {concurrencyLimiter{responsiveness: responding}, 1, priorityRespondingAdditional},
		"unknown, first":        {concurrencyLimiter{}, 0, priorityUnknownFirst},
		"unknown, in flight":    {concurrencyLimiter{inFlightCount: 1}, 0, priorityLowest},
		"timing out, first":     {concurrencyLimiter{responsiveness: timingOut}, 0, priorityLowest},
	} {
		testutil.AssertEqual(t, name, test.limiter.getPriority(test.plannedCount), test.expected)
	}
}
