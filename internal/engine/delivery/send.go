// Package delivery makes one attempt: it sends a job through the destination's sink, and applies the retry policy
// to the outcome. First attempts, retries, replays and test deliveries all use it.
package delivery

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/sink"
)

// maxLocationBytes limits the redirect location that is stored with an attempt.
const maxLocationBytes = 2048

// A Sender makes attempts. It is safe for concurrent use.
type Sender struct {
	Sinks   sink.Registry
	Catalog *catalog.Catalog
	Now     func() time.Time
	Metrics *telemetry.Metrics
	Tracer  *telemetry.Tracer
	// DiscardsResponseHeader is set if the operator stores no part of a response.
	DiscardsResponseHeader bool
}

// RenderRequest returns the request of an attempt that starts at startedAt, without the credentials of the destination's Auth.
func (s *Sender) RenderRequest(prepared *PreparedDestination, job *domain.Job, startedAt time.Time) (header http.Header, body []byte) {
	request := prepared.sink.RenderRequest(prepared.newMessage(job, startedAt))
	return request.Header, request.Body
}

// SendAttempt makes one attempt. prepared must have no RejectReason or MissingCapability.
// pauseUntil is zero unless the receiver asked for a delay before the next request.
func (s *Sender) SendAttempt(ctx context.Context, prepared *PreparedDestination, job domain.Job) (_ *domain.Result, pauseUntil time.Time) {
	// PrepareDestination does not check the filter, because it runs in the dispatcher's loop.
	if _, err := prepared.Destination.Filter.CompileFilter(); err != nil {
		attempt := &domain.Attempt{StartedAt: s.Now(), Error: "the stored filter is invalid: " + err.Error()}
		return &domain.Result{Job: job, Attempt: attempt, State: tidings.Failed, Reason: tidings.DestinationCorrupt}, time.Time{}
	}
	result := &domain.Result{Job: job, Attempt: &domain.Attempt{StartedAt: s.Now()}}
	sinkResult := s.sendMessage(ctx, prepared, &result.Job, result.Attempt)
	return result, applyRetryPolicy(result, prepared, sinkResult, rand.Float64())
}

// sendMessage calls the sink, and records its result in attempt, the metrics and the trace.
func (s *Sender) sendMessage(ctx context.Context, prepared *PreparedDestination, job *domain.Job, attempt *domain.Attempt) sink.Result {
	if s.Tracer != nil {
		endSpan := s.Tracer.StartAttemptSpan(job.Event.Traceparent, job.GetDeliveryKey().FormatID(), job.AttemptNumber)
		defer func() { endSpan(attempt.Status, attempt.Failure) }()
	}
	monotonicStart := time.Now()
	sinkResult := prepared.sendJob(ctx, job, attempt.StartedAt)
	attempt.Duration = time.Since(monotonicStart)
	attempt.Outcome = sinkResult.Outcome
	attempt.Status = sinkResult.Status
	attempt.Failure = sinkResult.Failure
	attempt.Error = sinkResult.Error
	attempt.Location = sinkResult.Location[:min(len(sinkResult.Location), maxLocationBytes)]
	attempt.Response, attempt.IsResponseTruncated = sinkResult.Response, sinkResult.IsResponseTruncated
	if !s.DiscardsResponseHeader {
		attempt.ResponseHeader = domain.EncodeResponseHeader(sinkResult.ResponseHeader, job.Destination.Credentials.Headers, attempt.HasSucceeded())
	}
	s.Metrics.ObserveAttempt(attempt.Status, attempt.Failure, attempt.Duration)
	return sinkResult
}

// sendJob uses a new connection for the attempt that follows a stale one. That attempt cannot be stale,
// so a receiver that drops every request uses up the retries. A test delivery has no second attempt, so it always uses a new connection.
func (p *PreparedDestination) sendJob(ctx context.Context, job *domain.Job, startedAt time.Time) sink.Result {
	message := p.newMessage(job, startedAt)
	if job.Event.Class == domain.ClassTest {
		message.RequiresNewConnection = true
	} else if job.AttemptNumber > 1 {
		_, message.RequiresNewConnection = p.staleEvents.LoadAndDelete(job.Event.Seq)
	}
	result := p.sink.SendMessage(ctx, message)
	if result.Outcome == domain.OutcomeStaleConnection {
		p.staleEvents.Store(job.Event.Seq, struct{}{})
	}
	return result
}
