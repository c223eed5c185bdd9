//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// normalDatabaseLatency is high enough that each node has several commits in flight.
const normalDatabaseLatency = 3 * time.Millisecond

// A deployment is the system under test: the nodes and their database.
type deployment struct {
	nodes         []*node
	postgres      *pgtest.Server // nil on SQLite
	databaseProxy pgtest.LatencyProxy
	// databaseMu is held during a PostgreSQL fault, and while a node starts: the node would exit if the database were unavailable.
	databaseMu sync.Mutex
}

type node struct {
	*binarytest.Server
	client atomic.Pointer[tidings.Client] // nil while the node is down, when another process may have its port
	url    atomic.Pointer[string]         // likewise

	faultMu       sync.Mutex // held during a fault
	peakMemoryKiB int
}

func deployOnSQLite(t *testing.T) *deployment {
	system := &deployment{}
	system.addNode(t)
	return system
}

func deployOnPostgreSQL(t *testing.T) *deployment {
	system := &deployment{postgres: pgtest.StartServer(t)}
	system.databaseProxy.SetLatency(normalDatabaseLatency)
	url := system.databaseProxy.StartListener(t, system.postgres.CreateDatabase(t))
	for range 3 {
		system.addNode(t, "--database", url)
	}
	return system
}

func (system *deployment) addNode(t *testing.T, flags ...string) {
	n := &node{Server: binarytest.NewServer(t, append(flags, "--drain", "1s")...)}
	system.nodes = append(system.nodes, n)
	system.startNode(n)
}

func (system *deployment) startNode(n *node) {
	system.databaseMu.Lock()
	defer system.databaseMu.Unlock()
	n.StartProcess()
	n.Client.Retries = 0
	n.client.Store(n.Client)
	n.url.Store(new(n.URL))
}

// pickRandomClient returns the client of a random node, as a load balancer would, or nil if that node is down.
func (system *deployment) pickRandomClient() *tidings.Client {
	return system.nodes[rand.IntN(len(system.nodes))].client.Load()
}

// prepareForExit stops routing requests to the node and records its peak memory. It must be called before the process exits.
func (n *node) prepareForExit() {
	n.client.Store(nil)
	n.url.Store(nil)
	n.recordPeakMemory()
}

var peakMemoryPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func (n *node) recordPeakMemory() {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.Process.Pid))
	if match := peakMemoryPattern.FindSubmatch(status); match != nil {
		peak, _ := strconv.Atoi(string(match[1]))
		n.peakMemoryKiB = max(n.peakMemoryKiB, peak)
	}
}
