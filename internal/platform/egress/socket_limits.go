package egress

const (
	maxIdleBytes = 240 << 20
	// An idle TLS connection was measured at 28 KiB of heap and stacks. The remainder allows for a longer certificate chain.
	idleConnectionBytes = 40 << 10

	// unlimitedFileCount replaces a higher file limit, so that every limit fits in an int.
	unlimitedFileCount = 1 << 20
)

// SocketLimits divides file descriptors among outgoing connections. Three sixteenths remain for API clients and the database.
type SocketLimits struct {
	InFlight      int // requests; the caller of a Client enforces this one
	Idle          int
	ParallelDials int // to the further addresses of hosts whose first address is slow to connect
}

// ComputeSocketLimits returns the limits of a process that may open fileLimit files.
func ComputeSocketLimits(fileLimit uint64) SocketLimits {
	fileCount := int(min(fileLimit, unlimitedFileCount))
	return SocketLimits{InFlight: fileCount / 2, Idle: min(fileCount/4, maxIdleBytes/idleConnectionBytes), ParallelDials: fileCount / 16}
}
