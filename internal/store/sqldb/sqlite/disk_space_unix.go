//go:build unix

package sqlite

import "golang.org/x/sys/unix"

func getDiskSpace(directory string) (diskSpace, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(directory, &stat)
	blockSize := uint64(stat.Bsize)
	return diskSpace{totalBytes: int64(stat.Blocks * blockSize), freeBytes: int64(stat.Bavail * blockSize)}, err
}
