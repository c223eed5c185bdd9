// Package server is the composition root: it builds every component from the settings, and starts and stops them in order.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/api"
	"github.com/tidings/tidings/internal/api/svix"
	"github.com/tidings/tidings/internal/auth/oidc"
	"github.com/tidings/tidings/internal/console"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/alertemail"
	"github.com/tidings/tidings/internal/engine/cluster"
	"github.com/tidings/tidings/internal/engine/delivery"
	"github.com/tidings/tidings/internal/engine/dispatch"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/engine/maintenance"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/engine/stats"
	"github.com/tidings/tidings/internal/platform/clientaddr"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/service"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/source"
	"github.com/tidings/tidings/internal/store"
)

const traceFlushTimeout = 2 * time.Second

// Config is the input of a server.
type Config struct {
	Settings
	Keys    Keys
	Sources []SourceFactory
	Version string
	Log     *slog.Logger
	// Now defaults to time.Now.
	Now func() time.Time
	// IsClockTrustedAtStart lets a test move Now between runs without that counting as a step of the system clock.
	IsClockTrustedAtStart bool
	// Egress lets a test set the resolver, the dialer and the root certificates. Its other fields are set from Settings.
	Egress egress.Config
}

// A Server has an open database and a listener. Run serves requests on it.
type Server struct {
	// URL is the address of the server, as seen from the same host.
	URL         string
	AdminKey    string
	Service     *service.Service
	Store       *store.Store
	Node        *cluster.Node
	Stats       *stats.Recorder
	Maintenance *maintenance.Runner
	AlertEmail  *alertemail.Notifier // nil if email is off

	config        Config
	clock         *cluster.Clock
	metrics       *telemetry.Metrics
	sender        *delivery.Sender
	routing       *routing.Cache
	committer     *ingest.Committer
	dispatcher    *dispatch.Dispatcher
	sources       []source.Source
	listener      net.Listener
	http          *http.Server
	removeURLFile func()
	isStopping    atomic.Bool
	closers       []func() error
}

// OpenServer validates the settings, opens the database and starts to listen. The caller must then call Run.
func OpenServer(ctx context.Context, config Config) (*Server, error) {
	if config.Now == nil {
		config.Now = time.Now
	}
	if err := config.ValidateConfig(); err != nil {
		return nil, err
	}
	s := &Server{config: config, clock: cluster.NewClock(config.Now), removeURLFile: func() {}}
	s.clock.IsTrustedAtStart = config.IsClockTrustedAtStart
	for _, step := range []func(context.Context) error{s.initSender, s.openStore, s.openListener, s.initAlertEmail, s.initEngineAndService, s.initEntryPoints} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.closeResources())
		}
	}
	return s, nil
}

// addCloser registers a function for closeResources, which calls them in reverse order.
func (s *Server) addCloser(closeResource func()) {
	s.closers = append(s.closers, func() error {
		closeResource()
		return nil
	})
}

func (s *Server) newFailureReporter() runloop.FailureReporter {
	return runloop.FailureReporter{Log: s.config.Log, Counter: s.metrics}
}

func (s *Server) closeResources() (err error) {
	for _, closeResource := range slices.Backward(s.closers) {
		err = errors.Join(err, closeResource())
	}
	return err
}

func (s *Server) initSender(ctx context.Context) error {
	c := &s.config
	eventCatalog, err := catalog.LoadCatalog(c.Catalog)
	if err != nil {
		return err
	}
	if _, ok := eventCatalog.GetProfile(c.Profile); !ok {
		return fmt.Errorf("--profile: the catalog has no profile %q; tidings check lists those it has", c.Profile)
	}
	egressClient, err := c.newEgressClient()
	if err != nil {
		return err
	}
	s.addCloser(egressClient.Close)
	brokerPool := sink.NewBrokerPool()
	s.addCloser(brokerPool.Close)
	tracer, err := telemetry.NewTracer(ctx, c.Version, c.Log)
	if err != nil {
		return err
	}
	s.addCloser(func() {
		ctx, cancel := context.WithTimeout(context.Background(), traceFlushTimeout)
		defer cancel()
		_ = tracer.FlushAndClose(ctx) // an unreachable collector must not change the exit code
	})
	s.metrics = telemetry.NewMetrics(c.Version, s.clock.GetTime, func(ctx context.Context) (telemetry.Backlog, error) { return s.Store.GetBacklog(ctx) })
	s.sender = &delivery.Sender{Sinks: newSinkRegistry(egressClient, brokerPool, eventCatalog), Catalog: eventCatalog,
		Now: s.clock.GetTime, Metrics: s.metrics, Tracer: tracer, DiscardsResponseHeader: c.Limits.ResponseKept == 0}
	return nil
}

func (c *Config) newEgressClient() (_ *egress.Client, err error) {
	config := c.Egress
	if c.Proxy != "" {
		if config.Proxy, err = egress.ParseProxy(c.Proxy); err != nil {
			return nil, fmt.Errorf("--proxy: %w", err)
		}
	}
	config.AllowedNetworks = append(config.AllowedNetworks, toPrefixes(c.AllowNetwork)...)
	config.URLLimit, config.ReadLimit, config.KeepLimit = int(c.Limits.MaxURL), int(c.Limits.ResponseRead), int(c.Limits.ResponseKept)
	return egress.New(config), nil
}

func (s *Server) openStore(ctx context.Context) error {
	c := &s.config
	allowedKinds, err := resolveAllowedKinds(c.AllowedKinds, s.sender.Sinks)
	if err != nil {
		return err
	}
	keys, err := c.Keys.loadOrGenerateKeys(&c.Settings, c.Log)
	if err != nil {
		return err
	}
	s.AdminKey = keys.Admin
	s.Store, err = store.OpenStore(ctx, store.Config{Directory: c.Data, URL: c.Database, MasterKey: keys.Master, PreviousMasterKey: keys.PreviousMaster,
		IsRestored: c.Restored, DefaultProfile: c.Profile, DefaultKinds: allowedKinds, Now: s.clock.GetTime, Log: c.Log})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.Store.Close)
	if c.Database == "" {
		if err := finishFirstStart(c.Data); err != nil {
			return err
		}
	}
	if s.Node, err = cluster.JoinCluster(ctx, s.Store, s.clock, c.Log, s.metrics, s.sender.ListCapabilities()...); err != nil {
		return err
	}
	s.addCloser(s.Node.LeaveCluster)
	return nil
}

func (s *Server) openListener(context.Context) (err error) {
	c := &s.config
	if s.http, err = newHTTPServer(&c.Settings, c.Log); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", c.Listen); err != nil {
		return fmt.Errorf("%w: choose another address with --listen", err)
	}
	s.addCloser(func() { s.listener.Close() }) // already closed if the server has run
	s.URL = buildLocalURL(s.listener, c.TLSCert != "")
	if c.Database == "" {
		s.removeURLFile = sync.OnceFunc(writeURLFile(c.Data, s.URL))
		s.addCloser(s.removeURLFile)
	}
	return nil
}

func (s *Server) getPublicURL() string {
	return strings.TrimRight(cmp.Or(s.config.PublicURL, s.URL), "/")
}

func (s *Server) initEngineAndService(ctx context.Context) (err error) {
	c := &s.config
	publicURL := s.getPublicURL()
	retention, failedRetention := time.Duration(c.Retention), time.Duration(max(c.FailedRetention, c.Retention))

	s.routing, s.Stats = routing.NewCache(s.Store), stats.NewRecorder(s.Store, s.newFailureReporter())
	s.committer = ingest.NewCommitter(ingest.Dependencies{Store: s.Store, Node: s.Node, Routing: s.routing, Stats: s.Stats,
		Sinks: s.sender.Sinks, Catalog: s.sender.Catalog, Log: c.Log, Metrics: s.metrics})
	s.dispatcher = dispatch.New(dispatch.Dependencies{Store: s.Store, Node: s.Node, Routing: s.routing, Committer: s.committer,
		Sender: s.sender, Log: c.Log, Metrics: s.metrics})
	s.Maintenance = maintenance.New(maintenance.Config{OperatorEventFormats: []domain.OperatorEventFormat{svix.OperationalWebhookFormat},
		Store: s.Store, Node: s.Node, Routing: s.routing, Committer: s.committer,
		Catalog: s.sender.Catalog, Sinks: s.sender.Sinks, Log: c.Log, Metrics: s.metrics,
		AlertEmail: s.AlertEmail, PublicURL: publicURL, Retention: retention, FailedRetention: failedRetention, AuditRetention: time.Duration(c.AuditRetention)})

	limits := service.Limits{MaxEventBytes: int(c.Limits.MaxEvent), MaxBatchBytes: int(c.Limits.MaxBatch), MaxDepth: c.Limits.MaxDepth,
		MaxDestinations: c.Limits.MaxDestinations, PublishRate: c.Limits.PublishRate}
	s.Service, err = service.New(ctx,
		service.Config{AdminKey: s.AdminKey, PublicURL: publicURL, Retention: retention, FailedRetention: failedRetention, Limits: limits,
			AlertmanagerExpiry: time.Duration(c.AlertmanagerExpiry),
			OIDC:               oidc.NewClient(c.OIDC, c.Keys.OIDCClientSecret, publicURL+service.OIDCCallbackPath, s.clock.GetTime)},
		service.Dependencies{Store: s.Store, Node: s.Node, Committer: s.committer, Stats: s.Stats, Sender: s.sender, Maintenance: s.Maintenance, Log: c.Log})
	return err
}

func (s *Server) initEntryPoints(context.Context) (err error) {
	if s.sources, err = newSources(&s.config, s.metrics, s.Service); err != nil {
		return err
	}
	pages, err := console.New(s.Service, s.config.Console, api.GetOpenAPIDocument)
	if err != nil {
		return err
	}
	handler, err := api.New(api.Config{Service: s.Service, Metrics: s.metrics, CheckReadiness: s.checkReadiness, Svix: s.config.Svix, FallbackHandler: pages})
	if err != nil {
		return err
	}
	s.http.Handler = clientaddr.TrustedProxies(toPrefixes(s.config.TrustedProxy)).WrapHandler(stripPublicPath(s.Service.PublicURL, handler))
	return nil
}
