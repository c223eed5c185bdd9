package service

import (
	"context"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/fairshare"
	"github.com/tidings/tidings/internal/platform/responsememory"
	"github.com/tidings/tidings/internal/store"
)

const (
	responseMemoryBytes   = 64 << 20
	formMemoryBytes       = 16 << 20
	maxLongPolls          = 4096
	maxLongPollsPerTenant = 128
)

// shares are the resources that operations divide among tenants. Their key is auth.Caller.GetShareKey.
type shares struct {
	readers, writers, responseMemory, formMemory, longPolls *fairshare.Pool[string]
}

func newShares(s *store.Store) shares {
	readerCount, writerCount := s.GetConnectionCounts()
	return shares{
		readers:        fairshare.NewPool[string]("database_readers", readerCount, domain.ShareWaitTimeout),
		writers:        fairshare.NewPool[string]("database_writers", writerCount, domain.ShareWaitTimeout),
		responseMemory: fairshare.NewPool[string]("response_memory", responseMemoryBytes, domain.ShareWaitTimeout),
		formMemory:     fairshare.NewPool[string]("form_memory", formMemoryBytes, domain.ShareWaitTimeout),
		longPolls:      fairshare.NewPool[string]("long_polls", maxLongPolls, 0).WithKeyLimit(maxLongPollsPerTenant),
	}
}

// ListResourceStats returns the usage of each resource that operations share.
func (s *Service) ListResourceStats() []fairshare.Stats {
	return append(s.committer.ListResourceStats(),
		s.shares.readers.GetStats(), s.shares.writers.GetStats(), s.shares.responseMemory.GetStats(), s.shares.formMemory.GetStats(), s.shares.longPolls.GetStats())
}

// NewFormMemoryLease returns an empty lease on the memory for console forms. Callers that are not signed in have one share.
func (s *Service) NewFormMemoryLease(caller auth.Caller) *fairshare.Lease[string] {
	return s.shares.formMemory.NewLease(caller.GetShareKey())
}

// newReader returns the reader for every read that a caller requests. Each statement waits for the caller's share
// of the database readers and of the response memory, and should return at most responsememory.StepBytes.
func (s *Service) newReader(ctx context.Context, caller auth.Caller) store.Reader {
	key := caller.GetShareKey()
	return s.store.NewLimitedReader(ctx, func(run func() (int, error)) error { return s.runDatabaseStep(ctx, s.shares.readers, key, run) })
}

// runTransaction runs body within the caller's share of the write connections. On SQLite the committer therefore waits for at most one.
func (s *Service) runTransaction(ctx context.Context, caller auth.Caller, body func(*store.Tx) error) error {
	return s.runWriteStep(ctx, caller, func() error { return s.store.RunTransaction(ctx, body) })
}

// runWriteStep is runTransaction for a step that starts its own transactions, one at a time.
// Like the body of a transaction, step must not call newReader or runTransaction: that would deadlock.
func (s *Service) runWriteStep(ctx context.Context, caller auth.Caller, step func() error) error {
	return s.runDatabaseStep(ctx, s.shares.writers, caller.GetShareKey(), func() (int, error) { return 0, step() })
}

// runDatabaseStep reserves response memory before a connection, so that no connection is held during a wait for memory.
func (s *Service) runDatabaseStep(ctx context.Context, connections *fairshare.Pool[string], key string, run func() (byteCount int, err error)) error {
	return responsememory.RunStep(ctx, s.shares.responseMemory, key, func() (int, error) {
		lease, err := connections.AcquireLease(ctx, key, 1)
		if err != nil {
			return 0, err
		}
		defer lease.ReleaseAmount()
		return run()
	})
}
