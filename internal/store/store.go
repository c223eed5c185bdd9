// Package store holds the typed queries and the migrations. Each statement is written once, for both SQLite and PostgreSQL.
// It starts no goroutine.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/keyring"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/postgres"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite"
)

// Config holds the settings of a store.
type Config struct {
	Directory string // of the SQLite file
	URL       string // of PostgreSQL; if set, Directory is not used

	MasterKey         string
	PreviousMasterKey string // if the keyring is wrapped with it, the keyring is rewrapped with MasterKey

	IsRestored bool // pauses dispatch even if no restore is detected

	// Of new tenants.
	DefaultProfile string
	DefaultKinds   []tidings.Kind

	Now func() time.Time
	Log *slog.Logger
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	db      sqldb.Database
	config  Config
	keyring *keyring.Keyring
	floors  *queueFloors

	node          atomic.Pointer[NodeIdentity]
	lastSeq       atomic.Int64
	routingEpoch  atomic.Int64
	notifyChanges func(Changes)
}

// OpenStore opens a database, applies the missing migrations, decrypts the keyring and detects a restore.
func OpenStore(ctx context.Context, config Config) (*Store, error) {
	db, err := openDatabase(ctx, config)
	if err != nil {
		return nil, err
	}
	s := newStore(db, config)
	if err := s.applyMigrations(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := s.loadKeyring(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := s.detectRestore(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func openDatabase(ctx context.Context, config Config) (sqldb.Database, error) {
	if config.URL != "" {
		return postgres.OpenDatabase(ctx, config.URL)
	}
	return sqlite.OpenDatabase(ctx, config.Directory)
}

func newStore(db sqldb.Database, config Config) *Store {
	s := &Store{db: db, config: config, floors: newQueueFloors(), notifyChanges: func(Changes) {}}
	s.SetNodeIdentity(NodeIdentity{})
	return s
}

// RunMaintenance does the database's background work until ctx is cancelled.
func (s *Store) RunMaintenance(ctx context.Context, failures runloop.FailureReporter) {
	s.db.RunMaintenance(ctx, failures)
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// GetKeyring returns the installation's encryption and hash keys.
func (s *Store) GetKeyring() *keyring.Keyring { return s.keyring }

// GetTime returns the current time, on which all nodes agree.
func (s *Store) GetTime() time.Time { return s.config.Now() }

// IsMultiNode reports whether other nodes can use the same database.
func (s *Store) IsMultiNode() bool { return s.isPostgres() }

func (s *Store) isPostgres() bool { return s.db.GetDialect() == sqldb.Postgres }

// CheckReadable returns an error if the database does not respond to a query.
func (s *Store) CheckReadable(ctx context.Context) error {
	if _, err := s.NewReader(ctx).queryRow(`SELECT id FROM keyring`, nil, new(int64)); err != nil {
		return fmt.Errorf("read the database: %w", err)
	}
	return nil
}

// CheckWritable returns an error if a write cannot be committed.
func (s *Store) CheckWritable(ctx context.Context) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		// SQLite skips a write that changes no byte, and so would not detect a full disk.
		tx.bufferWrite(`INSERT INTO migrations (version) VALUES (0)`)
		tx.bufferWrite(`DELETE FROM migrations WHERE version = 0`)
		return nil
	})
}

// allocateSeq returns a Seq greater than floor and than every Seq that this node has allocated.
func (s *Store) allocateSeq(now time.Time, floor domain.Seq) domain.Seq {
	for {
		last := s.lastSeq.Load()
		next := max(domain.Seq(last), floor).ComputeNext(now, s.node.Load().Slot)
		if s.lastSeq.CompareAndSwap(last, int64(next)) {
			return next
		}
	}
}
