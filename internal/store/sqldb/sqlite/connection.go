package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"

	driver "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A connectionPool is a channel, so that waiting for a connection is fair and can be cancelled.
type connectionPool chan *connection

func (pool connectionPool) acquireConnection(ctx context.Context) (*connection, error) {
	select {
	case conn := <-pool:
		return conn, nil
	case <-ctx.Done():
		return nil, sqldb.WrapUnavailable(ctx.Err())
	}
}

// runStatements runs statements outside any transaction.
func (pool connectionPool) runStatements(ctx context.Context, statements ...sqldb.Statement) error {
	conn, err := pool.acquireConnection(ctx)
	if err != nil {
		return err
	}
	defer func() { pool <- conn }()
	return conn.RunStatements(ctx, statements)
}

func (pool connectionPool) beginTransaction(ctx context.Context, beginSQL string) (*connection, error) {
	conn, err := pool.acquireConnection(ctx)
	if err != nil {
		return nil, err
	}
	conn.isCommitted = false
	if err := conn.RunStatements(ctx, []sqldb.Statement{sqldb.NewStatement(beginSQL)}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// A connection caches its prepared statements. Within a transaction it is the sqldb.Transaction.
type connection struct {
	conn        *sql.Conn
	pool        connectionPool
	queries     map[string]*sql.Stmt
	writes      map[string]driverStatement
	valueBuffer []sqldriver.NamedValue
	isCommitted bool
}

type driverStatement interface {
	sqldriver.Stmt
	sqldriver.StmtExecContext
}

func newConnection(conn *sql.Conn, pool connectionPool) *connection {
	return &connection{conn: conn, pool: pool, queries: map[string]*sql.Stmt{}, writes: map[string]driverStatement{}}
}

// RunStatements checks ctx between result rows. Passing it to the driver would start a goroutine for each execution.
func (c *connection) RunStatements(ctx context.Context, statements []sqldb.Statement) (err error) {
	for _, statement := range statements {
		if statement.ScanRow == nil {
			err = c.runWrite(statement)
		} else {
			err = c.runQuery(ctx, statement)
		}
		if err != nil {
			return classifyError(err)
		}
		c.isCommitted = statement.SQL == sqldb.CommitSQL
	}
	return nil
}

func (c *connection) RunScript(_ context.Context, script string) error {
	_, err := c.conn.ExecContext(context.Background(), script)
	return classifyError(err)
}

// runWrite bypasses database/sql, which would copy the arguments of every execution.
func (c *connection) runWrite(statement sqldb.Statement) error {
	defer func() { clear(c.valueBuffer[:cap(c.valueBuffer)]) }()
	return c.conn.Raw(func(conn any) error {
		prepared := c.writes[statement.SQL]
		if prepared == nil {
			created, err := conn.(sqldriver.Conn).Prepare(statement.SQL)
			if err != nil {
				return err
			}
			prepared = created.(driverStatement)
			c.writes[statement.SQL] = prepared
		}
		for _, arguments := range statement.ArgRows {
			c.valueBuffer = c.valueBuffer[:0]
			for i, argument := range arguments {
				c.valueBuffer = append(c.valueBuffer, sqldriver.NamedValue{Ordinal: i + 1, Value: sqldb.ToDriverValue(argument)})
			}
			if _, err := prepared.ExecContext(context.Background(), c.valueBuffer); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *connection) runQuery(ctx context.Context, statement sqldb.Statement) (err error) {
	prepared := c.queries[statement.SQL]
	if prepared == nil {
		if prepared, err = c.conn.PrepareContext(context.Background(), statement.SQL); err != nil {
			return err
		}
		c.queries[statement.SQL] = prepared
	}
	for _, arguments := range statement.ArgRows {
		for i, argument := range arguments {
			arguments[i] = sqldb.ToDriverValue(argument)
		}
		if err := scanRows(ctx, prepared, arguments, statement.ScanRow); err != nil {
			return err
		}
	}
	return nil
}

func scanRows(ctx context.Context, prepared *sql.Stmt, arguments sqldb.Args, scanRow func(sqldb.Row) error) error {
	rows, err := prepared.Query(arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := ctx.Err(); err != nil {
			return sqldb.WrapUnavailable(err)
		}
		if err := scanRow(sqldb.Row{Source: rows}); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Close ends the transaction, and returns the connection to its pool.
func (c *connection) Close() {
	if !c.isCommitted {
		_ = c.runWrite(sqldb.NewStatement(`ROLLBACK`)) // fails only if no transaction is open
	}
	c.pool <- c
}

func (c *connection) closeConnection() error {
	errs := []error{c.conn.Raw(func(any) (err error) {
		for _, prepared := range c.writes {
			err = errors.Join(err, prepared.Close())
		}
		return err
	})}
	for _, prepared := range c.queries {
		errs = append(errs, prepared.Close())
	}
	return errors.Join(append(errs, c.conn.Close())...)
}

// newScanStatement returns a query that scans its only row into targets.
func newScanStatement(sql string, targets ...any) sqldb.Statement {
	statement := sqldb.NewStatement(sql)
	statement.ScanRow = func(row sqldb.Row) error { return row.Scan(targets...) }
	return statement
}

// classifyError marks err as transient if the environment caused it, not the statement.
func classifyError(err error) error {
	if cause, ok := errors.AsType[*driver.Error](err); ok && cause.Code() == sqlite3.SQLITE_IOERR_CORRUPTFS {
		return domain.WrapCorrupt(err) // like SQLITE_CORRUPT, it is specific to the page that was read
	}
	switch getPrimaryCode(err) {
	case sqlite3.SQLITE_CORRUPT:
		return domain.WrapCorrupt(err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM,
		sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		return sqldb.WrapUnavailable(err)
	default:
		return err
	}
}

// IsBusy reports whether err means that another connection holds the write lock.
func IsBusy(err error) bool { return getPrimaryCode(err) == sqlite3.SQLITE_BUSY }

func getPrimaryCode(err error) int {
	if cause, ok := errors.AsType[*driver.Error](err); ok {
		return cause.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}
