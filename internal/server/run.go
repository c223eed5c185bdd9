package server

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidings/tidings/internal/source"
)

// Run serves until ctx is cancelled. It then waits for requests and attempts in flight, records their results and closes the database.
func (s *Server) Run(ctx context.Context) error {
	stopStorage := s.startStorage(ctx)

	drainTimeout := time.Duration(s.config.Drain)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(s.serveHTTP)
	group.Go(func() error {
		<-ctx.Done()
		return s.shutDownHTTP(drainTimeout)
	})
	for _, eventSource := range s.sources {
		group.Go(func() error { return source.RunSource(ctx, eventSource, s.Service) })
	}
	var workers sync.WaitGroup
	workers.Go(func() { s.dispatcher.Run(ctx, drainTimeout) })
	workers.Go(func() { s.Maintenance.Run(ctx) })
	workers.Go(func() { s.Service.PollEventTypes(ctx, s.newFailureReporter()) })
	err := group.Wait()
	workers.Wait()

	stopStorage()
	return errors.Join(err, s.closeResources())
}

// startStorage starts the components that must keep running until every writer has stopped.
func (s *Server) startStorage(ctx context.Context) (stopStorage func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { s.committer.Run(ctx, s.dispatcher.ObserveCommit) })
	workers.Go(func() { s.Node.Run(ctx) })
	workers.Go(func() { s.Stats.Run(ctx) })
	workers.Go(func() { s.routing.Run(ctx) })
	workers.Go(func() { s.Store.RunMaintenance(ctx, s.newFailureReporter()) })
	return func() {
		cancel()
		workers.Wait()
	}
}

func (s *Server) serveHTTP() (err error) {
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) shutDownHTTP(drainTimeout time.Duration) error {
	s.isStopping.Store(true)
	s.removeURLFile() // the port is released before the drain ends
	s.Service.Close()
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}

// checkReadiness names only the failing component, because /readyz needs no authentication.
func (s *Server) checkReadiness(ctx context.Context) error {
	switch {
	case s.isStopping.Load():
		return errors.New("the server is stopping")
	case !s.dispatcher.IsAlive():
		return errors.New("the dispatcher is stalled")
	case !s.Node.GetMembership().HasValidLease(), s.committer.CheckHealth(ctx) != nil, s.Store.CheckReadable(ctx) != nil:
		return errors.New("the database is full or unavailable")
	default:
		return nil
	}
}
