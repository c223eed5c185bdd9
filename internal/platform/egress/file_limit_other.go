//go:build !unix

package egress

import "math"

// GetFileLimit returns the maximum value, because this system does not limit the sockets of a process.
func GetFileLimit() uint64 { return math.MaxUint64 }
