package pgprimary

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const pingTimeout = time.Second

// PingOrClose reports whether conn responds, and closes it otherwise. A proxy or a NAT gateway can drop an idle
// connection without a reset, and a statement on it would wait for its whole timeout.
func PingOrClose(ctx context.Context, conn *pgconn.PgConn) (isAlive bool) {
	return ExecuteOrClose(ctx, conn, "-- ping")
}

// ExecuteOrClose is PingOrClose with an idempotent statement as the ping.
func ExecuteOrClose(ctx context.Context, conn *pgconn.PgConn, sql string) (isAlive bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pingTimeout)
	defer cancel()
	if conn.Exec(ctx, sql).Close() == nil {
		return true
	}
	_ = conn.Close(ctx)
	conn.Conn().Close() // after a timeout, the driver would wait 15 s for the server to close the socket
	return false
}
