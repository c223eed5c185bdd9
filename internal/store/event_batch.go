package store

import (
	"encoding/json/v2"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

var (
	insertEvents = sqldb.BuildBulkInsert("events", `seq, tenant_id, public_id, type, class, occurred_at, ordering_hash, has_subjects,
		is_suppressed, open_event_seq, condition_step, condition_id, traceparent, channels, alias, data_retention_hours, ordering_key, novelty, data`, "")
	insertNovelty = sqldb.BuildBulkInsert("novelty", `tenant_id, value_hash, event_seq`, `ON CONFLICT DO NOTHING`)
)

// An EventBatch collects new events and their deliveries, to write each table with one statement.
type EventBatch struct {
	tx     *Tx
	maxSeq domain.Seq

	eventRows, subjectRows, noveltyRows []sqldb.Args
	deliveries                          deliveryBatch
}

// NewEventBatch must be called after the tenants are locked, so that each new Seq is greater than that of their earlier events.
// The batch is usable after StartBatch.
func (tx *Tx) NewEventBatch() *EventBatch {
	b := &EventBatch{tx: tx}
	tx.bufferRead(`SELECT COALESCE(max(seq), 0) FROM events`, nil, func(row sqldb.Row) error { return row.Scan(&b.maxSeq) })
	return b
}

// StartBatch returns the acceptance time of the batch's events. It needs no round trip if the transaction has read since NewEventBatch.
func (b *EventBatch) StartBatch() (acceptedAt time.Time, err error) {
	err = b.tx.flushStatements()
	b.deliveries.dueAt = b.tx.store.GetTime()
	return b.deliveries.dueAt, err
}

// AllocateSeq returns the next Seq.
func (b *EventBatch) AllocateSeq() domain.Seq {
	return b.tx.store.allocateSeq(b.deliveries.dueAt, b.maxSeq)
}

// AddEvent adds an event that has its Seq.
func (b *EventBatch) AddEvent(e *domain.Event, tenant domain.TenantKey, subjectHashes [][]byte) {
	s := b.tx.store
	var orderingKey, novelty []byte // nil is passed as an argument without an allocation
	if e.OrderingKey != "" {
		orderingKey = []byte(e.OrderingKey)
	}
	if len(e.Novelty) > 0 {
		novelty, _ = json.Marshal(e.Novelty) // cannot fail: the strings are valid UTF-8
	}
	b.eventRows = append(b.eventRows, sqldb.Args{e.Seq, tenant, e.ID, e.Type, e.Class, e.OccurredAt, e.OrderingHash, e.HasSubjects,
		e.IsSuppressed, e.OpenEventSeq, e.TransitionType, e.ConditionID, e.Traceparent, string(e.Channels), e.Alias, e.DataRetentionHours,
		s.encryptColumn(e.HasSubjects, e.Seq, orderingKey), s.encryptColumn(e.HasSubjects, e.Seq, novelty), s.encryptColumn(e.HasSubjects, e.Seq, e.Data)})
	b.AddSubjectReferences(e.Seq, tenant, subjectHashes)
	for _, dimension := range e.Novelty {
		b.noveltyRows = append(b.noveltyRows, sqldb.Args{tenant, s.hashNoveltyDimension(dimension), e.Seq})
	}
	if !e.IsSuppressed && e.Class != domain.ClassTest {
		b.tx.changes.FeedTenants = append(b.tx.changes.FeedTenants, e.Tenant)
	}
}

// AddSubjectReferences lets an erasure of any of the subjects find the row seq.
func (b *EventBatch) AddSubjectReferences(seq domain.Seq, tenant domain.TenantKey, subjectHashes [][]byte) {
	b.subjectRows = appendSubjectRows(b.subjectRows, seq, tenant, subjectHashes)
}

// AddDelivery adds the delivery of e to d, and reports whether it can be attempted immediately.
func (b *EventBatch) AddDelivery(e *domain.Event, d *domain.Destination, orderingHash domain.OrderingHash) (isReady bool) {
	return b.deliveries.addDelivery(e, d, orderingHash, e.Seq)
}

// GetRecipients returns the condition recipients that this batch adds.
func (b *EventBatch) GetRecipients() RecipientSet { return b.deliveries.recipients }

// WriteRows buffers the batch in its transaction.
func (b *EventBatch) WriteRows() {
	b.tx.bufferBulkWrite(insertEvents, b.eventRows)
	b.tx.bufferBulkWrite(insertSubjectReferences, b.subjectRows)
	b.tx.bufferBulkWrite(insertNovelty, b.noveltyRows)
	b.deliveries.writeRows(b.tx)
}
