package cluster

// RefreshDispatchPause makes this node read the stored pause now. Otherwise a node reads it within heartbeatInterval.
func (n *Node) RefreshDispatchPause() { n.heartbeatSignal.NotifyReceiver() }

func (n *Node) logDispatchPause(isPaused bool) {
	if isPaused {
		n.failures.Log.Warn("dispatch is paused, because the database was restored: " +
			"repeat the erasures, suppressions, key revocations and secret rotations made after the backup, then run: tidings dispatch resume")
	} else {
		n.failures.Log.Info("dispatch is resumed")
	}
}
