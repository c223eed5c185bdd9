package maintenance

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// DeliverUnroutedEvent is RedeliverEvent for a destination that has no delivery of event.
func (r *Runner) DeliverUnroutedEvent(tx *store.Tx, event store.Event, destination *domain.Destination) error {
	return r.enqueueRedeliveries(tx, []store.Redelivery{{Event: event, Destination: destination, IsMissing: true}}, true)
}
