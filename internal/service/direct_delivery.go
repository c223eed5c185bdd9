package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/store"
)

// ResendEvent enqueues an event for one destination, whether or not it was routed there.
func (s *Service) ResendEvent(ctx context.Context, caller auth.Caller, eventID, destinationID string) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "destination.resend_event",
		target:     destinationID,
		permission: auth.SendDeliveries,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			event, err := getVisibleEvent(tx.Reader, caller, eventID, isPubliclyVisible)
			if err != nil {
				return noResult{}, err
			}
			destination, err := getEnabledDestination(tx, caller.Tenant, destinationID)
			if err != nil {
				return noResult{}, err
			}
			current, err := tx.GetDelivery(domain.DeliveryKey{Event: event.Seq, Destination: destination.Key})
			if store.IsNotFound(err) {
				return noResult{}, s.maintenance.DeliverUnroutedEvent(tx, event, destination)
			}
			if err != nil {
				return noResult{}, err
			}
			return noResult{}, s.requeueDelivery(tx, current)
		},
	})
	return err
}

func getEnabledDestination(tx *store.Tx, tenant, id string) (*domain.Destination, error) {
	stored, err := tx.GetDestination(tenant, id)
	if err == nil && stored.Destination.State == tidings.Disabled {
		return nil, domain.NewFieldProblem(tidings.CodeConflict, "destination", "is disabled: make it active first")
	}
	return stored.Destination, err
}

// PublishToDestination stores event, whose ID must be newly generated, and routes it to one destination regardless of subscriptions.
func (s *Service) PublishToDestination(ctx context.Context, caller auth.Caller, destinationID string, event tidings.Event) (StoredEvent, error) {
	var pending *ingest.PendingEvent
	id, err := runMutation(ctx, s, caller, mutation[string]{
		action:     "destination.send_event",
		target:     destinationID,
		permission: auth.PublishEvents,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		validate: func() (err error) {
			pending, err = s.buildPendingEvent(caller, tidings.Event{ID: event.ID, Type: event.Type, Data: event.Data, OccurredAt: s.GetTime()})
			return err
		},
		apply: func(tx *store.Tx) (string, error) {
			if err := s.store.CheckFreeSpace(); err != nil {
				return "", err
			}
			destination, err := getEnabledDestination(tx, caller.Tenant, destinationID)
			if err != nil {
				return "", err
			}
			batch := tx.NewEventBatch()
			if _, err := batch.StartBatch(); err != nil {
				return "", err
			}
			pending.Seq = batch.AllocateSeq()
			batch.AddEvent(&pending.Event, destination.TenantKey, nil)
			batch.AddDelivery(&pending.Event, destination, s.sinks.GetOrderingHash(destination, &pending.Event))
			batch.WriteRows()
			tx.WakeQueue(destination.Key)
			return pending.ID, nil
		},
	})
	if err != nil {
		return StoredEvent{}, err
	}
	return s.newReader(ctx, caller).GetEvent(caller.Tenant, id)
}
