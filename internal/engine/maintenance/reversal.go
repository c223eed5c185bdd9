package maintenance

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ReverseSuppression deletes a suppression whose sweep is done and whose scope is locked in tx.
// It emits each withheld close and state of a condition as a new event, so that no receiver keeps an outdated state.
func (r *Runner) ReverseSuppression(tx *store.Tx, id string) error {
	suppression, err := tx.GetSuppression(id)
	if err != nil {
		return err
	}
	tx.DeleteSuppression(id)
	seqs, err := tx.ListWithheldCloses(suppression)
	if err != nil {
		return err
	}
	for _, seq := range seqs {
		if err := r.reemitClose(tx, seq); err != nil {
			return err
		}
	}
	// A close precedes the state, which may belong to a later opening of the same key.
	return r.reemitStates(tx, suppression)
}

// reemitClose routes the new event as any close, except to the destinations that received the original.
func (r *Runner) reemitClose(tx *store.Tx, seq domain.Seq) error {
	withheld, err := tx.GetWithheldClose(seq)
	if err != nil || withheld.Data == nil { // a corrupt payload cannot be emitted
		return err
	}
	recipients, err := tx.LoadConditionRecipients([]domain.Seq{withheld.OpenEventSeq})
	if err != nil {
		return err
	}
	orderingHashes, err := r.routeWithheldEvent(tx, withheld.Event.Event, recipients)
	if err != nil {
		return err
	}
	return tx.ReemitClose(withheld, orderingHashes)
}

// routeWithheldEvent returns the destinations that match event or are in extraRecipients, except those that received it.
func (r *Runner) routeWithheldEvent(tx *store.Tx, event *domain.Event, extraRecipients store.RecipientSet) (store.OrderingHashes, error) {
	tables, err := r.config.Routing.LoadTables(tx, []string{event.Tenant})
	if err != nil {
		return nil, err
	}
	statuses, err := tx.LoadDeliveryStatuses([]domain.Seq{event.Seq})
	if err != nil {
		return nil, err
	}
	orderingHashes := store.OrderingHashes{}
	for destination, isMatch := range tables[event.Tenant].Matcher.MatchEvent(event) {
		status, hasDelivery := statuses[domain.DeliveryKey{Event: event.Seq, Destination: destination.Key}]
		isDelivered := hasDelivery && status.Reason == ""
		if !isDelivered && (isMatch || extraRecipients[domain.DeliveryKey{Event: event.OpenEventSeq, Destination: destination.Key}]) {
			orderingHashes[destination] = r.config.Sinks.GetOrderingHash(destination, event)
		}
	}
	return orderingHashes, nil
}
