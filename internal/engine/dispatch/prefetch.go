package dispatch

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
)

const (
	maxPrefetchedJobs = 256      // for each destination
	maxPrefetchBytes  = 20 << 20 // for the node
	// jobOverheadBytes approximates the memory of a job without its payload.
	jobOverheadBytes = 512
)

// A prefetchBudget divides among tenants the memory for jobs that are loaded but not started.
type prefetchBudget struct{ ledger *tenantLedger }

func newPrefetchBudget() prefetchBudget {
	return prefetchBudget{fairshare.NewLedger[domain.TenantKey](maxPrefetchBytes)}
}

func estimateJobBytes(payloadSize int) int { return jobOverheadBytes + payloadSize }

func (b *prefetchBudget) tryAcquireBytes(tenant domain.TenantKey, byteCount int) bool {
	if !b.ledger.CanAcquire(tenant, byteCount) {
		return false
	}
	b.ledger.AddUsage(tenant, byteCount)
	return true
}

func (b *prefetchBudget) releaseBytes(tenant domain.TenantKey, byteCount int) {
	b.ledger.RemoveUsage(tenant, byteCount)
}

func (b *prefetchBudget) tryAcquireJob(job domain.Job) bool {
	return b.tryAcquireBytes(job.Destination.TenantKey, estimateJobBytes(len(job.Event.Data)))
}

func (b *prefetchBudget) releaseJob(job domain.Job) {
	b.releaseBytes(job.Destination.TenantKey, estimateJobBytes(len(job.Event.Data)))
}

// A prefetchBuffer holds the next jobs of a destination that frees its slots faster than the queue can be read.
// A prefetched job starts only while the settings of its destination are valid, or right after they were read.
type prefetchBuffer struct {
	jobs      []domain.Job
	isEnabled bool // the latest attempt succeeded and was fast
	// The latest job predicts the next ones. Events with subjects are never prefetched, because they may be suppressed
	// meanwhile. Low-priority jobs are not read ahead, because they would delay new events.
	lastHadSubjects    bool
	lastWasLowPriority bool
}

func (p *prefetchBuffer) applyFeedback(feedback attemptFeedback) {
	p.isEnabled = feedback.outcome == domain.OutcomeSucceeded && feedback.isFast
}

func (p *prefetchBuffer) shouldReadAhead() bool {
	return p.isEnabled && !p.lastHadSubjects && !p.lastWasLowPriority
}

func (p *prefetchBuffer) countJobs() int { return len(p.jobs) }

func (p *prefetchBuffer) isEmpty() bool { return len(p.jobs) == 0 }

func (p *prefetchBuffer) tryPushJob(job domain.Job, capacity int, budget *prefetchBudget) bool {
	if job.Event.HasSubjects || len(p.jobs) >= capacity || !budget.tryAcquireJob(job) {
		return false
	}
	p.jobs = append(p.jobs, job)
	return true
}

func (p *prefetchBuffer) peekJob() domain.Job { return p.jobs[0] }

func (p *prefetchBuffer) popJob(budget *prefetchBudget) domain.Job {
	job := p.jobs[0]
	p.jobs[0] = domain.Job{} // so that the backing array does not retain the payload
	p.jobs = p.jobs[1:]
	budget.releaseJob(job)
	return job
}
