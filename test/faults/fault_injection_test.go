//go:build linux

package faults

import (
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tidings/tidings/internal/testutil"
)

// leaseExpiryDelay is long enough for a suspended node's lease to expire and its destinations to be reassigned.
const leaseExpiryDelay = 12 * time.Second

// A fault disrupts a node or the database for a duration, and then restores it. A database fault ignores its node parameter.
type fault struct {
	name            string
	isDatabaseFault bool
	inject          func(t *testing.T, target *node, duration time.Duration)
}

func (system *deployment) listFaultKinds() []fault {
	faultKinds := []fault{
		{"kill a node", false, func(_ *testing.T, target *node, duration time.Duration) {
			target.prepareForExit()
			target.KillProcess()
			time.Sleep(duration)
			system.startNode(target)
		}},
		{"stop a node", false, func(_ *testing.T, target *node, _ time.Duration) {
			target.prepareForExit()
			target.StopGracefully()
			system.startNode(target)
		}},
		{"freeze a node", false, suspendNode},
	}
	if system.postgres == nil {
		return append(faultKinds,
			fault{"fill the disk", false, func(t *testing.T, target *node, duration time.Duration) {
				restoreLimit := simulateFullDisk(t, target, duration)
				restoreLimit()
			}},
			fault{"kill a node whose disk is full", false, func(t *testing.T, target *node, duration time.Duration) {
				simulateFullDisk(t, target, duration)
				target.prepareForExit()
				target.KillProcess()
				system.startNode(target)
			}})
	}
	return append(faultKinds,
		fault{"freeze a node past its lease", false, func(t *testing.T, target *node, duration time.Duration) {
			suspendNode(t, target, leaseExpiryDelay+duration)
		}},
		fault{"cut all connections", true, func(t *testing.T, _ *node, _ time.Duration) { system.postgres.TerminateConnections(t) }},
		fault{"delay PostgreSQL", true, func(_ *testing.T, _ *node, duration time.Duration) {
			system.databaseProxy.SetLatency(duration / 5)
			time.Sleep(2 * duration)
			system.databaseProxy.SetLatency(normalDatabaseLatency)
		}},
		fault{"crash PostgreSQL", true, func(t *testing.T, _ *node, duration time.Duration) {
			system.postgres.StopServer(t)
			time.Sleep(duration)
			system.postgres.RestartServer(t)
		}},
		fault{"fill PostgreSQL's disk", true, func(t *testing.T, _ *node, duration time.Duration) {
			system.postgres.FillDisk(t)
			time.Sleep(duration)
			system.postgres.RestartServer(t)
		}})
}

func suspendNode(t *testing.T, target *node, duration time.Duration) {
	testutil.RequireNoError(t, target.Process.Signal(syscall.SIGSTOP))
	time.Sleep(duration)
	testutil.RequireNoError(t, target.Process.Signal(syscall.SIGCONT))
}

// simulateFullDisk sets RLIMIT_FSIZE, so that a node's writes fail beyond an offset in any file, and sleeps for duration.
// The offset is derived from duration, so that writes are truncated at different positions.
func simulateFullDisk(t *testing.T, target *node, duration time.Duration) (restoreLimit func()) {
	var originalLimit unix.Rlimit
	testutil.RequireNoError(t, unix.Prlimit(target.Process.Pid, unix.RLIMIT_FSIZE, nil, &originalLimit))
	setLimit := func(limit unix.Rlimit) {
		testutil.RequireNoError(t, unix.Prlimit(target.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
	}
	setLimit(unix.Rlimit{Cur: uint64(duration.Microseconds()), Max: originalLimit.Max})
	time.Sleep(duration)
	return func() { setLimit(originalLimit) }
}

// injectFaults injects the fault kinds in successive random permutations, so that every kind occurs.
// Faults with different targets overlap.
func (r *testRun) injectFaults() {
	random := rand.New(rand.NewPCG(r.seed, 0))
	pickDuration := func(minDuration, maxDuration time.Duration) time.Duration {
		return minDuration + time.Duration(random.Int64N(int64(maxDuration-minDuration)))
	}
	var activeFaults sync.WaitGroup
	defer activeFaults.Wait()
	var order []int
	for i := 0; i < r.faultCount && !r.t.Failed(); i++ {
		// The faults are distributed evenly over the events, regardless of throughput.
		for r.acknowledgedCount.Load() < r.eventCount*int64(i)/int64(r.faultCount) && !r.t.Failed() {
			time.Sleep(50 * time.Millisecond)
		}
		if i%len(r.faultKinds) == 0 {
			order = random.Perm(len(r.faultKinds))
		}
		f, duration := r.faultKinds[order[i%len(r.faultKinds)]], pickDuration(200*time.Millisecond, 1500*time.Millisecond)
		target, targetMu := r.deployment.nodes[0], &r.deployment.databaseMu
		startIndex := random.IntN(len(r.deployment.nodes)) // drawn for every fault, so that a seed keeps its sequence
		if !f.isDatabaseFault {
			target = r.deployment.lockIdleNode(startIndex)
			targetMu = &target.faultMu
		} else {
			targetMu.Lock()
		}
		time.Sleep(pickDuration(500*time.Millisecond, 2500*time.Millisecond))
		r.injectedCounts[f.name]++
		activeFaults.Go(func() {
			defer targetMu.Unlock()
			f.inject(r.t, target, duration)
		})
	}
}

// lockIdleNode locks and returns the first node without an active fault, searching from startIndex.
func (system *deployment) lockIdleNode(startIndex int) *node {
	for i := startIndex; ; i++ {
		if target := system.nodes[i%len(system.nodes)]; target.faultMu.TryLock() {
			return target
		}
		time.Sleep(10 * time.Millisecond)
	}
}
