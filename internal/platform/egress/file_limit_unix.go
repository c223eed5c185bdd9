//go:build unix

package egress

import (
	"math"
	"syscall"
)

// GetFileLimit returns the maximum number of file descriptors of the process.
func GetFileLimit() uint64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return math.MaxUint64
	}
	return limit.Cur
}
