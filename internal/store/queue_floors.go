package store

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// While any snapshot is open, PostgreSQL keeps the index entries of finished deliveries, and a scan from the front of a queue
// passes all of them. A floor is a lower bound, kept in memory, at which such a scan starts instead.

const (
	maxGroupFloors = 16384
	// A group's floor is read again after one in floorRefreshPeriod of its changes, at random, so that short groups seldom get one.
	floorRefreshPeriod = 8
	// dueFloorMargin covers transactions that commit after a poll. A delivery that is due even earlier waits for the next poll.
	dueFloorMargin = 2 * time.Second
)

// A groupFloor is at most the Seq of every present and future delivery of an ordering group, for as long as version is current.
type groupFloor struct {
	version int64
	seq     domain.Seq
}

// dueFloors holds the result of the latest poll.
type dueFloors struct {
	polledAt      time.Time
	earliestDueAt map[domain.DestinationKey]time.Time // of the destinations that had a due delivery
}

// queueFloors holds the floors of a node. On SQLite it stays empty.
type queueFloors struct {
	groups *lru.Cache[orderingGroup, groupFloor]
	due    atomic.Pointer[dueFloors]
}

func newQueueFloors() *queueFloors {
	groups, _ := lru.New[orderingGroup, groupFloor](maxGroupFloors) // fails only for a size below 1
	return &queueFloors{groups: groups}
}

// getDueFloor returns the time after which the scheduled deliveries of a destination are due.
func (f *dueFloors) getDueFloor(key domain.DestinationKey, now time.Time) time.Time {
	floor := min(f.polledAt.UnixMicro(), now.UnixMicro())
	if dueAt, ok := f.earliestDueAt[key]; ok {
		floor = min(floor, dueAt.UnixMicro())
	}
	return time.UnixMicro(max(0, floor-dueFloorMargin.Microseconds()))
}

// These fragments take a destination in $1, an ordering hash in $2, and a groupFloor in $3 and $4.
const (
	// Only a replay, which creates a revision, and a failover, which may lose deletions, can add a delivery below a floor.
	floorVersion = `(SELECT x.revision + (date_part('epoch', pg_postmaster_start_time()) * 1000000)::bigint FROM destinations x WHERE x.id = $1)`
	validFloor   = `CASE WHEN ` + floorVersion + ` = $3 THEN $4 ELSE 0 END`

	// The number is dueBlocked. Each fragment matches the expressions of exactly one index.
	fromGroup        = ` FROM queue h WHERE h.destination_id = $1 AND h.ordering_hash = $2 AND h.ordering_hash <> 0 AND `
	fromGroupHead    = fromGroup + `h.due_at + 0 < 9223372036854775807 AND h.event_seq + 0 >= ` + validFloor + ` ORDER BY h.event_seq + 0 LIMIT 1`
	fromGroupBlocked = fromGroup + `(h.due_at, h.event_seq) >= (9223372036854775807, ` + validFloor + `) ORDER BY h.due_at, h.event_seq`

	headSeq         = `(SELECT h.event_seq` + fromGroupHead + `)`
	firstBlockedSeq = `(SELECT h.event_seq` + fromGroupBlocked + ` LIMIT 1)`

	scheduleHeadAboveFloor = `UPDATE queue SET due_at = $5 WHERE destination_id = $1 AND event_seq = ` + firstBlockedSeq + ` AND ` + headSeq + ` IS NULL`
)

var (
	peekGroupsAboveFloor = sqldb.BuildBulkSelect(`(SELECT ` + groupEntryColumns + fromGroupHead + `)
		UNION ALL (SELECT ` + groupEntryColumns + fromGroupBlocked + ` LIMIT $5)`)

	// The floor of an empty group is its destination's latest delivery, because a tenant's events commit in order.
	selectGroupFloors = sqldb.BuildBulkSelect(`SELECT $1, $2, COALESCE(` + floorVersion + `, 0), COALESCE(LEAST(` + headSeq + `, ` + firstBlockedSeq + `),
		(SELECT d.event_seq FROM deliveries d WHERE d.destination_id IN ($1, $1) ORDER BY d.destination_id DESC, d.event_seq DESC LIMIT 1), 0)`)

	peekQueuesAboveFloor = buildPeekQueuesQuery(`$4`)
)

// buildFloorArgs returns the arguments of the fragments above, followed by extraArguments.
func buildFloorArgs(group orderingGroup, floor groupFloor, extraArguments ...any) sqldb.Args {
	return append(sqldb.Args{group.destination, group.orderingHash, floor.version, floor.seq}, extraArguments...)
}

// scheduleHeadsAboveFloors is scheduleGroupHeads for PostgreSQL.
func (tx *Tx) scheduleHeadsAboveFloors(groups orderingGroupSet, dueAt time.Time) {
	var plainGroups orderingGroupSet
	var scheduleRows, refreshRows []sqldb.Args
	for group := range groups {
		floor, hasFloor := tx.store.floors.groups.Get(group)
		if hasFloor {
			tx.WakeQueue(group.destination)
			scheduleRows = append(scheduleRows, buildFloorArgs(group, floor, dueAt))
		} else {
			plainGroups.addGroup(group.destination, group.orderingHash)
		}
		if rand.IntN(floorRefreshPeriod) == 0 {
			refreshRows = append(refreshRows, buildFloorArgs(group, floor))
		}
	}
	tx.scheduleHeadsFromFront(plainGroups, dueAt)
	tx.bufferRepeatedWrite(scheduleHeadAboveFloor, scheduleRows)
	tx.refreshGroupFloors(refreshRows)
}

// refreshGroupFloors applies the floors only after the commit, because they depend on the transaction's deletions.
func (tx *Tx) refreshGroupFloors(argRows []sqldb.Args) {
	if len(argRows) == 0 {
		return
	}
	tx.bufferStatement(sqldb.Statement{Query: selectGroupFloors, ArgRows: argRows, ScanRow: func(row sqldb.Row) error {
		var group orderingGroup
		var floor groupFloor
		err := row.Scan(&group.destination, &group.orderingHash, &floor.version, &floor.seq)
		tx.afterCommit = append(tx.afterCommit, func() { tx.store.floors.groups.Add(group, floor) })
		return err
	}})
}
