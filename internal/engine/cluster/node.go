// Package cluster coordinates the nodes that share a database: membership, leases, a common clock and change notifications.
package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store"
)

const (
	heartbeatInterval = time.Second
	// leaseDuration is the time after its last heartbeat at which a node is removed.
	leaseDuration = 10 * time.Second
	// leaseMargin is how much earlier than that a node stops starting attempts.
	leaseMargin      = 2 * time.Second
	heartbeatTimeout = leaseDuration / 3
	leaveTimeout     = 2 * time.Second
)

// A Node is this process as a member of the cluster. It is safe for concurrent use.
type Node struct {
	store    *store.Store
	clock    *Clock
	failures runloop.FailureReporter
	metrics  *telemetry.Metrics

	capabilities []domain.Capability

	clockMonitor *clockMonitor // inactive on PostgreSQL

	updateMutex      sync.Mutex // serializes updateMembership
	membership       atomic.Pointer[Membership]
	isDraining       atomic.Bool
	heartbeatSignal  runloop.Signal
	minRoundTripTime atomic.Int64

	subscriptions
	outgoing outgoingNotifications
}

// JoinCluster registers this node, and subscribes to the commits of s. clock must be the source of s's time.
func JoinCluster(ctx context.Context, s *store.Store, clock *Clock, log *slog.Logger, metrics *telemetry.Metrics, capabilities ...domain.Capability) (*Node, error) {
	n := &Node{store: s, clock: clock, failures: runloop.FailureReporter{Log: log, Counter: metrics}, metrics: metrics, heartbeatSignal: runloop.NewSignal(),
		clockMonitor: &clockMonitor{clock: clock, store: s, log: log},
		capabilities: capabilities, subscriptions: newSubscriptions(), outgoing: newOutgoingNotifications()}
	s.SetChangeObserver(n.publishChanges)
	n.membership.Store(&Membership{})
	join := n.joinAsSingleNode
	if s.IsMultiNode() {
		join = n.sendHeartbeat
	}
	if err := join(ctx); err != nil {
		return nil, fmt.Errorf("join the cluster: %w", err)
	}
	return n, nil
}

// GetMembership returns the latest snapshot.
func (n *Node) GetMembership() *Membership { return n.membership.Load() }

// GetRetentionTime returns the time from which retention periods count back. It excludes a recent large step of the clock.
func (n *Node) GetRetentionTime() time.Time { return n.clockMonitor.getRetentionTime() }

// GetRoundTripTime returns the shortest time that the database took to renew the lease, or 0 on SQLite. It never increases.
func (n *Node) GetRoundTripTime() time.Duration { return time.Duration(n.minRoundTripTime.Load()) }

func (n *Node) setMembership(m *Membership) {
	n.store.SetNodeIdentity(store.NodeIdentity{ID: m.Self, Slot: m.slot})
	if previous := n.membership.Swap(m); previous.IsDispatchPaused != m.IsDispatchPaused {
		n.logDispatchPause(m.IsDispatchPaused)
	}
	n.metrics.SetDispatchPaused(m.IsDispatchPaused)
	n.metrics.SetNodeCount(m.nodeCount)
}

// Run renews the lease and exchanges notifications with the other nodes until ctx is cancelled.
func (n *Node) Run(ctx context.Context) {
	if !n.store.IsMultiNode() {
		n.runSingleNode(ctx)
		return
	}
	var group sync.WaitGroup
	group.Go(func() { n.runHeartbeats(ctx) })
	group.Go(func() { n.runNotificationSender(ctx) })
	group.Go(func() { n.runNotificationListener(ctx) })
	group.Go(func() { n.runFeedPoller(ctx) })
	group.Wait()
}

// StartDraining gives up this node's share of the work. Attempts in flight can still be recorded.
func (n *Node) StartDraining() {
	n.isDraining.Store(true)
	if !n.store.IsMultiNode() {
		n.updateMembership(func(m *Membership) { m.Members, m.ChangedAt = nil, n.clock.GetTime() })
	}
	n.heartbeatSignal.NotifyReceiver()
	n.dispatchSignal.NotifyReceiver()
}

// LeaveCluster releases this node's destinations immediately. If that fails, they are released when the lease expires.
func (n *Node) LeaveCluster() {
	if !n.store.IsMultiNode() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	err := n.store.RunHeartbeatTransaction(ctx, func(tx *store.Tx) error {
		tx.DeleteNode(n.GetMembership().Self)
		return tx.SendNotifications(membershipToken)
	})
	if err != nil {
		n.failures.Log.Error("cannot leave the cluster; this node's destinations are reassigned when its lease expires", "error", err)
	}
}

func (n *Node) runHeartbeats(ctx context.Context) {
	failures := n.failures.NewFailureLog("heartbeat", "cannot renew this node's lease")
	runloop.Loop{InitialDelay: heartbeatInterval, Wakeup: n.heartbeatSignal, Step: func(ctx context.Context) time.Duration {
		startedAt := time.Now()
		failures.RecordResult(ctx, n.sendHeartbeat(ctx))
		return heartbeatInterval - time.Since(startedAt)
	}}.Run(ctx)
}

// sendHeartbeat renews this node's lease or acquires a new one, removes expired nodes, and updates the membership.
func (n *Node) sendHeartbeat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	previous, isDraining := n.GetMembership(), n.isDraining.Load()
	next := &Membership{Self: previous.Self, ChangedAt: previous.ChangedAt, slot: previous.slot,
		leaseDeadline: time.Now().Add(leaseDuration - leaseMargin)}
	err := n.store.RunHeartbeatTransaction(ctx, func(tx *store.Tx) error {
		if err := n.renewLease(tx, next, isDraining); err != nil {
			return err
		}
		if err := loadMembers(tx, next); err != nil {
			return err
		}
		if next.Self != previous.Self || (isDraining && slices.Contains(previous.Members, previous.Self)) {
			return tx.SendNotifications(membershipToken)
		}
		return nil
	})
	if err != nil {
		return err
	}
	hasChanged := !slices.Equal(next.Members, previous.Members) || next.IsDispatchPaused != previous.IsDispatchPaused
	if hasChanged {
		next.ChangedAt = n.clock.GetTime()
	}
	n.setMembership(next)
	if hasChanged || !previous.HasValidLease() {
		n.dispatchSignal.NotifyReceiver()
	}
	return nil
}

// renewLease sets a new Self and slot in m if the node has no row.
func (n *Node) renewLease(tx *store.Tx, m *Membership, isDraining bool) error {
	sentAt := time.Now()
	databaseTime, hasLease, err := tx.RenewLease(m.Self, isDraining)
	if elapsed := time.Since(sentAt); err == nil && (n.GetRoundTripTime() == 0 || elapsed < n.GetRoundTripTime()) {
		n.minRoundTripTime.Store(int64(elapsed))
	}
	for attemptCount := 0; err == nil && !hasLease; attemptCount++ {
		if attemptCount == domain.SlotCount {
			return fmt.Errorf("no free node slot: the cluster has more than %d nodes", domain.SlotCount/2)
		}
		m.Self, m.slot = domain.NewKey[domain.NodeID](), rand.Int64N(domain.SlotCount)
		databaseTime, hasLease, err = tx.InsertNode(store.NodeIdentity{ID: m.Self, Slot: m.slot}, isDraining)
		if hasLease {
			tx.SetNodeCapabilities(m.Self, n.capabilities)
		}
	}
	if err == nil {
		n.clock.addSample(sentAt, databaseTime, time.Now())
	}
	return err
}

func loadMembers(tx *store.Tx, m *Membership) error {
	if err := tx.DeleteExpiredNodes(leaseDuration); err != nil {
		return err
	}
	isPaused, err := tx.IsDispatchPaused()
	if err != nil {
		return err
	}
	m.IsDispatchPaused = isPaused
	nodes, err := tx.ListNodes()
	if err != nil {
		return err
	}
	m.nodeCount = len(nodes)
	members := slices.DeleteFunc(nodes, func(node store.Node) bool { return node.IsDraining })
	for _, member := range members {
		m.Members = append(m.Members, member.ID)
	}
	m.restrictedOwners, err = assignRestrictedDestinations(tx.Reader, members)
	return err
}
