// Package postgres implements sqldb.Database for PostgreSQL.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tidings/tidings/internal/platform/pgprimary"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const defaultConnectTimeout = 5 * time.Second

// Settings are local to each transaction, not to the session, so that they also work behind a pooler.
const (
	// A plan that was cached while a table was empty would scan it once it is full.
	defaultPlanSettings = `SELECT set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_custom_plan', true)`

	readSettings = defaultPlanSettings + `, set_config('statement_timeout', $1, true)`

	// A node that freezes while it holds locks must not block the others, and a commit must be flushed to disk.
	// recordCancelledWait needs warnings.
	writeSettings = defaultPlanSettings + `, set_config('lock_timeout', '` + LockTimeout + `', true),
		set_config('idle_in_transaction_session_timeout', '5s', true), set_config('application_name', $1, true),
		set_config('client_min_messages', 'warning', true),
		CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

	// With every alternative disabled, the plan is the same on empty and full tables, and so can be cached.
	indexPlanSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true),
		set_config('enable_material', 'off', true), set_config('enable_sort', 'off', true),
		set_config('join_collapse_limit', '1', true), set_config('max_parallel_workers_per_gather', '0', true),
		set_config('plan_cache_mode', 'force_generic_plan', true)`
)

// LockTimeout is the lock_timeout of a write transaction.
const LockTimeout = "8s"

// A Database is a set of connection pools to one PostgreSQL database.
type Database struct {
	pools [sqldb.PoolCount]*pgxpool.Pool
	// listenerConfig is nil behind a pooler, which would deliver the notifications to its other clients.
	listenerConfig      *pgx.ConnConfig
	usesNamedStatements bool
	// stopListener ends the latest call of ListenOnChannel. An idle listener cannot detect that its server became read-only.
	stopListener atomic.Pointer[context.CancelCauseFunc]
}

// OpenDatabase connects to url.
func OpenDatabase(ctx context.Context, url string) (*Database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message can contain the password.
		return nil, errors.New("the database URL is malformed: write postgres://user:password@host:5432/name")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	maxConnections, err := getMaxConnections(config, url)
	if err != nil {
		return nil, err
	}
	pgprimary.RequireWritableServer(&config.ConnConfig.Config, url)
	config.ConnConfig.OnNotice = recordCancelledWait
	isPooled, err := detectPooler(ctx, config.ConnConfig)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	db := &Database{}
	switch {
	case !isPooled:
		db.listenerConfig = config.ConnConfig.Copy()
	case !strings.Contains(url, "default_query_exec_mode="):
		// The next transaction may run on a server connection that lacks a statement prepared in this one.
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db.usesNamedStatements = config.ConnConfig.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement
	if err := db.openPools(ctx, config, maxConnections); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), db.Close())
	}
	return db, nil
}

// GetDialect implements sqldb.Database.
func (*Database) GetDialect() sqldb.Dialect { return sqldb.Postgres }

// RunMaintenance returns at once: autovacuum does this work.
func (*Database) RunMaintenance(context.Context, runloop.FailureReporter) {}

// PurgeDeletedBytes does nothing: deleted rows remain, encrypted, until they are vacuumed.
func (*Database) PurgeDeletedBytes(context.Context) error { return nil }

// CheckFreeSpace returns nil: the disk belongs to the database server.
func (*Database) CheckFreeSpace() error { return nil }

// GetPool returns the write pool, for bulk loading.
func (db *Database) GetPool() *pgxpool.Pool { return db.pools[sqldb.WritePool] }

// OpenStandardDB returns the write pool as a *sql.DB.
func (db *Database) OpenStandardDB() *sql.DB { return stdlib.OpenDBFromPool(db.GetPool()) }

// Close closes every connection.
func (db *Database) Close() error {
	for _, pool := range db.pools {
		if pool != nil {
			pool.Close()
		}
	}
	return nil
}

// RunRead relies on a pipeline being one implicit transaction.
func (db *Database) RunRead(ctx context.Context, pool sqldb.Pool, statement sqldb.Statement) error {
	tx, err := db.acquireConnection(ctx, pool, sqldb.NewStatement(readSettings, sqldb.Timeout.String()))
	if err != nil {
		return err
	}
	defer tx.Close()
	return tx.RunStatements(ctx, []sqldb.Statement{statement})
}

// BeginTransaction sends nothing: BEGIN is sent with the first statements.
func (db *Database) BeginTransaction(ctx context.Context, pool sqldb.Pool, clientName string) (sqldb.Transaction, error) {
	return db.acquireConnection(ctx, pool,
		sqldb.NewStatement(`BEGIN ISOLATION LEVEL READ COMMITTED`), sqldb.NewStatement(writeSettings, clientName))
}

func (db *Database) acquireConnection(ctx context.Context, pool sqldb.Pool, preamble ...sqldb.Statement) (*transaction, error) {
	conn, err := db.pools[pool].Acquire(ctx)
	if err != nil {
		return nil, sqldb.WrapUnavailable(err)
	}
	return &transaction{db: db, conn: conn, preamble: preamble}, nil
}
