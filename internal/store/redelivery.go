package store

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Redelivery is a delivery to send again, or for the first time.
type Redelivery struct {
	Event        Event
	Destination  *domain.Destination
	OrderingHash domain.OrderingHash
	IsMissing    bool // the event was never routed to the destination
	IsPending    bool // the delivery is queued, and loses its position
}

// GetDeliveryKey identifies the delivery.
func (r Redelivery) GetDeliveryKey() domain.DeliveryKey {
	return domain.DeliveryKey{Event: r.Event.Seq, Destination: r.Destination.Key}
}

const isDelivery = `event_seq = $1 AND destination_id = $2`

var deleteQueued = sqldb.BuildBulkDelete("queue", isDelivery, "")

// EnqueueRedeliveries queues deliveries of locked tenants with a new retry window. Unless isUrgent is set, they have low priority.
func (tx *Tx) EnqueueRedeliveries(redeliveries []Redelivery, isUrgent bool) {
	tx.forceIndexPlans()
	now := tx.store.GetTime()
	batch, generation := deliveryBatch{dueAt: dueLowPriority}, tx.store.allocateSeq(now, 0)
	if isUrgent {
		batch.dueAt = now
	}
	var existingRows, pendingRows []sqldb.Args
	reorderedDestinations := map[domain.DestinationKey]*domain.Destination{}
	for _, r := range redeliveries {
		key := r.GetDeliveryKey()
		tx.WakeQueue(key.Destination)
		if r.OrderingHash != 0 {
			reorderedDestinations[key.Destination] = r.Destination
		}
		if r.IsMissing {
			batch.addDelivery(r.Event.Event, r.Destination, r.OrderingHash, generation)
			continue
		}
		existingRows = append(existingRows, buildDeliveryArgs(key))
		if r.IsPending {
			pendingRows = append(pendingRows, buildDeliveryArgs(key))
		}
		batch.enqueueDelivery(key, r.OrderingHash, generation, r.Event.Size)
	}
	tx.bufferRepeatedWrite(`UPDATE deliveries SET reason = '', is_dead_letter = FALSE, is_dismissed = FALSE WHERE `+isDelivery, existingRows)
	tx.bufferBulkWrite(deleteQueued, pendingRows)
	batch.writeRows(tx)
	for _, d := range reorderedDestinations {
		tx.discardPrefetchedDeliveries(d)
	}
}

// discardPrefetchedDeliveries creates a revision of d, so that its owner reads the changed order of its queue before it sends more.
func (tx *Tx) discardPrefetchedDeliveries(d *domain.Destination) {
	tx.bufferWrite(`UPDATE destinations SET revision = revision + 1 WHERE id = $1`, d.Key)
	tx.invalidateRoutingTable(d.TenantKey)
	tx.markDestinationChanged(d.Key)
}

// RescheduleDeliveries makes pending deliveries of locked tenants due now, with a new retry window. A blocked delivery stays blocked.
// Unless isUrgent is set, they have low priority.
func (tx *Tx) RescheduleDeliveries(redeliveries []Redelivery, isUrgent bool) {
	tx.forceIndexPlans()
	now, dueAt := tx.store.GetTime(), dueLowPriority
	if isUrgent {
		dueAt = now
	}
	var lastSeq domain.Seq
	reorderedDestinations := map[domain.DestinationKey]*domain.Destination{}
	for _, r := range redeliveries {
		lastSeq = max(lastSeq, r.Event.Seq)
		tx.WakeQueue(r.Destination.Key)
		if r.OrderingHash != 0 {
			reorderedDestinations[r.Destination.Key] = r.Destination
		}
	}
	generation := tx.store.allocateSeq(now, lastSeq)
	tx.bufferRepeatedWrite(`UPDATE queue SET due_at = CASE WHEN due_at = $3 THEN due_at ELSE $4 END, generation = $5, attempt_count = 0 WHERE `+isDelivery,
		buildArgRows(redeliveries, func(r Redelivery) sqldb.Args {
			return sqldb.Args{r.Event.Seq, r.Destination.Key, dueBlocked, dueAt, generation}
		}))
	for _, d := range reorderedDestinations {
		tx.discardPrefetchedDeliveries(d)
	}
}

// HasScheduledRetries reports whether a delivery of destination waits for a later due time.
func (r Reader) HasScheduledRetries(destination domain.DestinationKey) (bool, error) {
	return r.withIndexPlan().queryRow(`SELECT 1 FROM queue WHERE destination_id = $1 AND due_at >= 0 AND due_at > $2 AND due_at < $3 LIMIT 1`,
		sqldb.Args{destination, r.store.GetTime(), dueBlocked}, new(int))
}

// DismissDeliveries stops failed deliveries of locked tenants from counting as dead letters.
func (tx *Tx) DismissDeliveries(keys []domain.DeliveryKey) {
	tx.forceIndexPlans()
	tx.bufferRepeatedWrite(`UPDATE deliveries SET is_dead_letter = FALSE, is_dismissed = TRUE WHERE `+isDelivery+` AND length(reason) > 0`,
		buildArgRows(keys, buildDeliveryArgs))
}
