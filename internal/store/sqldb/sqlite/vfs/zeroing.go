package vfs

import (
	"encoding/binary"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// The layout is that of https://www.sqlite.org/fileformat2.html, with no bytes reserved in a page.
const (
	// PageSize is the only supported page size.
	PageSize = 4096
	// Pointer map pages are page 2 and every pointerMapStride pages after it.
	pointerMapStride = PageSize/5 + 1
	fileHeaderSize   = 100

	interiorIndex, interiorTable, leafIndex, leafTable = 2, 5, 10, 13

	// MaxFileSize is the size from which nothing is zeroed. Overflow and freelist pages start with a page number, whose first byte
	// differs from every b-tree page type only below 128 GiB. The other half is a margin for pages that are still in the WAL.
	MaxFileSize = 64 << 30
)

// findUnallocatedSpace returns the space between the cell pointers and the cells of a b-tree page, or nil for any other write.
func findUnallocatedSpace(page []byte, offset int64) []byte {
	if len(page) != PageSize || offset%PageSize != 0 || (offset/PageSize)%pointerMapStride == 1 {
		return nil
	}
	headerOffset := 0
	if offset == 0 {
		headerOffset = fileHeaderSize
	}
	var pointerOffset int
	switch page[headerOffset] {
	case leafIndex, leafTable:
		pointerOffset = headerOffset + 8
	case interiorIndex, interiorTable:
		pointerOffset = headerOffset + 12
	default:
		return nil
	}
	start := pointerOffset + 2*int(binary.BigEndian.Uint16(page[headerOffset+3:]))
	end := int(binary.BigEndian.Uint16(page[headerOffset+5:]))
	if start > end || end > PageSize {
		return nil
	}
	return page[start:end]
}

var zeros = string(make([]byte, PageSize))

// writeZeroedPage complements secure_delete, which overwrites a deleted row in place. When SQLite rebalances a b-tree
// it leaves the old bytes of moved rows in unallocated space, so a copy of a row could remain after its deletion.
func writeZeroedPage(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	defaults := getDefaultMethods(file)
	if space := findUnallocatedSpace(viewBytes(data, size), offset); string(space) != zeros[:len(space)] {
		fileSize := tls.Alloc(8)
		defer tls.Free(8)
		if code := castFunction[sizeFunc](defaults.FxFileSize)(tls, file, fileSize); code != sqlite3.SQLITE_OK {
			return code
		}
		if max(offset, *castPointer[int64](fileSize)) < MaxFileSize {
			clear(space)
		}
	}
	return castFunction[transferFunc](defaults.FxWrite)(tls, file, data, size, offset)
}
