package runloop

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// A FailureCounter counts the failures of background tasks.
type FailureCounter interface {
	AddJobFailure(task string)
}

// A FailureReporter is where background tasks report their errors.
type FailureReporter struct {
	Log     *slog.Logger
	Counter FailureCounter
}

// NewFailureLog returns a FailureLog that also counts every failure, with task as the label.
func (r FailureReporter) NewFailureLog(task, message string) *FailureLog {
	return &FailureLog{Log: r.Log, Message: message, countFailure: func() { r.Counter.AddJobFailure(task) }}
}

// A FailureLog logs only the first of consecutive failures of a retried operation. It is safe for concurrent use.
type FailureLog struct {
	Log     *slog.Logger
	Message string

	countFailure func() // nil if the operation has a metric of its own
	isFailing    atomic.Bool
}

// RecordResult logs err unless it is nil, the previous result was also an error, or ctx is cancelled.
func (f *FailureLog) RecordResult(ctx context.Context, err error) {
	wasFailing := f.isFailing.Swap(err != nil)
	if err != nil && ctx.Err() == nil {
		if f.countFailure != nil {
			f.countFailure()
		}
		if !wasFailing {
			f.Log.Error(f.Message, "error", err)
		}
	}
}
