package dispatch

import "time"

// The CPU counts as saturated if saturatedInFlightCount attempts are in flight, and an attempt's goroutine waited
// longer than saturatedSchedulerDelay and a tenth of its duration to be scheduled.
const (
	saturatedInFlightCount  = 256
	saturatedSchedulerDelay = 2 * time.Millisecond
	saturatedConcurrency    = 4
)

type saturationDetector struct {
	// hasLowLatency is set by the first fast response. A receiver that is always slow needs its concurrency even under saturation.
	hasLowLatency bool
}

// adjustFeedback makes the concurrency limit decrease by 1 towards saturatedConcurrency while the CPU is saturated,
// because more attempts would only use more sockets and memory. The attempt then counts as fast, since the node caused its latency.
func (s *saturationDetector) adjustFeedback(feedback *attemptFeedback, finished finishedAttempt, currentLimit, nodeInFlightCount int) {
	s.hasLowLatency = s.hasLowLatency || (feedback.hasResponse && feedback.isFast)
	attempt := finished.result.Attempt
	schedulerDelay := attempt.StartedAt.Sub(finished.dispatchedAt)
	isSaturated := nodeInFlightCount >= saturatedInFlightCount && schedulerDelay > max(saturatedSchedulerDelay, attempt.Duration/10)
	if isSaturated && s.hasLowLatency {
		feedback.isFast = true
		feedback.maxLimit = min(feedback.maxLimit, max(currentLimit-1, saturatedConcurrency))
	}
}
