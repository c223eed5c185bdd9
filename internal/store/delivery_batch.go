package store

import (
	"maps"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

var (
	insertDeliveries = sqldb.BuildBulkInsert("deliveries", `event_seq, destination_id, reason, is_dead_letter`, "")
	insertQueued     = sqldb.BuildBulkInsertValues("queue", `event_seq, destination_id, due_at, ordering_hash, generation, payload_size, attempt_count`,
		`$1, $2, $3, $4, $5, $6, 0`, "")
	insertRecipients = sqldb.BuildBulkInsert("condition_recipients", `open_event_seq, destination_id`, `ON CONFLICT DO NOTHING`)
)

// A deliveryBatch collects new deliveries that have the same due time, to write each table with one statement.
type deliveryBatch struct {
	dueAt                   time.Time
	deliveryRows, queueRows []sqldb.Args
	recipients              RecipientSet
	orderingGroups          orderingGroupSet
	hasRedeliveries         bool // their events may be below the floors of their groups
}

// addDelivery reports whether the new delivery can be attempted immediately.
func (b *deliveryBatch) addDelivery(e *domain.Event, d *domain.Destination, orderingHash domain.OrderingHash, generation domain.Seq) (isReady bool) {
	reason := d.GetRejectReason()
	b.deliveryRows = append(b.deliveryRows, sqldb.Args{e.Seq, d.Key, reason, isDeadLetter(e, reason)})
	if e.OpenEventSeq != 0 {
		if b.recipients == nil {
			b.recipients = RecipientSet{}
		}
		b.recipients[domain.DeliveryKey{Event: e.OpenEventSeq, Destination: d.Key}] = true
	}
	if reason != "" {
		return false
	}
	b.enqueueDelivery(domain.DeliveryKey{Event: e.Seq, Destination: d.Key}, orderingHash, generation, len(e.Data))
	return orderingHash == 0 && d.State == tidings.Active
}

func (b *deliveryBatch) enqueueDelivery(key domain.DeliveryKey, orderingHash domain.OrderingHash, generation domain.Seq, payloadSize int) {
	b.hasRedeliveries = b.hasRedeliveries || generation != key.Event
	dueAt := b.dueAt
	if orderingHash != 0 {
		dueAt = dueBlocked
		b.orderingGroups.addGroup(key.Destination, orderingHash)
	}
	b.queueRows = append(b.queueRows, sqldb.Args{key.Event, key.Destination, dueAt, orderingHash, generation, payloadSize})
}

func (b *deliveryBatch) writeRows(tx *Tx) {
	tx.bufferBulkWrite(insertDeliveries, b.deliveryRows)
	tx.bufferBulkWrite(insertQueued, b.queueRows)
	tx.bufferBulkWrite(insertRecipients, buildArgRows(slices.Collect(maps.Keys(b.recipients)), buildDeliveryArgs))
	if b.hasRedeliveries {
		tx.scheduleHeadsFromFront(b.orderingGroups, b.dueAt)
	} else {
		tx.scheduleGroupHeads(b.orderingGroups, b.dueAt)
	}
}

// isDeadLetter reports whether a failure needs an account alert. The failure of an alert never does.
func isDeadLetter(e *domain.Event, reason tidings.Reason) bool {
	return reason != "" && reason != tidings.Suppressed && reason != tidings.DestinationDeleted && e.Class != domain.ClassAlert
}
