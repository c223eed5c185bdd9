package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidings/tidings/internal/platform/pgprimary"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	defaultMaxConnections = 19
	minMaxConnections     = 3
	// One slot is used. A connection that has timed out keeps its slot for 15 s, which is longer than the lease.
	heartbeatSlotCount = 6
	// maxUncheckedIdleTime is the idle time after which a connection is pinged before it is used.
	maxUncheckedIdleTime = time.Second
)

// getMaxConnections returns pool_max_conns. config was parsed from url.
func getMaxConnections(config *pgxpool.Config, url string) (int32, error) {
	// pgxpool removes the parameter, and replaces a missing one with the core count.
	if raw, err := pgconn.ParseConfig(url); err == nil && raw.RuntimeParams["pool_max_conns"] == "" {
		return defaultMaxConnections, nil
	}
	if config.MaxConns < minMaxConnections {
		return 0, fmt.Errorf("pool_max_conns=%d in the database URL must be at least %d: one connection each for requests, dispatch and heartbeats",
			config.MaxConns, minMaxConnections)
	}
	return config.MaxConns, nil
}

// openPools divides maxConnections among the pools. Connections are opened on demand.
func (db *Database) openPools(ctx context.Context, config *pgxpool.Config, maxConnections int32) (err error) {
	workCount := maxConnections - 1 // without the heartbeat connection
	engineCount, writeCount := max(1, workCount*4/9), max(1, workCount*2/9)
	for pool, size := range [sqldb.PoolCount]int32{
		sqldb.ReadPool:      workCount - engineCount - writeCount,
		sqldb.WritePool:     writeCount,
		sqldb.EnginePool:    engineCount,
		sqldb.HeartbeatPool: heartbeatSlotCount,
	} {
		if size == 0 {
			continue
		}
		poolConfig := config.Copy()
		poolConfig.ShouldPing = db.checkIdleConnection
		poolConfig.MaxConns, poolConfig.MinConns, poolConfig.MinIdleConns = size, min(config.MinConns, size), min(config.MinIdleConns, size)
		if sqldb.Pool(pool) == sqldb.HeartbeatPool {
			poolConfig.MinConns, poolConfig.MinIdleConns = 0, 0
		}
		if db.pools[pool], err = pgxpool.NewWithConfig(ctx, poolConfig); err != nil {
			return err
		}
	}
	if db.pools[sqldb.ReadPool] == nil {
		db.pools[sqldb.ReadPool] = db.pools[sqldb.WritePool]
	}
	return nil
}

// checkIdleConnection does the ping itself, to reset every pool if it fails: the other idle connections would each cost another timeout.
// It then returns true, so that the pool's own ping finds the connection closed and replaces it.
func (db *Database) checkIdleConnection(ctx context.Context, params pgxpool.ShouldPingParams) (isClosed bool) {
	if params.IdleDuration <= maxUncheckedIdleTime || pgprimary.PingOrClose(ctx, params.Conn.PgConn()) {
		return false
	}
	db.resetPools()
	return true
}
