package vfs

import (
	"sync"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// walBufferSize is below 128 KiB, which is the most that SQLite's unix VFS writes at once.
const walBufferSize = 127 << 10

// A walBuffer coalesces consecutive writes to one connection's WAL handle: SQLite makes two for each page.
//
// It is flushed before every other operation on the handle. One of those is the sync of a commit, which precedes
// the update that shows the commit to other connections. It is also flushed before a WAL lock changes,
// so that frames of a transaction that was rolled back can never overwrite those of the next writer.
//
// This relies on powersafe overwrite, SQLite's default, without which it pads the WAL after the sync; and on callers
// that roll back after any error, since a failed flush discards frames of earlier statements.
type walBuffer struct {
	walFile, databaseFile uintptr

	memory uintptr // C memory, allocated at the first write
	offset int64
	size   int32
}

// walBuffers holds each buffer under the addresses of both of its files. SQLite never uses a connection concurrently.
var walBuffers sync.Map

func registerWALBuffer(walFile, databaseFile uintptr) {
	buffer := &walBuffer{walFile: walFile, databaseFile: databaseFile}
	walBuffers.Store(walFile, buffer)
	walBuffers.Store(databaseFile, buffer)
}

func findWALBuffer(file uintptr) *walBuffer {
	value, _ := walBuffers.Load(file)
	buffer, _ := value.(*walBuffer)
	return buffer
}

// flushWrites empties the buffer even if the write fails, since SQLite then abandons the transaction.
func (b *walBuffer) flushWrites(tls *libc.TLS) int32 {
	if b == nil || b.size == 0 {
		return sqlite3.SQLITE_OK
	}
	size := b.size
	b.size = 0
	return castFunction[transferFunc](getDefaultMethods(b.walFile).FxWrite)(tls, b.walFile, b.memory, size, b.offset)
}

func writeWAL(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	b := findWALBuffer(file)
	if offset != b.offset+int64(b.size) || b.size+size > walBufferSize {
		if code := b.flushWrites(tls); code != sqlite3.SQLITE_OK {
			return code
		}
	}
	if b.memory == 0 {
		if b.memory = sqlite3.Xsqlite3_malloc(tls, walBufferSize); b.memory == 0 {
			return sqlite3.SQLITE_IOERR_NOMEM
		}
	}
	if b.size == 0 {
		b.offset = offset
	}
	b.size += int32(copy(viewBytes(b.memory, walBufferSize)[b.size:], viewBytes(data, size))) // a page is at most 64 KiB
	return sqlite3.SQLITE_OK
}

func readWAL(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	if code := findWALBuffer(file).flushWrites(tls); code != sqlite3.SQLITE_OK {
		return code
	}
	return castFunction[transferFunc](getDefaultMethods(file).FxRead)(tls, file, data, size, offset)
}

func syncWAL(tls *libc.TLS, file uintptr, flags int32) int32 {
	if code := findWALBuffer(file).flushWrites(tls); code != sqlite3.SQLITE_OK {
		return code
	}
	return castFunction[syncFunc](getDefaultMethods(file).FxSync)(tls, file, flags)
}

func truncateWAL(tls *libc.TLS, file uintptr, size int64) int32 {
	if code := findWALBuffer(file).flushWrites(tls); code != sqlite3.SQLITE_OK {
		return code
	}
	return castFunction[truncateFunc](getDefaultMethods(file).FxTruncate)(tls, file, size)
}

func getWALSize(tls *libc.TLS, file, size uintptr) int32 {
	if code := findWALBuffer(file).flushWrites(tls); code != sqlite3.SQLITE_OK {
		return code
	}
	return castFunction[sizeFunc](getDefaultMethods(file).FxFileSize)(tls, file, size)
}

// closeWAL flushes nothing: the buffer was emptied when the write lock was released.
func closeWAL(tls *libc.TLS, file uintptr) int32 {
	b := findWALBuffer(file)
	walBuffers.Delete(b.walFile)
	walBuffers.Delete(b.databaseFile)
	sqlite3.Xsqlite3_free(tls, b.memory)
	return castFunction[closeFunc](getDefaultMethods(file).FxClose)(tls, file)
}

func lockSharedMemory(tls *libc.TLS, databaseFile uintptr, offset, count, flags int32) int32 {
	_ = findWALBuffer(databaseFile).flushWrites(tls) // only frames that were rolled back can remain
	return castFunction[shmLockFunc](getDefaultMethods(databaseFile).FxShmLock)(tls, databaseFile, offset, count, flags)
}
