// Package sqldb is the interface between the store's SQL and a database. Its subpackages implement it for SQLite and PostgreSQL.
package sqldb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
)

// Timeout bounds a read or a transaction, so that an unresponsive database is detected.
const Timeout = 15 * time.Second

// ErrUnavailable marks a transient failure: the database is unreachable or full, or the server is overloaded.
var ErrUnavailable = errors.New("the database is unavailable")

// WrapUnavailable marks err as transient.
func WrapUnavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }

// A Dialect names a database system.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

// A Pool is a set of connections reserved for one class of work, so that no class can exhaust the connections of another.
type Pool int

// The pools.
const (
	ReadPool      Pool = iota // reads of API requests and maintenance jobs, which never wait for a lock
	WritePool                 // their transactions
	EnginePool                // group commit and dispatch
	HeartbeatPool             // lease renewal, which must not wait behind lock holders

	PoolCount
)

// A Database runs statements. It is safe for concurrent use.
type Database interface {
	GetDialect() Dialect
	// GetPoolSize returns the maximum number of connections of ReadPool or WritePool.
	GetPoolSize(pool Pool) int
	// RunRead runs statement outside any write transaction.
	RunRead(ctx context.Context, pool Pool, statement Statement) error
	// BeginTransaction starts a write transaction. clientName identifies its connection to other nodes.
	BeginTransaction(ctx context.Context, pool Pool, clientName string) (Transaction, error)
	// RunMaintenance does the database's background work until ctx is cancelled.
	RunMaintenance(ctx context.Context, failures runloop.FailureReporter)
	// ListenOnChannel passes each notification to handle until the connection fails or ctx is cancelled.
	// It returns errors.ErrUnsupported if this database cannot deliver notifications.
	ListenOnChannel(ctx context.Context, channel string, handle func(payload string)) error
	// PurgeDeletedBytes removes remaining copies of deleted rows, as far as the database allows.
	PurgeDeletedBytes(ctx context.Context) error
	// CheckFreeSpace returns ErrUnavailable while the remaining disk space is reserved for deletions. It does no I/O.
	CheckFreeSpace() error
	Close() error
}

// A Transaction is an open write transaction.
type Transaction interface {
	// RunStatements runs statements in order, in one round trip, and stops at the first error.
	RunStatements(ctx context.Context, statements []Statement) error
	// RunScript runs SQL text that holds any number of statements, without arguments.
	RunScript(ctx context.Context, script string) error
	// Close rolls back unless CommitSQL has been run, and releases the connection.
	Close()
}

// CommitSQL is run as an ordinary statement, so that it shares a round trip with the writes before it.
const CommitSQL = `COMMIT`
