package dispatch

import (
	"context"
	"log/slog"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store"
)

// This is the only file of the package that depends on the store and on the other engine packages.

type (
	groupCommit           = ingest.Commit
	queueEntry            = store.QueueEntry
	groupEntries          = store.GroupEntries
	dueQueue              = store.DueQueue
	destinationWithHealth = store.DestinationWithHealth
)

const settingsTTL = cluster.SettingsTTL

// storage is the dispatcher's view of the database, the committer and the cluster.
// The event loop calls only the methods that have no context parameter, which must not block.
type storage interface {
	GetTime() time.Time
	RecordResult(result *domain.Result)

	GetMembership() membership
	StartDraining()
	GetWakeupChannel() <-chan struct{}
	DrainChangedDestinations() (hasNewSettings map[domain.DestinationKey]bool)

	ListDueQueues(ctx context.Context) (map[domain.DestinationKey]dueQueue, error)
	LoadDestinations(ctx context.Context, keys []domain.DestinationKey) (map[domain.DestinationKey]destinationWithHealth, error)
	PeekQueues(ctx context.Context, limits map[domain.DestinationKey]int) (map[domain.DestinationKey][]queueEntry, error)
	PeekOrderingGroups(ctx context.Context, limits map[domain.DestinationKey]map[domain.OrderingHash]int) (map[domain.DestinationKey]groupEntries, error)
	LoadJobs(ctx context.Context, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error)
	LoadJobsWithoutEvents(ctx context.Context, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error)

	ClaimDestinations(ctx context.Context, node domain.NodeID, keys []domain.DestinationKey) ([]domain.DestinationKey, error)
	ReleaseDestinations(ctx context.Context, node domain.NodeID, keys []domain.DestinationKey) error
}

// membership is a snapshot of the cluster's nodes.
type membership struct {
	clusterView
	self      domain.NodeID // changes when this node loses its lease
	members   []domain.NodeID
	changedAt time.Time
}

type clusterView interface {
	IsAssigned(key domain.DestinationKey) bool
	HasValidLease() bool
	IsSingleNode() bool // no other node can ever run
	IsOnlyNode() bool   // no other node is running now
}

// Dependencies are the collaborators of a Dispatcher.
type Dependencies struct {
	Store     *store.Store
	Node      *cluster.Node
	Routing   *routing.Cache
	Committer *ingest.Committer
	Sender    *delivery.Sender
	Log       *slog.Logger
	Metrics   *telemetry.Metrics
}

// New returns a dispatcher. The committer must pass its commits to ObserveCommit.
func New(deps Dependencies) *Dispatcher {
	storage := engineStorage{deps.Store, deps.Node, deps.Routing, deps.Committer}
	return newDispatcher(storage, deps.Sender, egress.ComputeSocketLimits(egress.GetFileLimit()).InFlight, deps.Log, deps.Metrics)
}

// errUnavailable is wrapped by transient failures of the database, as opposed to those caused by an invalid row.
var errUnavailable = store.ErrUnavailable

// engineStorage implements storage. The embedded types provide the methods that need no adaptation.
type engineStorage struct {
	*store.Store
	*cluster.Node
	routing   *routing.Cache
	committer *ingest.Committer
}

func (s engineStorage) RecordResult(result *domain.Result) { s.committer.RecordResults(result) }

func (s engineStorage) GetMembership() membership {
	view := s.Node.GetMembership()
	return membership{clusterView: view, self: view.Self, members: view.ListDispatchingNodes(), changedAt: view.ChangedAt}
}

func (s engineStorage) ListDueQueues(ctx context.Context) (map[domain.DestinationKey]dueQueue, error) {
	return s.NewEngineReader(ctx).ListDueQueues()
}

func (s engineStorage) LoadDestinations(ctx context.Context, keys []domain.DestinationKey) (map[domain.DestinationKey]destinationWithHealth, error) {
	return s.routing.LoadDestinations(s.NewEngineReader(ctx), keys)
}

func (s engineStorage) PeekQueues(ctx context.Context, limits map[domain.DestinationKey]int) (map[domain.DestinationKey][]queueEntry, error) {
	return s.NewEngineReader(ctx).PeekQueues(limits)
}

func (s engineStorage) PeekOrderingGroups(ctx context.Context, limits map[domain.DestinationKey]map[domain.OrderingHash]int) (map[domain.DestinationKey]groupEntries, error) {
	return s.NewEngineReader(ctx).PeekOrderingGroups(limits)
}

func (s engineStorage) LoadJobs(ctx context.Context, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error) {
	return s.NewEngineReader(ctx).LoadJobs(keys, destinations)
}

func (s engineStorage) LoadJobsWithoutEvents(ctx context.Context, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]destinationWithHealth) ([]domain.Job, error) {
	return s.NewEngineReader(ctx).LoadJobsWithoutEvents(keys, destinations)
}
