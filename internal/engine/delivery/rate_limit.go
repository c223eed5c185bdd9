package delivery

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// After backoffAttemptCount attempts, a rate-limited delivery waits for at least its age divided by backoffAgeDivisor,
// up to maxBackoff. That bounds its attempt log if the receiver requests a delay of one second for days.
const (
	backoffAttemptCount = 20
	backoffAgeDivisor   = 10
	maxBackoff          = time.Hour
)

func computeRateLimitDelay(job *domain.Job, endedAt time.Time, retryAfter time.Duration) time.Duration {
	if job.AttemptNumber < backoffAttemptCount {
		return retryAfter
	}
	return max(retryAfter, min(endedAt.Sub(job.Generation.GetTime())/backoffAgeDivisor, maxBackoff))
}

// isWithinRetrySchedule reports whether now is within the total duration of the retry schedule,
// counted from the acceptance or latest replay of job.
func (p *PreparedDestination) isWithinRetrySchedule(job *domain.Job, now time.Time) bool {
	age := now.Sub(job.Generation.GetTime())
	if retry := p.Destination.Retry; retry != nil && retry.Delays != nil {
		return age < sumDelays(retry.Delays)
	}
	policy := &p.Profile.Retry
	if policy.Window > 0 && now.Sub(job.GetRetryWindowStart()) >= policy.Window {
		return false
	}
	return policy.InitialDelay > 0 || age < sumDelays(policy.Delays)
}

func sumDelays[D ~int64](delays []D) (total time.Duration) {
	for _, delay := range delays {
		total += time.Duration(delay)
	}
	return total
}
