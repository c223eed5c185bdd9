package cluster

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings/internal/testutil/pgtest"
)

const (
	// When the database sends dropResponseMarker, the proxy closes the node's connection. The transaction continues.
	dropResponseMarker = "drop-response"
	// When the node sends partitionMarker, the proxy drops the end of that message and all later traffic.
	partitionMarker = "partition-network"
)

// startFaultProxy returns a URL that connects to databaseURL through a TCP proxy, which injects a fault when it reads a marker.
func startFaultProxy(t *testing.T, databaseURL string) string {
	var isPartitioned atomic.Bool
	return pgtest.StartProxy(t, databaseURL, func(from, to net.Conn) {
		for buffer := make([]byte, 64<<10); ; {
			size, err := from.Read(buffer)
			switch chunk := buffer[:size]; {
			case isPartitioned.Load():
				<-t.Context().Done()
				to.Close()
				return
			case err != nil, bytes.Contains(chunk, []byte(dropResponseMarker)):
				to.Close()
				return
			case bytes.Contains(chunk, []byte(partitionMarker)):
				isPartitioned.Store(true)
				_, _ = to.Write(chunk[:size-20]) // omits the COMMIT
			default:
				_, _ = to.Write(chunk) // the read in the other direction detects a failure
			}
		}
	})
}
