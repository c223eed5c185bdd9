package cluster

import (
	"hash/crc32"
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// A Membership is an immutable snapshot of the nodes that share the database. On SQLite there is only this node.
type Membership struct {
	// Self changes if this node loses its lease: it then rejoins with a new id, and owns nothing.
	Self      domain.NodeID
	Members   []domain.NodeID // the nodes that are not draining
	ChangedAt time.Time       // when Members last changed
	// IsDispatchPaused is set after a restore. No node is then assigned a destination, but jobs still run.
	IsDispatchPaused bool

	slot          int64
	nodeCount     int       // including draining nodes
	leaseDeadline time.Time // on the local monotonic clock; zero on SQLite
	// restrictedOwners has the destinations whose profile or kind only some members have.
	restrictedOwners map[domain.DestinationKey]domain.NodeID
}

// IsAssigned reports whether this node should dispatch to destination.
func (m *Membership) IsAssigned(destination domain.DestinationKey) bool {
	if m.IsDispatchPaused {
		return false
	}
	if owner, isRestricted := m.restrictedOwners[destination]; isRestricted {
		return owner == m.Self
	}
	return domain.SelectOwner(m.Members, int64(destination)) == m.Self
}

// ListDispatchingNodes returns the nodes that destinations are assigned to.
func (m *Membership) ListDispatchingNodes() []domain.NodeID {
	if m.IsDispatchPaused {
		return nil
	}
	return m.Members
}

// IsJobAssigned reports whether this node should run the maintenance job named jobName.
func (m *Membership) IsJobAssigned(jobName string) bool {
	return domain.SelectOwner(m.Members, int64(crc32.ChecksumIEEE([]byte(jobName)))) == m.Self
}

// HasValidLease reports whether it is certain that no other node has claimed this node's destinations.
func (m *Membership) HasValidLease() bool {
	return m.IsSingleNode() || time.Now().Before(m.leaseDeadline)
}

// IsSingleNode reports whether the database admits no other node.
func (m *Membership) IsSingleNode() bool { return m.leaseDeadline.IsZero() }

// IsOnlyNode reports whether no other node is currently running.
func (m *Membership) IsOnlyNode() bool { return m.nodeCount <= 1 }
