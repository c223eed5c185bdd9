// Package maintenance runs the background jobs: retention, tenant purges, replays, suppression sweeps,
// condition timers and account alerts. Each job works in small resumable steps, on one node at a time.
package maintenance

import (
	"log/slog"
	"time"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/alertemail"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/store"
)

// Config holds the dependencies and settings of a Runner.
type Config struct {
	Store     *store.Store
	Node      *cluster.Node
	Committer *ingest.Committer
	Routing   *routing.Cache
	Catalog   *catalog.Catalog
	Sinks     sink.Registry
	Log       *slog.Logger
	Metrics   *telemetry.Metrics
	// AlertEmail is nil if email is off.
	AlertEmail *alertemail.Notifier

	// PublicURL is the base of the console links in account alerts.
	PublicURL       string
	Retention       time.Duration
	FailedRetention time.Duration
	AuditRetention  time.Duration
	// OperatorEventFormats are published in addition to the native format.
	OperatorEventFormats []domain.OperatorEventFormat
}

// A Runner executes the steps of the jobs. Every step is idempotent and safe to run concurrently, on any node.
type Runner struct {
	config         Config
	store          *store.Store
	pruneCursor    pruneCursor
	outcomeCursors outcomeCursors
}

// New returns a Runner. No job runs until Run is called.
func New(config Config) *Runner {
	return &Runner{config: config, store: config.Store}
}

// GetAlertEmail returns the notifier whose jobs r runs, or nil if email is off.
func (r *Runner) GetAlertEmail() *alertemail.Notifier { return r.config.AlertEmail }
