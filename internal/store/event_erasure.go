package store

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// IsErased reports whether the event's data was erased. A test delivery of the profile's own body never had any.
func (e Event) IsErased() bool { return e.Size == 0 && e.Class != domain.ClassTest }

// IsConditionOpen reports whether e belongs to a condition that is still open.
func (r Reader) IsConditionOpen(e Event) (bool, error) {
	if e.OpenEventSeq == 0 {
		return false, nil
	}
	return r.queryRow(`SELECT 1 FROM conditions WHERE tenant_id = $1 AND is_open AND open_event_seq = $2`, sqldb.Args{e.TenantKey, e.OpenEventSeq}, new(int))
}

// EraseEventData erases the data and the responses of an event of a locked tenant, and fails its pending deliveries.
// Its id, type and delivery history remain.
func (tx *Tx) EraseEventData(e Event) error {
	pendingKeys, err := collectRows(tx.withIndexPlan(), `SELECT destination_id FROM queue WHERE event_seq = $1`, sqldb.Args{e.Seq}, scanValue[domain.DestinationKey])
	if err != nil {
		return err
	}
	for _, key := range pendingKeys {
		tx.discardPrefetchedDeliveries(&domain.Destination{Key: key, TenantKey: e.TenantKey})
	}
	events := []domain.Seq{e.Seq}
	tx.erasePayloads(events)
	tx.markPendingAsFailed(events, tidings.EventErased)
	return tx.dequeueEvents(events)
}

// erasePayloads erases the data, the novelty values and the responses of events.
func (tx *Tx) erasePayloads(events []domain.Seq) {
	argRows := buildSingleArgRows(events)
	tx.bufferRepeatedWrite(`UPDATE events SET data = '', novelty = '' WHERE seq = $1`, argRows)
	tx.bufferRepeatedWrite(`UPDATE attempts SET location = '', response = '', error = '' WHERE event_seq = $1`, argRows)
	tx.bufferBulkWrite(deleteNovelty, argRows)
}

// markPendingAsFailed gives reason to the pending deliveries of events, which must then be dequeued. None counts as a dead letter any more.
func (tx *Tx) markPendingAsFailed(events []domain.Seq, reason tidings.Reason) {
	tx.bufferRepeatedWrite(`UPDATE deliveries SET is_dead_letter = FALSE, reason = CASE WHEN EXISTS (SELECT 1 FROM queue q
		WHERE q.event_seq = $1 AND q.destination_id = deliveries.destination_id) THEN $2 ELSE reason END WHERE event_seq = $1`,
		buildArgRows(events, func(seq domain.Seq) sqldb.Args { return sqldb.Args{seq, reason} }))
}

// PurgeDeletedBytes removes the copies of erased rows that the database's files still hold, where the database allows that.
func (s *Store) PurgeDeletedBytes(ctx context.Context) error { return s.db.PurgeDeletedBytes(ctx) }
