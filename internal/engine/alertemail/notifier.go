// Package alertemail reports account alerts by email. One job groups changes of the open alerts into queued emails, and another sends them.
package alertemail

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/platform/mailer"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store"
)

const queueCountTimeout = 2 * time.Second

// Config holds the dependencies and settings of a Notifier.
type Config struct {
	Store   *store.Store
	Node    *cluster.Node
	Mailer  *mailer.Mailer
	Log     *slog.Logger
	Metrics *telemetry.Metrics

	Brand     Brand
	PublicURL string
	// PortalURL, if set, replaces the links in customers' emails. {tenant} stands for the tenant's name.
	PortalURL string
	// OperatorAddresses receive every tenant's alerts, as do the alertEmails of the operator tenant.
	OperatorAddresses []string
}

// A Notifier executes the steps of the two jobs. Each is safe to run concurrently, on any node.
type Notifier struct {
	config  Config
	store   *store.Store
	metrics telemetry.EmailMetrics
}

// New returns a Notifier, and registers its metrics.
func New(config Config) *Notifier {
	return &Notifier{config: config, store: config.Store, metrics: config.Metrics.RegisterEmailMetrics(func() (int, error) {
		ctx, cancel := context.WithTimeout(context.Background(), queueCountTimeout)
		defer cancel()
		return config.Store.NewReader(ctx).CountQueuedEmails()
	})}
}

// loadRecipients returns the distinct addresses of each of tenants.
func (n *Notifier) loadRecipients(reader store.Reader, tenants ...string) (map[string][]string, error) {
	recipientsByTenant, err := reader.LoadAlertEmails(tenants)
	recipientsByTenant[tidings.OperatorTenant] = append(recipientsByTenant[tidings.OperatorTenant], n.config.OperatorAddresses...)
	for tenant, addresses := range recipientsByTenant {
		slices.Sort(addresses)
		recipientsByTenant[tenant] = slices.Compact(addresses)
	}
	return recipientsByTenant, err
}
