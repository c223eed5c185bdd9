package store

import (
	"context"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Tx is a write transaction. Writes are buffered until the next read or the commit, which reports
// their errors. On PostgreSQL they then share one round trip.
type Tx struct {
	Reader
	flushStatements    func() error
	runScript          func(script string) error
	bufferedStatements []sqldb.Statement
	changes            Changes
	afterCommit        []func()
}

// Changes lists what a transaction changed that a dispatcher or a feed reader may be waiting for.
type Changes struct {
	Destinations []domain.DestinationKey // whose settings changed
	Queues       []domain.DestinationKey // which have a delivery that is newly due
	FeedTenants  []string                // which have new events
}

// SetChangeObserver makes the store call observe after each commit. It must be called before the store is used concurrently.
func (s *Store) SetChangeObserver(observe func(Changes)) { s.notifyChanges = observe }

// WakeQueue makes the dispatcher read the queue of a destination after the commit.
func (tx *Tx) WakeQueue(key domain.DestinationKey) {
	tx.changes.Queues = append(tx.changes.Queues, key)
}

func (tx *Tx) markDestinationChanged(key domain.DestinationKey) {
	tx.changes.Destinations = append(tx.changes.Destinations, key)
}

// HasChangedDestination reports whether the transaction changed or deleted an existing destination.
func (tx *Tx) HasChangedDestination() bool { return len(tx.changes.Destinations) > 0 }

// RunTransaction runs body in a transaction, and commits it durably unless body fails.
// body must first lock the tenants that it writes to, in one call.
func (s *Store) RunTransaction(ctx context.Context, body func(*Tx) error) error {
	return s.runTransactionWithTimeout(ctx, sqldb.WritePool, body)
}

// RunEngineTransaction is RunTransaction for group commit and dispatch: it never waits for a connection behind API requests.
func (s *Store) RunEngineTransaction(ctx context.Context, body func(*Tx) error) error {
	return s.runTransactionWithTimeout(ctx, sqldb.EnginePool, func(tx *Tx) error {
		tx.forceIndexPlans()
		return body(tx)
	})
}

// RunHeartbeatTransaction is RunTransaction on a connection of its own, because
// all others may be waiting for a lock that a frozen node holds.
func (s *Store) RunHeartbeatTransaction(ctx context.Context, body func(*Tx) error) error {
	return s.runTransactionWithTimeout(ctx, sqldb.HeartbeatPool, body)
}

func (s *Store) runTransactionWithTimeout(ctx context.Context, pool sqldb.Pool, body func(*Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
	defer cancel()
	return s.runPoolTransaction(ctx, pool, body)
}

func (s *Store) runPoolTransaction(ctx context.Context, pool sqldb.Pool, body func(*Tx) error) error {
	transaction, err := s.db.BeginTransaction(ctx, pool, formatClientName(s.node.Load().ID))
	if err != nil {
		return err
	}
	defer transaction.Close()
	tx := newTx(ctx, s, transaction)
	if err := body(tx); err != nil {
		return err
	}
	if err := tx.send(sqldb.NewStatement(sqldb.CommitSQL)); err != nil {
		return err
	}
	for _, callback := range tx.afterCommit {
		callback()
	}
	s.notifyChanges(tx.changes)
	return nil
}

func newTx(ctx context.Context, s *Store, transaction sqldb.Transaction) *Tx {
	tx := &Tx{store: s}
	tx.flushStatements = func() error {
		statements := tx.bufferedStatements
		if len(statements) == 0 {
			return nil
		}
		tx.bufferedStatements = nil
		return transaction.RunStatements(ctx, statements)
	}
	tx.send = func(statement sqldb.Statement) error {
		tx.bufferedStatements = append(tx.bufferedStatements, statement)
		return tx.flushStatements()
	}
	tx.runScript = func(script string) error {
		if err := tx.flushStatements(); err != nil {
			return err
		}
		return transaction.RunScript(ctx, script)
	}
	return tx
}

// forceIndexPlans applies Reader.withIndexPlan to the rest of the transaction.
func (tx *Tx) forceIndexPlans() { tx.Reader = tx.withIndexPlan() }

func (tx *Tx) bufferWrite(sql string, arguments ...any) {
	tx.bufferStatement(sqldb.NewStatement(sql, arguments...))
}

func (tx *Tx) bufferBulkWrite(query sqldb.Query, argRows []sqldb.Args) {
	tx.bufferStatement(sqldb.Statement{Query: query, ArgRows: argRows})
}

// bufferRepeatedWrite executes sql once for each row of arguments. It is for UPDATE, which has no array form.
func (tx *Tx) bufferRepeatedWrite(sql string, argRows []sqldb.Args) {
	tx.bufferBulkWrite(sqldb.Query{SQL: sql}, argRows)
}

// bufferRead defers a query until the next read or the commit, which saves a round trip.
func (tx *Tx) bufferRead(sql string, arguments sqldb.Args, scanRow func(sqldb.Row) error) {
	tx.bufferStatement(sqldb.Statement{SQL: sql, ArgRows: []sqldb.Args{arguments}, ScanRow: scanRow})
}

func (tx *Tx) bufferStatement(statement sqldb.Statement) {
	if len(statement.ArgRows) > 0 {
		statement.ForcesIndexPlan = tx.forcesIndexPlan
		tx.bufferedStatements = append(tx.bufferedStatements, statement)
	}
}
