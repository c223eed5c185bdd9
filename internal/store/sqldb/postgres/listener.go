package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tidings/tidings/internal/platform/pgprimary"
)

// listenerPingInterval is the time without a notification after which the listener's connection is checked.
const listenerPingInterval = 750 * time.Millisecond

var errConnectionDropped = errors.New("the connection does not respond")

// ListenOnChannel implements sqldb.Database, on a connection of its own. It replaces a connection that was silently dropped.
func (db *Database) ListenOnChannel(ctx context.Context, channel string, handle func(payload string)) error {
	if db.listenerConfig == nil {
		return errors.ErrUnsupported
	}
	ctx, stopListener := context.WithCancelCause(ctx)
	defer stopListener(nil)
	db.stopListener.Store(&stopListener)
	for {
		if err := db.listenOnNewConnection(ctx, channel, handle); !errors.Is(err, errConnectionDropped) {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

func (db *Database) listenOnNewConnection(ctx context.Context, channel string, handle func(payload string)) error {
	conn, err := pgx.ConnectConfig(ctx, db.listenerConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	listenSQL := `LISTEN ` + pgx.Identifier{channel}.Sanitize() // also the ping, so that pg_stat_activity keeps showing it
	if _, err := conn.Exec(ctx, listenSQL); err != nil {
		return err
	}
	for {
		waitCtx, cancel := context.WithTimeout(ctx, listenerPingInterval)
		notification, err := conn.WaitForNotification(waitCtx)
		cancel()
		switch {
		case err == nil:
			handle(notification.Payload)
		case ctx.Err() != nil || !pgconn.Timeout(err):
			return err
		case !pgprimary.ExecuteOrClose(ctx, conn.PgConn(), listenSQL):
			return errConnectionDropped
		}
	}
}
