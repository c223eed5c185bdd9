package store

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// Sentinel values of queue.due_at.
var (
	// dueLowPriority is due only when nothing else is, so that a range replay does not delay new events.
	dueLowPriority = time.UnixMicro(0).UTC()
	// dueBlocked is not due until the earlier deliveries of its ordering group have finished.
	dueBlocked = time.UnixMicro(math.MaxInt64).UTC()
)

// An orderingGroup is the deliveries that share a destination and an ordering key. Only its head has a due time.
type orderingGroup struct {
	destination  domain.DestinationKey
	orderingHash domain.OrderingHash
}

type orderingGroupSet map[orderingGroup]struct{}

// addGroup ignores unordered deliveries.
func (set *orderingGroupSet) addGroup(destination domain.DestinationKey, orderingHash domain.OrderingHash) {
	if orderingHash == 0 {
		return
	}
	if *set == nil {
		*set = orderingGroupSet{}
	}
	(*set)[orderingGroup{destination, orderingHash}] = struct{}{}
}

// groupHeadSuffix ends a query on "queue h". It selects a group's head or, if it has none, the next one.
const groupHeadSuffix = ` AND h.ordering_hash <> 0 ORDER BY h.due_at, h.event_seq LIMIT 1`

// scheduleGroupHeads makes the first delivery of each group due, unless the group has a head. It must follow every change to a group.
func (tx *Tx) scheduleGroupHeads(groups orderingGroupSet, dueAt time.Time) {
	if tx.store.isPostgres() {
		tx.scheduleHeadsAboveFloors(groups, dueAt)
	} else {
		tx.scheduleHeadsFromFront(groups, dueAt)
	}
}

// scheduleHeadsFromFront is scheduleGroupHeads without floors.
func (tx *Tx) scheduleHeadsFromFront(groups orderingGroupSet, dueAt time.Time) {
	tx.bufferRepeatedWrite(`UPDATE queue SET due_at = $3 WHERE destination_id = $1 AND due_at + 0 = $4
		AND event_seq = (SELECT h.event_seq FROM queue h WHERE h.destination_id = $1 AND h.ordering_hash = $2`+groupHeadSuffix+`)`,
		buildArgRows(slices.Collect(maps.Keys(groups)), func(group orderingGroup) sqldb.Args {
			tx.WakeQueue(group.destination)
			return sqldb.Args{group.destination, group.orderingHash, dueAt, dueBlocked}
		}))
}

var deleteQueuedByEvent = sqldb.BuildBulkDelete("queue", `event_seq = $1`, `RETURNING destination_id, ordering_hash`)

// dequeueEvents removes every pending delivery of events from the queue.
func (tx *Tx) dequeueEvents(events []domain.Seq) error {
	var groups orderingGroupSet
	err := tx.queryBulk(deleteQueuedByEvent, buildSingleArgRows(events), func(row sqldb.Row) error {
		var group orderingGroup
		err := row.Scan(&group.destination, &group.orderingHash)
		groups.addGroup(group.destination, group.orderingHash)
		return err
	})
	tx.scheduleGroupHeads(groups, tx.store.GetTime())
	return err
}

func buildDeliveryArgs(key domain.DeliveryKey) sqldb.Args {
	return sqldb.Args{key.Event, key.Destination}
}

func scanDeliveryKey(row sqldb.Row) (key domain.DeliveryKey, err error) {
	err = row.Scan(&key.Event, &key.Destination)
	return key, err
}
