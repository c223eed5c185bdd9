package sqlite

import (
	"context"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
)

const (
	// checkpointPageCount is the WAL length at which a checkpoint starts.
	checkpointPageCount   = 8000
	minCheckpointInterval = 20 * time.Millisecond

	vacuumInterval     = 5 * time.Second
	minVacuumPageCount = 4096
	vacuumStepCount    = 16
	vacuumStepSQL      = `PRAGMA incremental_vacuum(256)`

	// cacheIdleTimeout is the time without a write after which the page caches are released.
	cacheIdleTimeout = 3 * time.Second
	releaseCacheSQL  = `PRAGMA shrink_memory`
)

// RunMaintenance checkpoints the WAL, maintains the disk reserve, vacuums free pages and releases idle caches until ctx is cancelled.
func (db *Database) RunMaintenance(ctx context.Context, failures runloop.FailureReporter) {
	checkpointFailures := failures.NewFailureLog("checkpoint", "cannot checkpoint the WAL; it grows until a checkpoint succeeds")
	vacuumFailures := failures.NewFailureLog("vacuum", "cannot return free pages to the file system")
	cacheFailures := failures.NewFailureLog("cache_release", "cannot release the page caches")
	reserveFailures := failures.NewFailureLog("disk_space", "the disk is full; publishes are rejected until pruning, a deletion or the operator frees space")
	ticker, reserveTicker := time.NewTicker(vacuumInterval), time.NewTicker(reserveCheckInterval)
	defer ticker.Stop()
	defer reserveTicker.Stop()
	lastWriteAt, hasCachedPages := time.Now(), true
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			vacuumFailures.RecordResult(ctx, db.vacuumFreePages(ctx))
			if hasCachedPages && time.Since(lastWriteAt) > cacheIdleTimeout {
				cacheFailures.RecordResult(ctx, db.releaseCaches(ctx))
				hasCachedPages = false
			}
		case <-reserveTicker.C:
			reserveFailures.RecordResult(ctx, db.maintainReserve(ctx))
		case <-db.writeSignal:
			lastWriteAt, hasCachedPages = time.Now(), true
			reserveFailures.RecordResult(ctx, db.maintainReserve(ctx))
			checkpointFailures.RecordResult(ctx, db.checkpointWAL(ctx))
			time.Sleep(minCheckpointInterval)
		}
	}
}

type checkpointResult struct {
	isBusy                     bool
	pageCount, copiedPageCount int64
}

func newCheckpointStatement(mode string, result *checkpointResult) sqldb.Statement {
	return newScanStatement(`PRAGMA wal_checkpoint(`+mode+`)`, &result.isBusy, &result.pageCount, &result.copiedPageCount)
}

// checkpointWAL copies a long WAL into the file while commits continue. The WAL restarts only when all of it
// is copied, so the writer copies the last few pages. If this fails, wal_autocheckpoint is the fallback.
func (db *Database) checkpointWAL(ctx context.Context) error {
	var result checkpointResult
	err := db.checkpointer.runStatements(ctx, newCheckpointStatement("NOOP", &result))
	// The reserve must have space for the pages that a checkpoint appends to the file.
	minPageCount := min(checkpointPageCount, db.reserve.size/2/vfs.PageSize)
	if err != nil || result.pageCount < minPageCount || result.copiedPageCount == result.pageCount {
		return err
	}
	passive := newCheckpointStatement("PASSIVE", &result)
	if err := db.checkpointer.runStatements(ctx, passive, passive); err != nil {
		return err
	}
	return db.writer.runStatements(ctx, passive)
}

// vacuumFreePages returns free pages to the file system in small steps, once they are a quarter of the file.
func (db *Database) vacuumFreePages(ctx context.Context) error {
	var freeCount, totalCount int64
	err := db.generalReaders.runStatements(ctx,
		newScanStatement(`SELECT freelist_count, page_count FROM pragma_freelist_count, pragma_page_count`, &freeCount, &totalCount))
	if err != nil || freeCount < minVacuumPageCount || freeCount < totalCount/4 {
		return err
	}
	for range vacuumStepCount {
		if err := db.writer.runStatements(ctx, sqldb.NewStatement(vacuumStepSQL)); err != nil {
			return err
		}
	}
	return nil
}

func (db *Database) releaseCaches(ctx context.Context) error {
	for _, pool := range []connectionPool{db.writer, db.generalReaders, db.engineReaders} {
		for range cap(pool) {
			if err := pool.runStatements(ctx, sqldb.NewStatement(releaseCacheSQL)); err != nil {
				return err
			}
		}
	}
	return nil
}

// PurgeDeletedBytes truncates the WAL, which holds earlier versions of pages; vfs clears their unallocated space
// as they are copied into the file. The writer's cache still holds that space uncleared, so it is released.
func (db *Database) PurgeDeletedBytes(ctx context.Context) error {
	var pageCount int64
	if err := db.truncateWAL(ctx, sqldb.NewStatement(releaseCacheSQL), newScanStatement(`PRAGMA page_count`, &pageCount)); err != nil {
		return err
	}
	if fileSize := pageCount * vfs.PageSize; fileSize >= db.maxZeroedSize {
		return fmt.Errorf("copies of erased rows may remain in %s, because fileSize=%d is not below maxZeroedSize=%d: "+
			"move to PostgreSQL with tidings copy", FileName, fileSize, db.maxZeroedSize)
	}
	return nil
}

// truncateWAL copies the whole WAL into the file, and then runs followingStatements before any other write.
func (db *Database) truncateWAL(ctx context.Context, followingStatements ...sqldb.Statement) error {
	// Two checkpoints cannot run at once.
	checkpointer, err := db.checkpointer.acquireConnection(ctx)
	if err != nil {
		return err
	}
	defer func() { db.checkpointer <- checkpointer }()
	writer, err := db.writer.acquireConnection(ctx)
	if err != nil {
		return err
	}
	defer func() { db.writer <- writer }()
	defer func() { _ = writer.runWrite(sqldb.NewStatement(`PRAGMA busy_timeout = 5000`)) }()
	var result checkpointResult
	// This blocks publishing, so the timeout is short in case a backup is reading.
	statements := []sqldb.Statement{sqldb.NewStatement(`PRAGMA busy_timeout = 100`), newCheckpointStatement("TRUNCATE", &result)}
	if err := writer.RunStatements(ctx, append(statements, followingStatements...)); err != nil || !result.isBusy {
		return err
	}
	return fmt.Errorf("%w: a long read transaction prevents truncating the WAL", sqldb.ErrUnavailable)
}
