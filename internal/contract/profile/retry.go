package profile

import (
	"math"
	"time"

	"github.com/tidings/tidings"
)

// maxDuration limits every duration in a profile, so that sums of them cannot overflow.
const maxDuration = 365 * 24 * time.Hour

// A RetryPolicy is a retry policy: a list of Delays or, if InitialDelay is set, exponential backoff.
type RetryPolicy struct {
	Delays []time.Duration

	InitialDelay, MaxDelay time.Duration
	Factor                 float64

	// Window is the length of the retry window, which starts when the event occurred or was replayed. 0 means unlimited.
	Window time.Duration
	// Jitter is the maximum random fraction of a delay that is added to it.
	Jitter float64
}

// ResponseRules holds the rules for particular HTTP statuses. With the zero value, every error status is retried.
type ResponseRules struct {
	FailsOnRedirect bool
	DisablesOnGone  bool
	// MaxRetryAfter is the maximum delay that a receiver can request. With 0, the Retry-After header is ignored.
	MaxRetryAfter time.Duration
}

// DisablePolicy is the threshold for disabling a destination: MinFailureCount consecutive failed attempts that span at least MinDuration.
// The zero value never disables.
type DisablePolicy struct {
	MinDuration     time.Duration
	MinFailureCount int
}

// A FailedAttempt is the input of ScheduleRetry.
type FailedAttempt struct {
	Number            int       // from 1, within the retry window
	WindowStart       time.Time // when the event occurred, or was replayed
	EndedAt           time.Time
	DestinationDelays []tidings.Duration // if not nil, replaces the retry policy
	Jitter            float64            // random, in [0, 1)
}

// ScheduleRetry returns when the retry of attempt is due. hasRetry is false if retries are exhausted.
func (r *RetryPolicy) ScheduleRetry(attempt FailedAttempt) (dueAt time.Time, hasRetry bool) {
	attemptNumber := max(attempt.Number, 1)
	if attempt.DestinationDelays != nil {
		if attemptNumber > len(attempt.DestinationDelays) {
			return time.Time{}, false
		}
		return attempt.EndedAt.Add(time.Duration(attempt.DestinationDelays[attemptNumber-1])), true
	}
	delay, hasRetry := r.GetDelay(attemptNumber)
	dueAt = attempt.EndedAt.Add(delay + time.Duration(float64(delay)*r.Jitter*attempt.Jitter))
	// The last retry is clamped to the deadline, so that the whole window is used.
	if deadline := attempt.WindowStart.Add(r.Window); r.Window > 0 && dueAt.After(deadline) {
		return deadline, hasRetry && attempt.EndedAt.Before(deadline)
	}
	return dueAt, hasRetry
}

// GetDelay returns the delay after failed attempt attemptNumber, counted from 1, before Jitter and Window apply.
// hasRetry is false if the policy has no further retry.
func (r *RetryPolicy) GetDelay(attemptNumber int) (delay time.Duration, hasRetry bool) {
	switch {
	case r.InitialDelay > 0:
		return time.Duration(min(float64(r.InitialDelay)*math.Pow(r.Factor, float64(attemptNumber-1)), float64(r.MaxDelay))), true
	case attemptNumber <= len(r.Delays):
		return r.Delays[attemptNumber-1], true
	default:
		return 0, false
	}
}

// ShouldDisable reports whether to disable a destination after failureCount consecutive failures that span failureDuration.
func (p *Profile) ShouldDisable(failureCount int, failureDuration time.Duration) bool {
	return p.Disable != DisablePolicy{} && failureCount >= p.Disable.MinFailureCount && failureDuration >= p.Disable.MinDuration
}
