package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/store/sqldb/sqlite/vfs"
)

const (
	// maxReserveSize covers the checkpoint of a WAL of checkpointPageCount pages, and then a batch of deletions.
	maxReserveSize       = 64 << 20
	reserveCheckInterval = time.Second
)

// A reserve is disk space that publishing never uses, because deleting rows must first write them to the WAL.
// Where the file system can preallocate, a file holds that space, so that other programs cannot use it either.
type reserve struct {
	path string
	size int64
	// isInUse is set from when free space runs out until the reserve is restored.
	isInUse atomic.Bool
	// allocatedSize is size while the file exists, and otherwise 0.
	allocatedSize atomic.Int64
}

// openReserve starts with the reserve in use, so that a database on a full file system can be opened.
func openReserve(databasePath string) (*reserve, error) {
	r := &reserve{path: databasePath + ".reserve"}
	space, err := getDiskSpace(filepath.Dir(databasePath))
	if err != nil {
		return nil, fmt.Errorf("read the free disk space: %w", err)
	}
	r.size = min(maxReserveSize, space.totalBytes/4)
	return r, r.releaseSpace()
}

type diskSpace struct{ totalBytes, freeBytes int64 }

// hasFreeBytes is true if the file system does not report its size, or fails to: a write then fails by itself.
func (r *reserve) hasFreeBytes(byteCount int64) bool {
	space, err := getDiskSpace(filepath.Dir(r.path))
	return err != nil || space.totalBytes == 0 || space.freeBytes+r.allocatedSize.Load() >= byteCount
}

func (r *reserve) releaseSpace() error {
	r.isInUse.Store(true)
	r.allocatedSize.Store(0)
	if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// tryRestore requires twice the margin of hasMargin, so that publishing does not stop again at once.
func (r *reserve) tryRestore() (isRestored bool) {
	if !r.hasFreeBytes(r.size + r.size/2) {
		return false
	}
	if preallocateFile(r.path, r.size) == nil {
		r.allocatedSize.Store(r.size)
	}
	r.isInUse.Store(false)
	return true
}

// hasMargin reports whether growthBytes fit beside the reserve, with a margin for the commits before the next check.
func (r *reserve) hasMargin(growthBytes int64) bool {
	return r.hasFreeBytes(r.size + r.size/4 + growthBytes)
}

// checkEngineWrite lets attempt results use a part of the reserve, because only finished deliveries are pruned.
func (r *reserve) checkEngineWrite() error {
	if r.isInUse.Load() && !r.hasFreeBytes(r.size*3/4) {
		return r.newFullError()
	}
	return nil
}

func (r *reserve) newFullError() error {
	return fmt.Errorf("%w: the file system of %s is full: freeBytes must reach %d", sqldb.ErrUnavailable, filepath.Dir(r.path), r.size+r.size/2)
}

// CheckFreeSpace implements sqldb.Database.
func (db *Database) CheckFreeSpace() error {
	if db.reserve.isInUse.Load() {
		return db.reserve.newFullError()
	}
	return nil
}

// maintainReserve releases the reserve when free space runs out, and then reclaims space until it can be restored.
// It returns an error while the reserve is in use.
func (db *Database) maintainReserve(ctx context.Context) error {
	if !db.reserve.isInUse.Load() {
		if db.ensureMargin(ctx) {
			return nil
		}
		if err := db.reserve.releaseSpace(); err != nil {
			return err
		}
	}
	for !db.reserve.tryRestore() {
		if isReclaimed, err := db.reclaimSpace(ctx); !isReclaimed || err != nil {
			return errors.Join(db.CheckFreeSpace(), err)
		}
	}
	return nil
}

// ensureMargin counts each page of the WAL as growth of the file, and truncates the WAL if that leaves no margin.
func (db *Database) ensureMargin(ctx context.Context) (hasMargin bool) {
	var wal checkpointResult
	_ = db.checkpointer.runStatements(ctx, newCheckpointStatement("NOOP", &wal)) // checkpointWAL reports the same error
	if db.reserve.hasMargin((wal.pageCount - wal.copiedPageCount) * vfs.PageSize) {
		return true
	}
	return db.truncateWAL(ctx) == nil && db.reserve.hasMargin(0)
}

// reclaimSpace truncates the WAL, and does one step of vacuuming if the file has free pages.
func (db *Database) reclaimSpace(ctx context.Context) (hadFreePages bool, err error) {
	if err := db.truncateWAL(ctx); err != nil {
		return false, err
	}
	var before, after int64
	err = db.writer.runStatements(ctx, newScanStatement(`PRAGMA freelist_count`, &before), sqldb.NewStatement(vacuumStepSQL),
		newScanStatement(`PRAGMA freelist_count`, &after))
	return after < before, err
}
