package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
)

const (
	maxErrorBytes  = 4096
	pruneInterval  = time.Hour
	pruneBatchSize = 1000
)

var errAttemptAbandoned = errors.New("the last attempt did not complete: the process crashed, or the process function ignored its context")

// Run calls process for each message, in unspecified order, until ctx is cancelled; it then waits for
// in-flight attempts. After an error or a panic the message is retried according to Config.Delays, and
// then dead-lettered. While the database is unavailable, Run logs the error and retries.
//
// The process function must return when its context is cancelled. Writes in Message.Tx take effect
// exactly once; other side effects occur at least once.
func (b *Inbox) Run(ctx context.Context, process func(context.Context, *Message) error) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { b.prunePeriodically(ctx) })
	// Cancellation does not interrupt attempts: an abandoned message would be blocked until its lease expired.
	workCtx := context.WithoutCancel(ctx)
	workerSlots := make(semaphore, b.config.Workers)
	for workerSlots.acquireSlot(ctx) == nil && ctx.Err() == nil {
		freeSlotCount := 1 + cap(workerSlots) - len(workerSlots)
		messages, err := b.claimMessages(workCtx, freeSlotCount)
		if err != nil {
			b.config.Logger.ErrorContext(ctx, "failed to claim inbox messages", "error", err)
		}
		workerSlots.releaseSlot()
		for _, m := range messages {
			workerSlots <- struct{}{}
			workers.Go(func() {
				defer workerSlots.releaseSlot()
				b.processMessage(workCtx, m, process)
			})
		}
		if len(messages) < freeSlotCount {
			select {
			case <-ctx.Done():
			case <-b.wakeup:
			case <-time.After(b.config.Poll):
			}
		}
	}
}

// claimMessages increments tries before the attempt starts, so that a message that crashes the process
// is eventually dead-lettered.
func (b *Inbox) claimMessages(ctx context.Context, limit int) (messages []*Message, _ error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	err := b.runWriteTx(ctx, func(tx *sql.Tx) error {
		leaseExpiresAt := b.getUnixNanoAfter(2 * b.config.Timeout)
		rows, err := tx.QueryContext(ctx, `UPDATE tidings_inbox SET tries = tries + 1, due_at = $1 WHERE `+
			b.config.Dialect.buildUnlockedRowsPredicate(`inbox = $2 AND state = 'pending' AND due_at <= $3 ORDER BY due_at LIMIT $4`)+`
			RETURNING event_key, event_id, delivery_id, attempt, received_at, tries, event`,
			leaseExpiresAt, b.config.Name, b.getUnixNanoAfter(0), limit)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			m := &Message{inbox: b, leaseExpiresAt: leaseExpiresAt, endTx: func() {}}
			var receivedAt int64
			if err := rows.Scan(&m.key, &m.ID, &m.Delivery.ID, &m.Delivery.Attempt, &receivedAt, &m.attemptNumber, (*[]byte)(&m.JSON)); err != nil {
				return err
			}
			m.ReceivedAt = time.Unix(0, receivedAt)
			messages = append(messages, m)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return messages, nil
}

func (b *Inbox) processMessage(ctx context.Context, m *Message, process func(context.Context, *Message) error) {
	var cancel context.CancelFunc
	m.ctx, cancel = context.WithTimeout(ctx, b.config.Timeout)
	defer cancel()
	err := b.callProcessFunc(m, process)

	ctx, cancelStatements := context.WithTimeout(ctx, statementTimeout)
	defer cancelStatements()
	if err == nil {
		err = m.commitSuccess(ctx)
	}
	m.endTx()
	if err != nil {
		b.recordFailure(ctx, m, err)
	}
}

func (b *Inbox) callProcessFunc(m *Message, process func(context.Context, *Message) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if m.attemptNumber > len(b.config.Delays)+1 {
		m.attemptNumber--
		return errAttemptAbandoned
	}
	event, err := b.config.Receiver.ReadEvent(m.JSON)
	if err != nil {
		return Permanent(err)
	}
	event.Key, event.ID, event.Delivery = m.key, m.ID, m.Delivery
	if err := b.config.Receiver.Validate(event); err != nil {
		return Permanent(err)
	}
	m.Event, m.Try = event, m.attemptNumber
	return process(m.ctx, m)
}

func (b *Inbox) recordFailure(ctx context.Context, m *Message, cause error) {
	state, delay := "aside", time.Duration(0)
	if _, isPermanent := errors.AsType[permanentError](cause); !isPermanent && m.attemptNumber <= len(b.config.Delays) {
		state, delay = "pending", b.config.Delays[m.attemptNumber-1]
	}
	text := strings.ReplaceAll(cause.Error(), "\x00", " ")
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "\uFFFD")
	err := requireLease(b.executeStatement(ctx, `UPDATE tidings_inbox SET state = $1, due_at = $2, error = $3, tries = $4
		WHERE inbox = $5 AND event_key = $6 AND due_at + 0 = $7`,
		state, b.getUnixNanoAfter(delay), text, m.attemptNumber, b.config.Name, m.key, m.leaseExpiresAt))
	log := b.config.Logger.With("key", m.key, "try", m.attemptNumber, "error", cause)
	switch {
	case err != nil:
		log.ErrorContext(ctx, "message processing failed, and the failure could not be recorded", "reason", err)
	case state == "aside":
		log.ErrorContext(ctx, "message processing failed: message dead-lettered")
	default:
		log.WarnContext(ctx, "message processing failed: retry scheduled", "delay", delay)
	}
}

func (b *Inbox) prunePeriodically(ctx context.Context) {
	runloop.Loop{Step: func(ctx context.Context) time.Duration {
		if err := b.pruneProcessedKeys(ctx); err != nil && ctx.Err() == nil {
			b.config.Logger.ErrorContext(ctx, "failed to prune processed inbox keys", "error", err)
		}
		return pruneInterval
	}}.Run(ctx)
}

// pruneProcessedKeys deletes processed keys older than Config.Retention, in batches of pruneBatchSize so that Store is blocked only briefly.
func (b *Inbox) pruneProcessedKeys(ctx context.Context) error {
	for {
		deletedCount, err := b.executeStatement(ctx, `DELETE FROM tidings_inbox WHERE `+
			b.config.Dialect.buildUnlockedRowsPredicate(`inbox = $1 AND state = 'processed' AND due_at < $2 LIMIT $3`),
			b.config.Name, b.getUnixNanoAfter(-b.config.Retention), pruneBatchSize)
		if err != nil || deletedCount < pruneBatchSize {
			return err
		}
	}
}
