package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings/internal/store/sqldb"
)

// detectPooler reports whether a connection pooler is in front of the database.
// A pooler reports a process id to its clients that differs from the backend's.
func detectPooler(ctx context.Context, config *pgx.ConnConfig) (isPooled bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, sqldb.Timeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, sqldb.WrapUnavailable(err)
	}
	defer conn.Close(ctx)
	var backendPID int64
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()::bigint`, pgx.QueryExecModeExec).Scan(&backendPID); err != nil {
		return false, sqldb.WrapUnavailable(err)
	}
	return backendPID != int64(conn.PgConn().PID()), nil
}
