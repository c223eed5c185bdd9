package cluster

import (
	"context"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
)

// joinAsSingleNode is JoinCluster for SQLite.
func (n *Node) joinAsSingleNode(ctx context.Context) error {
	isPaused, err := n.store.NewReader(ctx).IsDispatchPaused()
	if err != nil {
		return err
	}
	if err := n.clockMonitor.startClock(ctx); err != nil {
		return err
	}
	self := domain.NewKey[domain.NodeID]()
	n.setMembership(&Membership{Self: self, Members: []domain.NodeID{self}, ChangedAt: n.clock.GetTime(), IsDispatchPaused: isPaused, nodeCount: 1})
	return nil
}

// runSingleNode does on SQLite what heartbeats do on PostgreSQL: it corrects the clock, and reads the dispatch pause.
func (n *Node) runSingleNode(ctx context.Context) {
	clockFailures := n.failures.NewFailureLog("clock", "cannot store the clock's time")
	pauseFailures := n.failures.NewFailureLog("poll", "cannot read whether dispatch is paused")
	runloop.Loop{InitialDelay: heartbeatInterval, Wakeup: n.heartbeatSignal, Step: func(ctx context.Context) time.Duration {
		if step := n.clockMonitor.followSystemClock(); step < 0 {
			n.updateMembership(func(m *Membership) { m.ChangedAt = m.ChangedAt.Add(step) })
		}
		clockFailures.RecordResult(ctx, n.clockMonitor.saveTime(ctx))
		if n.GetMembership().IsDispatchPaused { // only a start can pause it
			isPaused, err := n.store.NewReader(ctx).IsDispatchPaused()
			pauseFailures.RecordResult(ctx, err)
			if err == nil && !isPaused {
				n.updateMembership(func(m *Membership) { m.IsDispatchPaused = false })
				n.dispatchSignal.NotifyReceiver()
			}
		}
		return heartbeatInterval
	}}.Run(ctx)
}

// updateMembership publishes a modified copy of a single node's membership.
func (n *Node) updateMembership(modify func(*Membership)) {
	n.updateMutex.Lock()
	defer n.updateMutex.Unlock()
	next := *n.GetMembership()
	modify(&next)
	n.setMembership(&next)
}
