package inbox

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// A Dialect identifies a database engine.
type Dialect string

// The supported dialects. SQLite must be 3.35 or later, and PostgreSQL 12 or later.
const (
	SQLite     Dialect = "SQLite"
	PostgreSQL Dialect = "PostgreSQL"
)

// Schema returns the DDL that Open executes, for applications that create tables in their own migrations.
func (d Dialect) Schema() string {
	return `CREATE TABLE IF NOT EXISTS tidings_inbox (
  inbox       text   NOT NULL,
  event_key   text   NOT NULL,
  state       text   NOT NULL DEFAULT 'pending', -- or processed, or aside
  tries       bigint NOT NULL DEFAULT 0,
  due_at      bigint NOT NULL, -- Unix nanoseconds: the next try or, if not pending, the last
  received_at bigint NOT NULL,
  event_id    text   NOT NULL,
  delivery_id text   NOT NULL,
  attempt     bigint NOT NULL,
  error       text   NOT NULL DEFAULT '',
  event       ` + d.chooseSQL("blob", "bytea") + `, -- NULL once processed
  PRIMARY KEY (inbox, event_key)
);
CREATE INDEX IF NOT EXISTS tidings_inbox_due ON tidings_inbox (inbox, state, due_at);
CREATE TABLE IF NOT EXISTS tidings_inbox_cursors (
  inbox       text PRIMARY KEY,
  feed_cursor text NOT NULL
);
`
}

func (d Dialect) chooseSQL(sqlite, postgres string) string {
	if d == SQLite {
		return sqlite
	}
	return postgres
}

// buildUnlockedRowsPredicate returns a WHERE clause for an UPDATE or DELETE that applies selection,
// which may have a LIMIT, and skips rows locked by other transactions.
func (d Dialect) buildUnlockedRowsPredicate(selection string) string {
	return d.chooseSQL(
		`rowid IN (SELECT rowid FROM tidings_inbox WHERE `+selection+`)`,
		`ctid = ANY (ARRAY (SELECT ctid FROM tidings_inbox WHERE `+selection+` FOR UPDATE SKIP LOCKED))`)
}

func (b *Inbox) prepareDatabase(ctx context.Context) error {
	db, dialect := b.config.DB, b.config.Dialect
	if dialect == SQLite {
		var busyTimeoutMs int
		if err := db.QueryRowContext(ctx, `PRAGMA busy_timeout`).Scan(&busyTimeoutMs); err != nil {
			return err
		}
		if busyTimeoutMs == 0 {
			return errors.New("busy_timeout is 0, so concurrent statements would fail: set it in the data source name, " +
				"as in file:app.db?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)")
		}
	}
	// Check first, because CREATE ... IF NOT EXISTS still requires the CREATE privilege and locks an existing table.
	var hasTables bool
	err := db.QueryRowContext(ctx, dialect.chooseSQL(
		`SELECT count(*) > 0 FROM sqlite_master WHERE name = 'tidings_inbox_cursors'`,
		`SELECT to_regclass('tidings_inbox_cursors') IS NOT NULL`)).Scan(&hasTables)
	if err != nil || hasTables {
		return err
	}
	// Serializes concurrent schema creation: in each dialect the first statement acquires an exclusive lock.
	script := dialect.chooseSQL("", "SELECT pg_advisory_xact_lock(hashtext('tidings_inbox'));\n") + dialect.Schema()
	return b.runWriteTx(ctx, func(tx *sql.Tx) error {
		for statement := range strings.SplitSeq(strings.TrimSuffix(script, ";\n"), ";\n") {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

// A semaphore is a FIFO counting semaphore with cancellable acquisition. A nil semaphore never blocks.
type semaphore chan struct{}

func (s semaphore) acquireSlot(ctx context.Context) error {
	if s == nil {
		return nil
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) releaseSlot() {
	if s != nil {
		<-s
	}
}

// beginTx requests READ COMMITTED regardless of the database's default, because the statements depend on it.
func (b *Inbox) beginTx(ctx context.Context) (*sql.Tx, error) {
	if b.config.Dialect == SQLite {
		return b.config.DB.BeginTx(ctx, nil)
	}
	return b.config.DB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
}

// runWriteTx calls executeStatements in a transaction. The first statement must be a write, because
// SQLite ignores busy_timeout when it upgrades a read transaction.
func (b *Inbox) runWriteTx(ctx context.Context, executeStatements func(*sql.Tx) error) error {
	if err := b.writeLock.acquireSlot(ctx); err != nil {
		return err
	}
	defer b.writeLock.releaseSlot()
	tx, err := b.beginTx(ctx)
	if err != nil {
		return err
	}
	if err := executeStatements(tx); err != nil {
		_ = tx.Rollback() // err is the root cause, so a rollback error is ignored
		return err
	}
	return tx.Commit()
}

// executeStatement executes one write statement, and returns the number of affected rows.
func (b *Inbox) executeStatement(ctx context.Context, statement string, args ...any) (int64, error) {
	if err := b.writeLock.acquireSlot(ctx); err != nil {
		return 0, err
	}
	defer b.writeLock.releaseSlot()
	return getRowsAffected(b.config.DB.ExecContext(ctx, statement, args...))
}

func getRowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}
