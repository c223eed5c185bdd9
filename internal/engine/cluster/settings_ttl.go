package cluster

import "time"

// SettingsTTL is how long after a database check began a dispatcher may rely on a destination's settings without another.
const SettingsTTL = 50 * time.Millisecond

// WaitForSettingsExpiry must separate the commit of a destination change from its acknowledgement. Afterwards no node
// starts an attempt with the previous settings, even if its notification is lost. A single node is notified by the commit itself.
func (n *Node) WaitForSettingsExpiry() {
	if n.store.IsMultiNode() {
		time.Sleep(SettingsTTL)
	}
}
