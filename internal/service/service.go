// Package service implements the use cases that the API, the console and the sources call, including their
// validation, authorization and idempotency. ConvertToProblem turns its errors into responses.
package service

import (
	"context"
	"log/slog"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/auth/oidc"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/engine/maintenance"
	"github.com/tidings/tidings/internal/engine/stats"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/store"
)

// Limits are the configurable bounds on input.
type Limits struct {
	MaxEventBytes   int
	MaxBatchBytes   int
	MaxDepth        int
	MaxDestinations int     // the default for a tenant that has no limit of its own
	PublishRate     float64 // events per second for each tenant on each node; 0 means unlimited
}

// Config holds the operator's settings.
type Config struct {
	AdminKey        string
	PublicURL       string
	Limits          Limits
	Retention       time.Duration
	FailedRetention time.Duration
	// AlertmanagerExpiry is how long an alert from Alertmanager stays open without a repeat.
	AlertmanagerExpiry time.Duration
	// OIDC is nil if single sign-on is off.
	OIDC *oidc.Client
}

// Dependencies are the collaborators of a Service.
type Dependencies struct {
	Store       *store.Store
	Node        *cluster.Node
	Committer   *ingest.Committer
	Stats       *stats.Recorder
	Sender      *delivery.Sender
	Maintenance *maintenance.Runner
	Log         *slog.Logger
}

// A Service implements the use cases. It is safe for concurrent use.
type Service struct {
	Config
	store         *store.Store
	sender        *delivery.Sender
	sinks         sink.Registry
	catalog       *catalog.Catalog
	committer     *ingest.Committer
	node          *cluster.Node
	stats         *stats.Recorder
	maintenance   *maintenance.Runner
	authenticator *auth.Authenticator
	log           *slog.Logger

	shares              shares
	publishLimiter      *tenantRateLimiter
	testDeliveryLimiter *tenantRateLimiter
	eventTypes          eventTypeCache
	shutdown            chan struct{}
}

// New returns a Service, or an error if the catalog is incompatible with the stored data.
func New(ctx context.Context, config Config, deps Dependencies) (*Service, error) {
	if err := checkCatalogCompatibility(deps.Store.NewReader(ctx), deps.Sender); err != nil {
		return nil, err
	}
	s := &Service{
		Config:              config,
		store:               deps.Store,
		sender:              deps.Sender,
		sinks:               deps.Sender.Sinks,
		catalog:             deps.Sender.Catalog,
		committer:           deps.Committer,
		node:                deps.Node,
		stats:               deps.Stats,
		maintenance:         deps.Maintenance,
		authenticator:       auth.NewAuthenticator(deps.Store, config.AdminKey, config.OIDC.DescribePolicy()),
		log:                 deps.Log,
		shares:              newShares(deps.Store),
		publishLimiter:      newTenantRateLimiter(config.Limits.PublishRate, max(1, int(config.Limits.PublishRate))),
		testDeliveryLimiter: newTenantRateLimiter(maxTestDeliveriesPerMinute/60.0, maxTestDeliveriesPerMinute),
		shutdown:            make(chan struct{}),
	}
	return s, s.refreshEventTypes(ctx)
}

// Close ends all long polls, so that the server can shut down.
func (s *Service) Close() { close(s.shutdown) }

// GetTime returns the server's current time.
func (s *Service) GetTime() time.Time { return s.store.GetTime() }

// GetCatalog returns the profiles, event types and condition kinds.
func (s *Service) GetCatalog() *catalog.Catalog { return s.catalog }

// getStoredProfile returns the profile that a stored row names. It can be missing if a node with a newer catalog wrote the row.
func (s *Service) getStoredProfile(name string) (*profile.Profile, error) {
	if found, ok := s.catalog.GetProfile(name); ok {
		return found, nil
	}
	return nil, domain.NewProblem(tidings.CodeUnavailable, "this node's catalog lacks the profile %q", name)
}
