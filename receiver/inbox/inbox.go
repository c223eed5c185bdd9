// Package inbox stores received events in the receiver's own SQLite or PostgreSQL database. A webhook
// is acknowledged as soon as it is committed, and is processed asynchronously, once, with retries.
// The package imports no database driver.
package inbox

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/receiver"
)

// Config configures an Inbox. DB, Dialect and Receiver are required.
type Config struct {
	DB      *sql.DB
	Dialect Dialect
	// Receiver parses and validates stored events.
	Receiver *receiver.Receiver
	// Name identifies the inbox among those that share a database. Event keys are unique only within
	// one sender's tenant, so use a different Name for each. Default: "default".
	Name string

	// Workers is the maximum number of messages that Run processes concurrently. Default: 4.
	Workers int
	// Timeout limits one processing attempt. If the process crashes during an attempt, the message is
	// retried when its lease of 2 × Timeout expires. Default: 30s.
	Timeout time.Duration
	// TxTimeout limits the transaction of Message.Tx. On SQLite that transaction blocks Store, so the
	// default is 3s; on PostgreSQL the default is Timeout.
	TxTimeout time.Duration
	// Delays holds the delay before each retry. If the last retry fails, the message is dead-lettered: see SetAside.
	// Default: 1s, 5s, 30s, 2m, 10m, 30m, 1h. An empty, non-nil slice disables retries.
	Delays []time.Duration
	// Poll is the interval at which Run polls for due retries and for messages stored by other processes. Default: 1s.
	Poll time.Duration
	// Retention is how long a processed key is stored for deduplication. A later duplicate is processed
	// again, so it must exceed the sender's retention. Default: 90 days.
	Retention time.Duration

	// Logger receives every failure. Default: slog.Default().
	Logger *slog.Logger
	// Now returns the current time. Default: time.Now.
	Now func() time.Time
}

// An Inbox is safe for concurrent use, also by several processes on one database.
type Inbox struct {
	config      Config
	wakeup      runloop.Signal // ends Run's poll interval early
	commitQueue commitQueue
	// On SQLite, writers queue on writeLock in FIFO order instead of polling the file lock. Message
	// transactions acquire messageTxLock first, so that Store waits for at most one of them.
	writeLock, messageTxLock semaphore
}

// Open returns an Inbox, and creates its tables if they do not exist. An Inbox does not need to be closed.
func Open(ctx context.Context, c Config) (*Inbox, error) {
	switch {
	case c.DB == nil || c.Receiver == nil:
		return nil, errors.New("inbox: Config is incomplete: set DB and Receiver")
	case c.Dialect != SQLite && c.Dialect != PostgreSQL:
		return nil, errors.New("inbox: set Dialect to inbox.SQLite or inbox.PostgreSQL")
	case c.Workers < 0 || slices.Min(append([]time.Duration{c.Timeout, c.TxTimeout, c.Poll, c.Retention}, c.Delays...)) < 0:
		return nil, errors.New("inbox: Workers, Timeout, TxTimeout, Delays, Poll and Retention must not be negative; 0 selects the default")
	}
	b := &Inbox{config: applyDefaults(c), wakeup: runloop.NewSignal()}
	if c.Dialect == SQLite {
		b.writeLock, b.messageTxLock = make(semaphore, 1), make(semaphore, 1)
	}
	if err := b.prepareDatabase(ctx); err != nil {
		return nil, fmt.Errorf("inbox: open on %s: %w", c.Dialect, err)
	}
	return b, nil
}

func applyDefaults(c Config) Config {
	c.Name = convertToStorableText(cmp.Or(c.Name, "default"))
	c.Workers = cmp.Or(c.Workers, 4)
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	if c.Dialect == SQLite {
		c.TxTimeout = cmp.Or(c.TxTimeout, 3*time.Second)
	}
	c.TxTimeout = cmp.Or(c.TxTimeout, c.Timeout)
	c.Delays = slices.Clone(c.Delays)
	if c.Delays == nil {
		c.Delays = []time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour}
	}
	c.Poll = cmp.Or(c.Poll, time.Second)
	c.Retention = cmp.Or(c.Retention, 90*24*time.Hour)
	c.Logger = cmp.Or(c.Logger, slog.Default()).With("inbox", c.Name)
	if c.Now == nil {
		c.Now = time.Now
	}
	return c
}

// getUnixNanoAfter returns the current time plus offset in Unix nanoseconds, the format of the time columns.
func (b *Inbox) getUnixNanoAfter(offset time.Duration) int64 {
	return b.config.Now().Add(offset).UnixNano()
}
