package outbox

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tidings/tidings/internal/platform/pgprimary"
)

const (
	statementTimeout = 30 * time.Second
	// maxUncheckedIdleTime is below the poll interval of an empty outbox, so that only a busy connection is used without a ping.
	maxUncheckedIdleTime = 50 * time.Millisecond
)

// errInvalidURL replaces the driver's errors, which quote the URL and can fail to redact the password of a malformed one.
var errInvalidURL = errors.New("--outbox must be a PostgreSQL URL such as postgres://user:password@host/database, " +
	"with valid parameters and any special character in the password percent-encoded")

var errReadOnly = errors.New("the server is read-only")

func parseURL(url string) (*pgx.ConnConfig, error) {
	poolConfig, err := pgxpool.ParseConfig(url) // removes the pool_ parameters, so that the URL of --database is valid
	if err != nil {
		return nil, errInvalidURL
	}
	config := poolConfig.ConnConfig
	// An @ in the host or database name is part of an unescaped password, which connection errors would reveal.
	if strings.TrimSpace(url) == "" || strings.Contains(config.Host+config.Database, "@") {
		return nil, errInvalidURL
	}
	// No prepared statements: PgBouncer may not support them, and a plan cached for an empty table is slow on a full one.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tidings outbox")
	pgprimary.RequireWritableServer(&config.Config, url)
	return config, nil
}

// sendBatch runs the statements that addStatements queues as one transaction in one round trip,
// so that a stalled node cannot leave a transaction open. It connects if there is no connection.
func (t *table) sendBatch(ctx context.Context, addStatements func(*pgx.Batch)) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	if !t.isConnected() || (time.Since(t.lastUsedAt) > maxUncheckedIdleTime && !pgprimary.PingOrClose(ctx, t.conn.PgConn())) {
		conn, err := pgx.ConnectConfig(ctx, t.config)
		if err != nil {
			return err
		}
		t.conn = conn
	}
	var batch pgx.Batch
	addStatements(&batch)
	err := t.conn.SendBatch(ctx, &batch).Close()
	t.lastUsedAt = time.Now()
	if pgprimary.IsReadOnlyError(err) || errors.Is(err, errReadOnly) {
		t.conn.Close(ctx)
	}
	return err
}

func (t *table) isConnected() bool {
	return t.conn != nil && !t.conn.IsClosed()
}

func (t *table) closeConnection(ctx context.Context) {
	t.releaseLease(ctx)
	if t.isConnected() {
		t.conn.Close(ctx)
	}
}
