package source

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
)

// The delay doubles from minPollDelay to maxPollDelay while batches are empty, and from maxPollDelay to maxRetryDelay while they fail.
const (
	minPollDelay  = 2 * time.Millisecond
	maxPollDelay  = 100 * time.Millisecond
	maxRetryDelay = 2 * time.Second
)

// ErrStandby is returned by Loop.ProcessBatch while another node consumes the source. It is not a failure.
var ErrStandby = errors.New("another node is consuming the source")

// A Loop processes the batches of a source, with exponential backoff. It counts every failure,
// and logs consecutive failures with the same description once.
type Loop struct {
	// Name labels the source in logs and metrics.
	Name    string
	Log     *slog.Logger
	Metrics *telemetry.Metrics
	// ProcessBatch reads, publishes and acknowledges at most one batch, and returns the number of messages acknowledged.
	ProcessBatch func(ctx context.Context) (messageCount int, err error)
	// DescribeError returns the log message for an error of ProcessBatch: its cause and the remedy.
	DescribeError func(err error) string
	// IsLongPolling is set if ProcessBatch waits for messages itself, so that no delay follows a success.
	IsLongPolling bool

	delay             time.Duration
	lastLoggedFailure string // empty unless the source is failing
}

// Run calls ProcessBatch until ctx is cancelled.
func (l *Loop) Run(ctx context.Context) {
	runloop.Loop{Step: l.runIteration}.Run(ctx)
}

func (l *Loop) runIteration(ctx context.Context) time.Duration {
	messageCount, err := l.ProcessBatch(ctx)
	if ctx.Err() != nil {
		return 0
	}
	if messageCount > 0 {
		l.delay = 0
	}
	switch {
	case errors.Is(err, ErrStandby):
		l.delay = maxPollDelay
	case err != nil:
		l.recordFailure(err)
		l.delay = runloop.ScaleDelay(l.delay, 2, maxPollDelay, maxRetryDelay)
	case l.IsLongPolling:
		l.recordSuccess()
		l.delay = 0
	default:
		l.recordSuccess()
		l.delay = runloop.ScaleDelay(l.delay, 2, minPollDelay, maxPollDelay)
	}
	return l.delay
}

func (l *Loop) recordSuccess() {
	if l.lastLoggedFailure != "" {
		l.Log.Info("the source has recovered", "source", l.Name)
		l.lastLoggedFailure = ""
	}
}

func (l *Loop) recordFailure(err error) {
	if isRateLimited(err) {
		return // backpressure is not a failure
	}
	l.Metrics.AddJobFailure(l.Name)
	if description := l.DescribeError(err); description != l.lastLoggedFailure {
		l.Log.Error(description, "error", err)
		l.lastLoggedFailure = description
	}
}
