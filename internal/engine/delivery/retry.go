package delivery

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
)

// applyRetryPolicy sets the delivery state in result from sinkResult. It returns the time until which the destination
// is paused, or zero. jitter is a random number in [0, 1).
func applyRetryPolicy(result *domain.Result, prepared *PreparedDestination, sinkResult sink.Result, jitter float64) (pauseUntil time.Time) {
	endedAt := result.Attempt.StartedAt.Add(result.Attempt.Duration)
	if sinkResult.RetryAfter > 0 {
		pauseUntil = endedAt.Add(sinkResult.RetryAfter)
	}
	switch {
	case sinkResult.Outcome == domain.OutcomeSucceeded:
		result.State = tidings.Succeeded
	case sinkResult.Outcome == domain.OutcomeRejected:
		result.State, result.Reason = tidings.Failed, sinkResult.Reason
	case sinkResult.Outcome == domain.OutcomeDestinationGone:
		result.State, result.Reason, result.DisabledReason = tidings.Failed, tidings.Gone, tidings.DisabledGone
	case sinkResult.Outcome.IsInconclusive():
		result.State, result.DueAt = tidings.Pending, endedAt
		result.AttemptSinceReplay--
	case sinkResult.Failure == tidings.FailureBlocked:
		result.State, result.Reason = tidings.Failed, tidings.UnsafeURL
	case sinkResult.IsRateLimited && prepared.isWithinRetrySchedule(&result.Job, endedAt):
		result.State, result.DueAt = tidings.Pending, endedAt.Add(computeRateLimitDelay(&result.Job, endedAt, sinkResult.RetryAfter))
		result.AttemptSinceReplay--
	default:
		dueAt, hasRetry := prepared.scheduleRetry(&result.Job, endedAt, jitter)
		if !hasRetry {
			result.State, result.Reason = tidings.Failed, tidings.RetriesExhausted
			break
		}
		if dueAt.Before(pauseUntil) {
			dueAt = pauseUntil
		}
		result.State, result.DueAt = tidings.Pending, dueAt
	}
	return pauseUntil
}

func (p *PreparedDestination) scheduleRetry(job *domain.Job, endedAt time.Time, jitter float64) (dueAt time.Time, hasRetry bool) {
	failedAttempt := profile.FailedAttempt{Number: job.AttemptSinceReplay, WindowStart: job.GetRetryWindowStart(), EndedAt: endedAt, Jitter: jitter}
	if p.Destination.Retry != nil {
		failedAttempt.DestinationDelays = p.Destination.Retry.Delays
	}
	return p.Profile.Retry.ScheduleRetry(failedAttempt)
}
