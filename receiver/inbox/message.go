package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tidings/tidings/receiver"
)

var errLeaseExpired = errors.New("lease expired: another attempt has claimed the message")

// A Message is one attempt to process an event. It is not safe for concurrent use, and is valid only
// until the process function returns.
type Message struct {
	receiver.Event
	ReceivedAt time.Time
	// Try is the number of this attempt, starting at 1.
	Try int

	// The process function may modify the exported fields, so the inbox reads only these.
	inbox          *Inbox
	key            string
	attemptNumber  int
	leaseExpiresAt int64           // fencing token: equals the row's due_at while this attempt holds the lease
	ctx            context.Context // context of this attempt
	tx             *sql.Tx
	txErr          error
	endTx          func()
}

// Tx returns the transaction that marks the message processed; the first call begins it. Writes in
// this transaction take effect exactly once. The caller must not commit it or roll it back.
//
// Do slow work before calling Tx: the transaction holds a connection and, on SQLite, the write lock.
func (m *Message) Tx() (*sql.Tx, error) {
	if m.tx == nil && m.txErr == nil {
		m.tx, m.txErr = m.beginTx()
		if m.txErr != nil {
			m.tx, m.txErr = nil, fmt.Errorf("inbox: begin the message's transaction: %w", m.txErr)
		}
	}
	return m.tx, m.txErr
}

func (m *Message) beginTx() (*sql.Tx, error) {
	b := m.inbox
	if err := b.messageTxLock.acquireSlot(m.ctx); err != nil {
		return nil, err
	}
	if err := b.writeLock.acquireSlot(m.ctx); err != nil {
		b.messageTxLock.releaseSlot()
		return nil, err
	}
	ctx, cancel := context.WithTimeout(m.ctx, b.config.TxTimeout)
	tx, err := b.beginTx(ctx)
	m.endTx = sync.OnceFunc(func() {
		if tx != nil {
			_ = tx.Rollback() // a no-op after Commit
		}
		cancel()
		b.writeLock.releaseSlot()
		b.messageTxLock.releaseSlot()
	})
	context.AfterFunc(ctx, m.endTx) // releases the locks even if the process function never returns
	if err != nil {
		return nil, err
	}
	// Updating first locks the row, so no other attempt can claim it before this transaction ends.
	return tx, requireLease(getRowsAffected(tx.ExecContext(ctx, markProcessedStatement, m.buildMarkProcessedArgs()...)))
}

// The "+ 0" makes the planner use the primary key instead of the due_at index.
const markProcessedStatement = `UPDATE tidings_inbox SET state = 'processed', event = NULL, error = '', due_at = $1
	WHERE inbox = $2 AND event_key = $3 AND due_at + 0 = $4`

func (m *Message) buildMarkProcessedArgs() []any {
	return []any{m.inbox.getUnixNanoAfter(0), m.inbox.config.Name, m.key, m.leaseExpiresAt}
}

// requireLease returns errLeaseExpired if an update guarded by the lease affected no row.
func requireLease(rowCount int64, err error) error {
	if err == nil && rowCount == 0 {
		return errLeaseExpired
	}
	return err
}

// commitSuccess marks the message processed, and commits the writes of the process function.
func (m *Message) commitSuccess(ctx context.Context) error {
	if m.txErr != nil {
		return m.txErr
	}
	if m.tx == nil {
		return requireLease(m.inbox.executeStatement(ctx, markProcessedStatement, m.buildMarkProcessedArgs()...))
	}
	if err := m.tx.Commit(); err != nil {
		return fmt.Errorf("commit the message's transaction (TxTimeout=%s): %w", m.inbox.config.TxTimeout, err)
	}
	return nil
}

// Permanent marks err as not retryable, so that the message is dead-lettered immediately.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
