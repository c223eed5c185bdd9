package maintenance

import (
	"maps"
	"slices"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/store"
)

// RedeliverEvent enqueues one finished delivery again, ahead of those of range replays. The tenant must be locked in tx.
func (r *Runner) RedeliverEvent(tx *store.Tx, event store.Event, destination *domain.Destination) error {
	return r.enqueueRedeliveries(tx, []store.Redelivery{{Event: event, Destination: destination}}, true)
}

// RescheduleEvent makes one pending delivery due now, with a new retry window. The tenant must be locked in tx.
func (r *Runner) RescheduleEvent(tx *store.Tx, event store.Event, destination *domain.Destination) {
	tx.RescheduleDeliveries(r.addOrderingHashes([]store.Redelivery{{Event: event, Destination: destination}}), true)
}

// addOrderingHashes sets the OrderingHash of each of redeliveries, and returns them.
func (r *Runner) addOrderingHashes(redeliveries []store.Redelivery) []store.Redelivery {
	for i, redelivery := range redeliveries {
		redeliveries[i].OrderingHash = r.config.Sinks.GetOrderingHash(redelivery.Destination, redelivery.Event.Event)
	}
	return redeliveries
}

// enqueueRedeliveries enqueues redeliveries, followed by the close events of their conditions, so that a receiver
// does not treat a closed condition as open. A close event is added if it is ordered at the destination,
// or has no delivery there.
func (r *Runner) enqueueRedeliveries(tx *store.Tx, redeliveries []store.Redelivery, isHighPriority bool) error {
	isEnqueued, openEventSeqs := map[domain.DeliveryKey]bool{}, map[domain.Seq]bool{}
	for _, redelivery := range redeliveries {
		isEnqueued[redelivery.GetDeliveryKey()] = true
		if event := redelivery.Event; event.OpenEventSeq != 0 && event.TransitionType != condition.Closed {
			openEventSeqs[event.OpenEventSeq] = true
		}
	}
	closeEvents, err := tx.LoadCloseEvents(slices.Collect(maps.Keys(openEventSeqs)))
	if err != nil {
		return err
	}
	var closeEventSeqs []domain.Seq
	for _, closeEvent := range closeEvents {
		closeEventSeqs = append(closeEventSeqs, closeEvent.Seq)
	}
	statuses, err := tx.LoadDeliveryStatuses(closeEventSeqs)
	if err != nil {
		return err
	}
	var closeRedeliveries []store.Redelivery
	for _, redelivery := range redeliveries {
		closeEvent, isClosed := closeEvents[redelivery.Event.OpenEventSeq]
		if !isClosed || closeEvent.IsSuppressed || closeEvent.Size == 0 {
			continue
		}
		destination := redelivery.Destination
		key := domain.DeliveryKey{Event: closeEvent.Seq, Destination: destination.Key}
		status, hasDelivery := statuses[key]
		if !isEnqueued[key] && (!hasDelivery || r.config.Sinks.GetOrderingHash(destination, closeEvent.Event) != 0) {
			isEnqueued[key] = true
			closeRedeliveries = append(closeRedeliveries,
				store.Redelivery{Event: closeEvent, Destination: destination, IsMissing: !hasDelivery, IsPending: status.IsPending})
		}
	}
	tx.EnqueueRedeliveries(r.addOrderingHashes(slices.Concat(redeliveries, closeRedeliveries)), isHighPriority)
	return nil
}
