package store

import (
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// An operator event is queued in the transaction of its cause, and published later, because publishing it would need
// the lock of the operator's tenant.

// An OperatorEvent is a change that is yet to be published to the operator's tenant.
type OperatorEvent struct {
	Seq  domain.Seq
	Type string // a native event type, or another cause
	// Data has no Tenant if the destination's row has been purged.
	Data          tidings.OperatorEventData
	TenantProfile string
	FailingSince  time.Time          // of the destination, when the event is read
	Delivery      domain.DeliveryKey // its Event is 0 unless the change is about a delivery
}

const (
	insertOperatorEvent = `INSERT INTO operator_events (seq, type, destination_id, destination_alias, event_seq) SELECT $1, $2, $3, $4, $5
		WHERE EXISTS (SELECT 1 FROM tenants WHERE name = '` + tidings.OperatorTenant + `' AND NOT is_deleted)`
	ifRevisionIsCurrent   = ` AND EXISTS (SELECT 1 FROM destinations x WHERE x.id = $3 AND x.revision = $6)`
	ifGenerationIsCurrent = ` AND EXISTS (SELECT 1 FROM queue q WHERE q.event_seq = $5 AND q.destination_id = $3 AND q.generation = $6)`
)

func (tx *Tx) buildOperatorEventArgs(eventType string, d *domain.Destination, event domain.Seq) sqldb.Args {
	return sqldb.Args{tx.store.allocateSeq(tx.store.GetTime(), 0), eventType, d.Key, d.Alias, event}
}

func (tx *Tx) queueDestinationEvent(eventType string, d *domain.Destination) {
	tx.bufferWrite(insertOperatorEvent, tx.buildOperatorEventArgs(eventType, d, 0)...)
}

// queueDisabledEvent must precede the update that disables d, and has the same condition.
func (tx *Tx) queueDisabledEvent(d *domain.Destination) {
	for _, cause := range []string{tidings.TypeDestinationUpdated, domain.CauseDestinationDisabled} {
		tx.bufferWrite(insertOperatorEvent+ifRevisionIsCurrent, append(tx.buildOperatorEventArgs(cause, d, 0), d.Revision)...)
	}
}

// queueDeliveryEvent queues the event, if any, that result causes. It must precede the deletion of the queue row,
// so that a repeated final result queues nothing.
func (tx *Tx) queueDeliveryEvent(result *domain.Result) {
	var cause string
	switch {
	case result.Reason == tidings.RetriesExhausted:
		cause = tidings.TypeDeliveryExhausted
	case result.AttemptSinceReplay < domain.FailingAttemptCount || result.Attempt == nil || result.Attempt.Outcome.IsInconclusive():
		return
	case result.State == tidings.Pending && result.AttemptSinceReplay == domain.FailingAttemptCount:
		cause = domain.CauseDeliveryFailing
	case result.State == tidings.Succeeded && result.AttemptSinceReplay > domain.FailingAttemptCount:
		cause = domain.CauseDeliveryRecovered
	default:
		return
	}
	arguments := tx.buildOperatorEventArgs(cause, result.Destination, result.Event.Seq)
	tx.bufferWrite(insertOperatorEvent+ifGenerationIsCurrent, append(arguments, result.Generation)...)
}

// ListOperatorEvents returns the oldest queued operator events.
func (r Reader) ListOperatorEvents(limit int) ([]OperatorEvent, error) {
	// The id of an event with subjects is omitted, because an erasure could not remove the copy.
	return collectRows(r.withIndexPlan(), `SELECT o.seq, o.type, o.destination_id, o.destination_alias, o.event_seq, COALESCE(t.name, ''),
		COALESCE(t.alias, ''), COALESCE(x.public_id, ''), COALESCE(e.type, ''), CASE WHEN NOT e.has_subjects THEN e.public_id ELSE '' END,
		CASE WHEN NOT e.has_subjects THEN e.alias ELSE '' END, COALESCE(t.profile, ''),
		COALESCE((SELECT s.failing_since FROM destination_state s WHERE s.destination_id = x.id AND s.failure_count > 0), x.updated_at, 0)
		FROM operator_events o LEFT JOIN destinations x ON x.id = o.destination_id LEFT JOIN tenants t ON t.id = x.tenant_id
		LEFT JOIN events e ON e.seq = o.event_seq WHERE o.seq > 0 ORDER BY o.seq LIMIT $1`, sqldb.Args{limit}, func(row sqldb.Row) (e OperatorEvent, err error) {
		err = row.Scan(&e.Seq, &e.Type, &e.Delivery.Destination, &e.Data.DestinationAlias, &e.Delivery.Event, &e.Data.Tenant,
			&e.Data.TenantAlias, &e.Data.DestinationID, &e.Data.EventType, &e.Data.EventID, &e.Data.EventAlias, &e.TenantProfile, &e.FailingSince)
		return e, err
	})
}

var deleteOperatorEvents = sqldb.BuildBulkDelete("operator_events", `seq = $1`, "")

// DeleteOperatorEvents removes events from the queue.
func (tx *Tx) DeleteOperatorEvents(events []OperatorEvent) {
	tx.forceIndexPlans()
	tx.bufferBulkWrite(deleteOperatorEvents, buildArgRows(events, func(e OperatorEvent) sqldb.Args { return sqldb.Args{e.Seq} }))
}
