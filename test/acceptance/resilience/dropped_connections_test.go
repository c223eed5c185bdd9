package resilience

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/postgres"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// A droppingProxy discards the bytes of the connections that it has dropped, without closing them, as a NAT gateway does.
type droppingProxy struct{ generation atomic.Int64 }

func (p *droppingProxy) dropConnections() { p.generation.Add(1) }

func (p *droppingProxy) forwardBytes(from, to net.Conn) {
	generation, buffer := p.generation.Load(), make([]byte, 32<<10)
	for {
		size, err := from.Read(buffer)
		if err != nil {
			to.Close()
			return
		}
		if p.generation.Load() == generation {
			_, _ = to.Write(buffer[:size]) // the read in the other direction detects a failure
		}
	}
}

func openThroughProxy(t *testing.T, url string) (*postgres.Database, *droppingProxy) {
	proxy := &droppingProxy{}
	db := testutil.RequireValue(postgres.OpenDatabase(t.Context(), pgtest.StartProxy(t, url, proxy.forwardBytes)))(t)
	t.Cleanup(func() { db.Close() })
	return db, proxy
}

func TestPools_IdleConnectionsDropped_StatementsSucceed(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	observer := openPostgres(t, url)
	for pool := range sqldb.PoolCount {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			db, proxy := openThroughProxy(t, url)
			var transactions []sqldb.Transaction
			for range 4 {
				transactions = append(transactions, testutil.RequireValue(db.BeginTransaction(t.Context(), pool, ""))(t))
			}
			for _, tx := range transactions {
				tx.Close()
			}
			proxy.dropConnections()
			idleSince := queryText(t, observer, `SELECT now()::text`)
			testutil.WaitUntil(t, "the connections have been idle for a second", func() bool {
				return queryText(t, observer, `SELECT (now() > '`+idleSince+`'::timestamptz + '1.1 s')::text`) == "true"
			})
			// The deadline is shorter than one ping timeout for each of the connections.
			ctx, cancel := context.WithTimeout(t.Context(), 3900*time.Millisecond)
			defer cancel()
			testutil.RequireNoError(t, db.RunRead(ctx, pool, sqldb.NewStatement(`SELECT 1`)))
		})
	}
}

func TestListenOnChannel_ConnectionDropped_ReceivesLaterNotifications(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	db, proxy := openThroughProxy(t, url)
	ctx, cancel := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	var lastPayload atomic.Value
	listening.Go(func() { _ = db.ListenOnChannel(ctx, "changes", func(payload string) { lastPayload.Store(payload) }) })

	sender := openPostgres(t, url)
	for _, payload := range []string{"before", "after"} {
		testutil.WaitUntil(t, "the listener receives "+payload, func() bool {
			executeSQL(t, sender, `SELECT pg_notify('changes', $1)`, payload)
			return lastPayload.Load() == payload
		})
		proxy.dropConnections()
	}
}

func TestOutbox_IdleConnectionDropped_ReconnectsWithoutFailure(t *testing.T) {
	t.Parallel()
	url, db := createOutbox(t)
	proxy := &droppingProxy{}
	s := servertest.StartServer(t, withOutbox(pgtest.StartProxy(t, url, proxy.forwardBytes)))
	// The connection is idle while the publish of its rows waits for this transaction.
	testutil.RequireNoError(t, s.Store.RunTransaction(t.Context(), func(*store.Tx) error {
		insertOutboxRow(t, db, "first", []byte(`{}`))
		testutil.WaitUntil(t, "the connection is idle", func() bool {
			return queryText(t, db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'
				AND query LIKE '%WITH oldest%' AND state_change < now() - interval '0.5 s'`) == "1"
		})
		proxy.dropConnections()
		return nil
	}))
	waitForEmptyOutbox(t, db)
	testutil.AssertEqual(t, "an error is logged", strings.Contains(s.GetLog(), "level="+slog.LevelError.String()), false)
}
