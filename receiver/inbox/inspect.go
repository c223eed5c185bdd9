package inbox

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"
)

const (
	deadLetterPageSize = 100
	flushPollInterval  = 20 * time.Millisecond
)

// ErrNotSetAside is returned by Retry and Discard if key does not identify a dead-lettered message.
var ErrNotSetAside = errors.New("inbox: no dead-lettered message has this key")

// Stats holds the values to monitor: alert when SetAside is not 0, or OldestPending is too old.
type Stats struct {
	// Pending and SetAside are the numbers of pending and of dead-lettered messages.
	Pending, SetAside int
	// OldestPending is when the oldest pending message was received, or zero if there is none.
	OldestPending time.Time
}

// Stats counts the unprocessed messages.
func (b *Inbox) Stats(ctx context.Context) (Stats, error) {
	var s Stats
	var oldest sql.NullInt64
	err := b.config.DB.QueryRowContext(ctx, `SELECT count(*), min(received_at),
		(SELECT count(*) FROM tidings_inbox WHERE inbox = $1 AND state = 'aside')
		FROM tidings_inbox WHERE inbox = $1 AND state = 'pending'`, b.config.Name).Scan(&s.Pending, &oldest, &s.SetAside)
	if err != nil {
		return Stats{}, fmt.Errorf("inbox: count messages: %w", err)
	}
	if oldest.Valid {
		s.OldestPending = time.Unix(0, oldest.Int64)
	}
	return s, nil
}

// Flush blocks until Run, in any process, has processed or dead-lettered every message stored before the call.
func (b *Inbox) Flush(ctx context.Context) error {
	startedAt := b.getUnixNanoAfter(0)
	for interval := flushPollInterval; ; interval = min(interval+flushPollInterval, time.Second) {
		var hasPending bool
		err := b.config.DB.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM tidings_inbox
			WHERE inbox = $1 AND state = 'pending' AND received_at <= $2)`, b.config.Name, startedAt).Scan(&hasPending)
		if err != nil || !hasPending {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
	}
}

// A Failure is a dead-lettered message. It is stored until Retry or Discard is called with its Key.
type Failure struct {
	Key                    string
	Event                  json.RawMessage
	Tries                  int
	Error                  string // error of the last attempt
	ReceivedAt, SetAsideAt time.Time
}

// SetAside iterates over the dead-lettered messages, oldest first. The loop body may call Retry or Discard.
func (b *Inbox) SetAside(ctx context.Context) iter.Seq2[Failure, error] {
	return func(yield func(Failure, error) bool) {
		// The upper bound excludes a message that the loop body retries and that is dead-lettered again.
		last, until := Failure{SetAsideAt: time.Unix(0, 0)}, b.getUnixNanoAfter(0)
		for {
			page, err := b.listFailuresAfter(ctx, last, until)
			if err != nil {
				yield(Failure{}, fmt.Errorf("inbox: list dead-lettered messages: %w", err))
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < deadLetterPageSize {
				return
			}
		}
	}
}

func (b *Inbox) listFailuresAfter(ctx context.Context, last Failure, until int64) (page []Failure, _ error) {
	rows, err := b.config.DB.QueryContext(ctx, `SELECT event_key, event, tries, error, received_at, due_at FROM tidings_inbox
		WHERE inbox = $1 AND state = 'aside' AND (due_at, event_key) > ($2, $3) AND due_at <= $4
		ORDER BY due_at, event_key LIMIT $5`, b.config.Name, last.SetAsideAt.UnixNano(), last.Key, until, deadLetterPageSize)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var f Failure
		var receivedAt, deadLetteredAt int64
		if err := rows.Scan(&f.Key, (*[]byte)(&f.Event), &f.Tries, &f.Error, &receivedAt, &deadLetteredAt); err != nil {
			return nil, err
		}
		f.ReceivedAt, f.SetAsideAt = time.Unix(0, receivedAt), time.Unix(0, deadLetteredAt)
		page = append(page, f)
	}
	return page, rows.Err()
}

// Retry makes a dead-lettered message pending, and resets its attempt count.
func (b *Inbox) Retry(ctx context.Context, key string) error {
	defer b.wakeup.NotifyReceiver()
	return b.updateDeadLetter(ctx, key, `state = 'pending', tries = 0`)
}

// Discard deletes the event of a dead-lettered message. Its key is retained for deduplication, like a processed key.
func (b *Inbox) Discard(ctx context.Context, key string) error {
	return b.updateDeadLetter(ctx, key, `state = 'processed', event = NULL, error = 'discarded'`)
}

func (b *Inbox) updateDeadLetter(ctx context.Context, key, assignments string) error {
	rowCount, err := b.executeStatement(ctx, `UPDATE tidings_inbox SET `+assignments+`, due_at = $1
		WHERE inbox = $2 AND event_key = $3 AND state = 'aside'`, b.getUnixNanoAfter(0), b.config.Name, convertToStorableText(key))
	if err == nil && rowCount == 0 {
		return ErrNotSetAside
	}
	return err
}
