// Package sqlite implements sqldb.Database for an SQLite file that one server owns.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	driver "modernc.org/sqlite"

	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
)

// FileName is the name of the database file in the data directory.
const FileName = "tidings.db"

const (
	generalReaderCount = 4
	engineReaderCount  = 2
)

const (
	// The order matters: the first write fixes the page size and the vacuum mode.
	writerPragmas = `
		PRAGMA page_size = 4096;
		PRAGMA auto_vacuum = INCREMENTAL;
		PRAGMA journal_mode = WAL;
		PRAGMA synchronous = FULL;
		PRAGMA fullfsync = ON;
		PRAGMA secure_delete = ON;
		PRAGMA temp_store = MEMORY;
		PRAGMA cache_size = -8192;
		PRAGMA wal_autocheckpoint = 30000;
		PRAGMA journal_size_limit = 67108864;`
	checkpointerPragmas = `PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -64;`
	readerPragmas       = `PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -1024;`
)

// A Database has one writer, two pools of readers, and a connection that checkpoints while commits continue.
type Database struct {
	sqlDB       *sql.DB
	fileLock    *flock.Flock
	connections []*connection

	writer, checkpointer, generalReaders, engineReaders connectionPool

	reserve     *reserve
	writeSignal runloop.Signal
	// maxZeroedSize is vfs.MaxFileSize, except in tests.
	maxZeroedSize int64
}

// OpenDatabase locks and opens the database in directory, and creates it if it is missing.
func OpenDatabase(ctx context.Context, directory string) (*Database, error) {
	path, err := resolveDatabasePath(directory)
	if err != nil {
		return nil, err
	}
	db := &Database{fileLock: flock.New(path + ".lock"), writeSignal: runloop.NewSignal(), maxZeroedSize: vfs.MaxFileSize}
	isLocked, err := db.fileLock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the database: %w", err)
	}
	if !isLocked {
		return nil, fmt.Errorf("another server is using %s: stop it, or use PostgreSQL to run several", directory)
	}
	if db.reserve, err = openReserve(path); err != nil {
		return nil, errors.Join(err, db.fileLock.Unlock())
	}
	// SQLite creates the WAL and shared-memory files with the permissions of this file.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	_, _ = driver.Fdatasync(true) // as durable as fsync and faster, where the system supports it
	if db.sqlDB, err = sql.Open("sqlite", buildURI(path)); err != nil {
		return nil, errors.Join(err, db.fileLock.Unlock())
	}
	if err := db.openPools(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	_ = db.maintainReserve(ctx) // RunMaintenance repeats this, and logs the error
	return db, nil
}

func resolveDatabasePath(directory string) (string, error) {
	if err := checkNotMoved(directory); err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(directory, FileName))
}

func buildURI(path string) string {
	uri := url.URL{Scheme: "file", Opaque: (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(),
		RawQuery: "_pragma=busy_timeout(5000)&vfs=" + vfs.RegisterVFS()}
	return uri.String()
}

func (db *Database) openPools(ctx context.Context) (err error) {
	if db.writer, err = db.openPool(ctx, 1, writerPragmas); err != nil {
		return err
	}
	if db.checkpointer, err = db.openPool(ctx, 1, checkpointerPragmas); err != nil {
		return err
	}
	if db.generalReaders, err = db.openPool(ctx, generalReaderCount, readerPragmas); err != nil {
		return err
	}
	if db.engineReaders, err = db.openPool(ctx, engineReaderCount, readerPragmas); err != nil {
		return err
	}
	return db.checkPageSize(ctx)
}

func (db *Database) openPool(ctx context.Context, size int, pragmas string) (connectionPool, error) {
	pool := make(connectionPool, size)
	for range size {
		conn, err := db.sqlDB.Conn(ctx)
		if err != nil {
			return nil, err
		}
		c := newConnection(conn, pool)
		db.connections = append(db.connections, c)
		if _, err := conn.ExecContext(ctx, pragmas); err != nil {
			return nil, err
		}
		pool <- c
	}
	return pool, nil
}

// checkPageSize rejects a file that was rebuilt with another page size, in which vfs could not clear erased rows.
func (db *Database) checkPageSize(ctx context.Context) error {
	var pageSize int
	if err := db.writer.runStatements(ctx, newScanStatement(`PRAGMA page_size`, &pageSize)); err != nil {
		return err
	}
	if pageSize != vfs.PageSize {
		return fmt.Errorf("page_size=%d, expected %d: convert the file with sqlite3 %s "+
			`"PRAGMA journal_mode=DELETE; PRAGMA page_size=%[2]d; VACUUM"`, pageSize, vfs.PageSize, FileName)
	}
	return nil
}

// GetDialect implements sqldb.Database.
func (*Database) GetDialect() sqldb.Dialect { return sqldb.SQLite }

// ListenOnChannel returns errors.ErrUnsupported: there is no other node.
func (*Database) ListenOnChannel(context.Context, string, func(string)) error {
	return errors.ErrUnsupported
}

// RunRead implements sqldb.Database.
func (db *Database) RunRead(ctx context.Context, pool sqldb.Pool, statement sqldb.Statement) error {
	readers := db.generalReaders
	if pool == sqldb.EnginePool {
		readers = db.engineReaders
	}
	if len(statement.ArgRows) == 1 {
		return readers.runStatements(ctx, statement) // a single execution is its own transaction
	}
	conn, err := readers.beginTransaction(ctx, `BEGIN`)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.RunStatements(ctx, []sqldb.Statement{statement})
}

// BeginTransaction waits for the only writer.
func (db *Database) BeginTransaction(ctx context.Context, pool sqldb.Pool, _ string) (sqldb.Transaction, error) {
	db.writeSignal.NotifyReceiver()
	if pool == sqldb.EnginePool {
		if err := db.reserve.checkEngineWrite(); err != nil {
			return nil, err
		}
	}
	return db.writer.beginTransaction(ctx, `BEGIN IMMEDIATE`)
}

// Close closes every connection and releases the file lock.
func (db *Database) Close() error {
	var errs []error
	for _, c := range db.connections {
		errs = append(errs, c.closeConnection())
	}
	return errors.Join(append(errs, db.sqlDB.Close(), db.fileLock.Unlock())...)
}
