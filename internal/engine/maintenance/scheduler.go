package maintenance

import (
	"context"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
)

// A job with no work waits idleDelayFactor times the duration of its last step, so that polling stays cheap on a large database.
const (
	idleDelayFactor = 50
	maxIdleDelay    = 10 * time.Second
)

type job struct {
	name     string // a metric label, and the key that assigns the job to a node
	interval time.Duration
	step     func(context.Context) (hasMore bool, err error)
}

// Run runs all jobs until ctx is cancelled.
func (r *Runner) Run(ctx context.Context) {
	jobs := []job{
		{"conditions", 500 * time.Millisecond, r.ProcessDueConditions},
		{"replays", time.Second, r.AdvanceReplays},
		{"replay_outcomes", 500 * time.Millisecond, r.CountReplayOutcomes},
		{"suppressions", time.Second, r.SweepSuppressions},
		{"alerts", time.Second, r.ReconcileAlerts},
		{"operator_events", time.Second, r.PublishOperatorEvents},
		{"tenants", time.Second, r.PurgeTenants},
		{"events", time.Second, r.PruneEvents},
		{"audit", min(time.Minute, max(time.Second, r.config.AuditRetention)), r.PruneAuditLog},
		{"data_expiry", time.Second, r.ExpireEventData},
		{"records", min(time.Minute, max(time.Second, r.config.Retention)), r.PruneRecords},
	}
	if email := r.config.AlertEmail; email != nil {
		jobs = append(jobs, job{"email_enqueue", time.Second, email.EnqueueEmails}, job{"email_send", time.Second, email.SendDueEmail})
	}
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Go(func() { r.runJob(ctx, job) })
	}
	group.Wait()
}

func (r *Runner) runJob(ctx context.Context, job job) {
	failures := runloop.FailureReporter{Log: r.config.Log.With("job", job.name), Counter: r.config.Metrics}
	failureLog := failures.NewFailureLog(job.name, "a background job failed, and will be retried")
	runloop.Loop{InitialDelay: job.interval, Step: func(ctx context.Context) time.Duration {
		// Two nodes can briefly both consider a job theirs, which is safe.
		if !r.config.Node.GetMembership().IsJobAssigned(job.name) {
			return job.interval
		}
		startedAt := time.Now()
		hasMore, err := job.step(ctx)
		elapsed := time.Since(startedAt)
		failureLog.RecordResult(ctx, err)
		switch {
		case ctx.Err() != nil, err != nil:
			return job.interval
		case hasMore:
			return elapsed // a 50% duty cycle leaves database time for publishing
		default:
			return runloop.ScaleDelay(elapsed, idleDelayFactor, job.interval, maxIdleDelay)
		}
	}}.Run(ctx)
}
