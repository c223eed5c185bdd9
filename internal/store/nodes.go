package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// Only PostgreSQL runs the statements in this file: an SQLite database has one node, and no row for it.

const (
	databaseTime        = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
	notificationChannel = "tidings"
)

// A NodeIdentity is what distinguishes one node's writes from another's.
type NodeIdentity struct {
	ID   domain.NodeID
	Slot int64 // the low bits of each Seq that the node allocates
}

// SetNodeIdentity sets the identity of later transactions.
func (s *Store) SetNodeIdentity(node NodeIdentity) { s.node.Store(&node) }

func formatClientName(node domain.NodeID) string { return fmt.Sprintf("tidings %x", int64(node)) }

// InsertNode registers a node unless its slot is taken, and returns the database's time.
func (tx *Tx) InsertNode(node NodeIdentity, isDraining bool) (now time.Time, isInserted bool, err error) {
	isInserted, err = tx.queryRow(`INSERT INTO nodes (id, slot, heartbeat_at, is_draining) VALUES ($1, $2, `+databaseTime+`, $3)
		ON CONFLICT DO NOTHING RETURNING heartbeat_at`, sqldb.Args{node.ID, node.Slot, isDraining}, &now)
	return now, isInserted, err
}

// RenewLease records a heartbeat unless the node was removed, and returns the database's time.
func (tx *Tx) RenewLease(node domain.NodeID, isDraining bool) (now time.Time, isRenewed bool, err error) {
	isRenewed, err = tx.queryRow(`UPDATE nodes SET heartbeat_at = `+databaseTime+`, is_draining = $2 WHERE id = $1 RETURNING heartbeat_at`,
		sqldb.Args{node, isDraining}, &now)
	return now, isRenewed, err
}

// DeleteExpiredNodes removes the nodes that have sent no heartbeat for leaseDuration.
func (tx *Tx) DeleteExpiredNodes(leaseDuration time.Duration) error {
	const isExpired = `heartbeat_at < ` + databaseTime + ` - $1`
	expired, err := collectRows(tx.Reader, `SELECT id FROM nodes WHERE `+isExpired, sqldb.Args{leaseDuration}, scanValue[domain.NodeID])
	for _, node := range expired {
		// A node that froze in the middle of a statement still holds its locks, and no timeout releases them.
		tx.bufferWrite(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE application_name = $1 AND usename = current_user AND datname = current_database()`, formatClientName(node))
		tx.bufferWrite(`DELETE FROM nodes WHERE id IN (SELECT id FROM nodes WHERE id = $2 AND `+isExpired+` FOR UPDATE SKIP LOCKED)`,
			leaseDuration, node)
	}
	return err
}

// DeleteNode removes a node, which releases all of its destinations.
func (tx *Tx) DeleteNode(node domain.NodeID) { tx.bufferWrite(`DELETE FROM nodes WHERE id = $1`, node) }

// A Node is a registered node.
type Node struct {
	ID           domain.NodeID
	IsDraining   bool
	Capabilities []domain.Capability
}

// ListNodes returns every node, by id.
func (r Reader) ListNodes() ([]Node, error) {
	return collectRows(r, `SELECT id, is_draining, capabilities FROM nodes ORDER BY id`, nil, func(row sqldb.Row) (node Node, err error) {
		var capabilities string
		err = row.Scan(&node.ID, &node.IsDraining, &capabilities)
		node.Capabilities = decodeCapabilities(capabilities)
		return node, err
	})
}

// A Fence reports whether a node id is this node's, with a lease that cannot be revoked before the transaction ends.
// It is valid after the transaction's next read.
type Fence func(domain.NodeID) bool

// AcquireFence locks this node's row.
func (tx *Tx) AcquireFence() Fence {
	if !tx.store.IsMultiNode() {
		return func(domain.NodeID) bool { return true }
	}
	var lockedNodes []domain.NodeID
	tx.bufferRead(`SELECT id FROM nodes WHERE id = $1 FOR KEY SHARE`, sqldb.Args{tx.store.node.Load().ID},
		appendEachRow(&lockedNodes, scanValue[domain.NodeID]))
	return func(node domain.NodeID) bool { return slices.Contains(lockedNodes, node) }
}

var notifyQuery = sqldb.BuildBulkSelect(`SELECT pg_notify('` + notificationChannel + `', $1)`)

// SendNotifications sends each payload, which must be under 8,000 bytes, to every listening node.
// Within a transaction they are sent at the commit.
func (r Reader) SendNotifications(payloads ...string) error {
	return r.queryBulk(notifyQuery, buildSingleArgRows(payloads), nil)
}

// ListenForNotifications passes each payload to handle until the connection fails or ctx is cancelled.
// It returns errors.ErrUnsupported behind a pooler.
func (s *Store) ListenForNotifications(ctx context.Context, handle func(payload string)) error {
	return s.db.ListenOnChannel(ctx, notificationChannel, handle)
}
