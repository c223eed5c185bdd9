package inbox

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tidings/tidings/receiver"
)

const (
	rowsPerInsert = 32
	maxTextBytes  = 1024 // below PostgreSQL's size limit for an index entry
	// statementTimeout limits the statements that do not run under a caller's context.
	statementTimeout = 30 * time.Second
)

// A commitQueue implements group commit: events that arrive during one commit are batched into the next.
type commitQueue struct {
	mu           sync.Mutex
	pendingBatch *batch
	isCommitting bool
}

type batch struct {
	events []receiver.Event
	done   chan struct{}
	err    error
}

// Store returns nil once e is committed, or if the inbox already has its key. Pass it to Receiver.Handler.
func (b *Inbox) Store(ctx context.Context, e receiver.Event) error {
	if err := validateEvents(e); err != nil {
		return err
	}
	queue := &b.commitQueue
	queue.mu.Lock()
	if queue.pendingBatch == nil {
		queue.pendingBatch = &batch{done: make(chan struct{})}
	}
	pendingBatch := queue.pendingBatch
	pendingBatch.events = append(pendingBatch.events, e)
	if !queue.isCommitting {
		queue.isCommitting = true
		go b.commitBatches()
	}
	queue.mu.Unlock()
	select {
	case <-pendingBatch.done:
		return pendingBatch.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// commitBatches uses its own context, so that one cancelled request does not fail the rest of its batch.
func (b *Inbox) commitBatches() {
	for next := b.commitQueue.takeBatch(); next != nil; next = b.commitQueue.takeBatch() {
		ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
		if err := b.runWriteTx(ctx, func(tx *sql.Tx) error { return b.insertEvents(ctx, tx, next.events) }); err != nil {
			next.err = fmt.Errorf("inbox: store: %w", err)
		}
		cancel()
		close(next.done)
		b.wakeup.NotifyReceiver()
	}
}

func (q *commitQueue) takeBatch() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	next := q.pendingBatch
	q.pendingBatch, q.isCommitting = nil, next != nil
	return next
}

// Cursor implements receiver.Store.
func (b *Inbox) Cursor(ctx context.Context) (string, error) {
	var cursor string
	err := b.config.DB.QueryRowContext(ctx, `SELECT feed_cursor FROM tidings_inbox_cursors WHERE inbox = $1`, b.config.Name).Scan(&cursor)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return cursor, err
}

// Advance implements receiver.Store, in one transaction. Calling it with no events and an empty cursor
// resets a Reconciler to its initial state.
func (b *Inbox) Advance(ctx context.Context, events []receiver.Event, cursor string) error {
	if err := validateEvents(events...); err != nil {
		return err
	}
	defer b.wakeup.NotifyReceiver()
	return b.runWriteTx(ctx, func(tx *sql.Tx) error {
		if err := b.insertEvents(ctx, tx, events); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO tidings_inbox_cursors (inbox, feed_cursor) VALUES ($1, $2)
			ON CONFLICT (inbox) DO UPDATE SET feed_cursor = excluded.feed_cursor`, b.config.Name, cursor)
		return err
	})
}

func validateEvents(events ...receiver.Event) error {
	for _, e := range events {
		if e.Key == "" || len(e.JSON) == 0 {
			return errors.New("inbox: Event.Key or Event.JSON is empty: pass an event returned by Receiver.Verify or Receiver.ReadEvent")
		}
	}
	return nil
}

func (b *Inbox) insertEvents(ctx context.Context, tx *sql.Tx, events []receiver.Event) error {
	type row struct {
		*receiver.Event
		key   string
		dueAt int64
	}
	now := b.getUnixNanoAfter(0)
	rows := make([]row, len(events))
	for i := range events {
		// Due times are one nanosecond apart, so that events are claimed in argument order.
		rows[i] = row{&events[i], convertToStorableText(events[i].Key), now - int64(len(events)-i)}
	}
	// Inserting in key order prevents a deadlock between two processes.
	slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(a.key, b.key) })
	var insertedCount int64
	for chunk := range slices.Chunk(rows, rowsPerInsert) {
		args := []any{b.config.Name, now}
		for _, r := range chunk {
			args = append(args, r.key, r.dueAt, convertToStorableText(r.ID), convertToStorableText(r.Delivery.ID), r.Delivery.Attempt, []byte(r.JSON))
		}
		rowCount, err := getRowsAffected(tx.ExecContext(ctx, b.config.Dialect.buildInsertStatement(len(chunk)), args...))
		if err != nil {
			return err
		}
		insertedCount += rowCount
	}
	if insertedCount == 0 && len(events) > 0 && b.config.Dialect == PostgreSQL {
		return b.requireReplication(ctx, tx)
	}
	return nil
}

// requireReplication makes the commit wait for the synchronous standby, which may lack the original of a duplicate.
// PostgreSQL waits only in a transaction that wrote something.
func (b *Inbox) requireReplication(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO tidings_inbox_cursors AS c (inbox, feed_cursor)
		SELECT $1, '' WHERE current_setting('synchronous_standby_names') <> ''
		ON CONFLICT (inbox) DO UPDATE SET feed_cursor = c.feed_cursor`, b.config.Name)
	return err
}

// buildInsertStatement uses NOT EXISTS in addition to ON CONFLICT. On PostgreSQL, ON CONFLICT alone
// would block a duplicate until the transaction that is processing the original row ends.
func (d Dialect) buildInsertStatement(rowCount int) string {
	var statement strings.Builder
	statement.WriteString(`INSERT INTO tidings_inbox (inbox, received_at, event_key, due_at, event_id, delivery_id, attempt, event)
		SELECT CAST($1 AS text), CAST($2 AS bigint), v.* FROM (VALUES `)
	rowFormat := d.chooseSQL("($%d, $%d, $%d, $%d, $%d, $%d)", "($%d, $%d::bigint, $%d, $%d, $%d::bigint, $%d::bytea)")
	for i := range rowCount {
		if i > 0 {
			statement.WriteByte(',')
		}
		first := 3 + 6*i // index of the row's first parameter
		fmt.Fprintf(&statement, rowFormat, first, first+1, first+2, first+3, first+4, first+5)
	}
	// OFFSET forces one index lookup per row. A join planned while the table is small would keep using a sequential scan.
	statement.WriteString(`) AS v WHERE NOT EXISTS (
		SELECT 1 FROM tidings_inbox i WHERE i.inbox = $1 AND i.event_key = v.column1 LIMIT 1 OFFSET 0) ON CONFLICT DO NOTHING`)
	return statement.String()
}

// convertToStorableText returns text, or its SHA-256 digest if an indexed text column would reject it,
// so that one event cannot fail its batch.
func convertToStorableText(text string) string {
	if len(text) <= maxTextBytes && utf8.ValidString(text) && !strings.ContainsRune(text, 0) {
		return text
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}
