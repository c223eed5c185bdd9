package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// isPauseExpired tests whether the queue row q belongs to a paused destination, and was queued or last replayed before the Seq $2.
const isPauseExpired = `q.generation < $2 AND (SELECT x.state = 'paused' AND NOT x.is_deleted FROM destinations x WHERE x.id = q.destination_id)`

var selectExpiredPauses = sqldb.BuildBulkSelect(`SELECT q.event_seq, q.destination_id, q.ordering_hash,
	(SELECT e.class FROM events e WHERE e.seq = q.event_seq) FROM queue q WHERE q.event_seq = $1 AND ` + isPauseExpired)

// failExpiredPauses fails those deliveries of events that are pending at a paused destination, and were queued before cutoff.
func (tx *Tx) failExpiredPauses(events []domain.Seq, cutoff domain.Seq) error {
	var keyRows, failureRows []sqldb.Args
	var groups orderingGroupSet
	now := tx.store.GetTime()
	argRows := buildArgRows(events, func(seq domain.Seq) sqldb.Args { return sqldb.Args{seq, cutoff} })
	err := tx.queryBulk(selectExpiredPauses, argRows, func(row sqldb.Row) error {
		var event domain.Event
		var group orderingGroup
		err := row.Scan(&event.Seq, &group.destination, &group.orderingHash, &event.Class)
		keyRows = append(keyRows, sqldb.Args{event.Seq, group.destination})
		failureRows = append(failureRows, sqldb.Args{event.Seq, group.destination, tidings.PauseExpired, isDeadLetter(&event, tidings.PauseExpired), now})
		groups.addGroup(group.destination, group.orderingHash)
		return err
	})
	if err != nil {
		return err
	}
	tx.bufferRepeatedWrite(`UPDATE deliveries SET reason = $3, is_dead_letter = $4, expired_at = $5 WHERE `+isDelivery, failureRows)
	tx.bufferBulkWrite(deleteQueued, keyRows)
	tx.scheduleGroupHeads(groups, now)
	return nil
}
