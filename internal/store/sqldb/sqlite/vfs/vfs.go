// Package vfs wraps SQLite's default VFS. It zeroes the unallocated space of each page that is written to
// the database file (zeroing.go), and coalesces writes to the WAL (wal_buffer.go).
package vfs

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// RegisterVFS registers the wrapper once, and returns its name for the vfs parameter of a URI.
// A connection that writes through it must use synchronous=FULL.
var RegisterVFS = sync.OnceValue(func() string {
	const name = "tidings"
	tls := libc.NewTLS()
	defer tls.Close()
	defaultVFS = sqlite3.Xsqlite3_vfs_find(tls, 0)
	vfs := *castPointer[sqlite3.Tsqlite3_vfs](defaultVFS)
	vfs.FzName, vfs.FxOpen = copyToCMemory(tls, [len(name) + 1]byte([]byte(name+"\x00"))), getFunctionAddress(openFile)
	sqlite3.Xsqlite3_vfs_register(tls, copyToCMemory(tls, vfs), 0)
	return name
})

var (
	defaultVFS uintptr

	mu            sync.Mutex
	wrappedTables = map[tableKey]uintptr{}
)

type tableKey struct {
	defaultTable uintptr
	isWAL        bool
}

type ioMethods = sqlite3.Tsqlite3_io_methods

// fileMethods is the method table of a wrapped file, followed by the table that it replaced.
type fileMethods struct{ wrapped, defaults ioMethods }

type (
	openFunc     = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32
	closeFunc    = func(tls *libc.TLS, file uintptr) int32
	transferFunc = func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32
	truncateFunc = func(tls *libc.TLS, file uintptr, size int64) int32
	syncFunc     = func(tls *libc.TLS, file uintptr, flags int32) int32
	sizeFunc     = func(tls *libc.TLS, file, size uintptr) int32
	shmLockFunc  = func(tls *libc.TLS, file uintptr, offset, count, flags int32) int32
)

func openFile(tls *libc.TLS, _, name, file uintptr, flags int32, outFlags uintptr) int32 {
	code := castFunction[openFunc](castPointer[sqlite3.Tsqlite3_vfs](defaultVFS).FxOpen)(tls, defaultVFS, name, file, flags, outFlags)
	if code != sqlite3.SQLITE_OK || flags&(sqlite3.SQLITE_OPEN_MAIN_DB|sqlite3.SQLITE_OPEN_WAL) == 0 {
		return code
	}
	isWAL := flags&sqlite3.SQLITE_OPEN_WAL != 0
	if isWAL {
		registerWALBuffer(file, sqlite3.Xsqlite3_database_file_object(tls, name))
	}
	f := castPointer[sqlite3.Tsqlite3_file](file)
	f.FpMethods = getWrappedTable(tls, tableKey{f.FpMethods, isWAL})
	return code
}

func getWrappedTable(tls *libc.TLS, key tableKey) uintptr {
	mu.Lock()
	defer mu.Unlock()
	if wrappedTables[key] == 0 {
		defaults := *castPointer[ioMethods](key.defaultTable)
		wrapped := defaults
		if key.isWAL {
			wrapped.FxWrite, wrapped.FxRead, wrapped.FxSync = getFunctionAddress(writeWAL), getFunctionAddress(readWAL), getFunctionAddress(syncWAL)
			wrapped.FxTruncate, wrapped.FxFileSize, wrapped.FxClose = getFunctionAddress(truncateWAL), getFunctionAddress(getWALSize), getFunctionAddress(closeWAL)
		} else {
			wrapped.FxWrite, wrapped.FxShmLock = getFunctionAddress(writeZeroedPage), getFunctionAddress(lockSharedMemory)
		}
		wrappedTables[key] = copyToCMemory(tls, fileMethods{wrapped, defaults})
	}
	return wrappedTables[key]
}

func getDefaultMethods(file uintptr) *ioMethods {
	return &castPointer[fileMethods](castPointer[sqlite3.Tsqlite3_file](file).FpMethods).defaults
}

// SQLite, translated from C, holds every pointer as an integer. None of them points to memory that Go moves or frees.

func castPointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func castFunction[F any](address uintptr) F { return *(*F)(unsafe.Pointer(&address)) }

func viewBytes(address uintptr, size int32) []byte {
	return unsafe.Slice(castPointer[byte](address), size)
}

// getFunctionAddress takes a declared function, not a closure.
func getFunctionAddress[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// copyToCMemory copies a value into C memory that is never freed.
func copyToCMemory[T any](tls *libc.TLS, value T) uintptr {
	address := sqlite3.Xsqlite3_malloc(tls, int32(unsafe.Sizeof(value)))
	*castPointer[T](address) = value
	return address
}
