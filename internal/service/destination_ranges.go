package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ListDestinationsInRange lists the destinations of caller.Tenant by id, in either direction.
func (s *Service) ListDestinationsInRange(ctx context.Context, caller auth.Caller, nameRange NameRange) (RangePage[tidings.Destination], error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return RangePage[tidings.Destination]{}, err
	}
	destinations, err := s.newReader(ctx, caller).ListDestinationsInRange(caller.Tenant, nameRange)
	return buildRangePage(destinations, nameRange.Limit, func(stored store.DestinationWithHealth) tidings.Destination {
		return s.toVisibleDestination(caller, stored)
	}), err
}

// loadDestinationsByKey returns the destinations of a tenant that are not deleted.
func (s *Service) loadDestinationsByKey(reader store.Reader, caller auth.Caller, tenant domain.TenantKey) (map[domain.DestinationKey]tidings.Destination, error) {
	rows, err := reader.LoadTenantDestinations([]domain.TenantKey{tenant})
	destinations := make(map[domain.DestinationKey]tidings.Destination, len(rows))
	for _, stored := range rows {
		destinations[stored.Destination.Key] = s.toVisibleDestination(caller, stored)
	}
	return destinations, err
}

// An AttemptedDestination is a destination and its delivery of one event.
type AttemptedDestination struct {
	Destination tidings.Destination
	Delivery    tidings.Delivery
}

// ListAttemptedDestinations lists by id the destinations, except deleted ones, to which event has been sent at least once.
func (s *Service) ListAttemptedDestinations(ctx context.Context, caller auth.Caller, event StoredEvent, nameRange NameRange) (page RangePage[AttemptedDestination], err error) {
	reader := s.newReader(ctx, caller)
	deliveries, err := listAttemptedDeliveries(reader, caller, event)
	if err != nil {
		return page, err
	}
	destinations, err := s.loadDestinationsByKey(reader, caller, event.TenantKey)
	if err != nil {
		return page, err
	}
	var items []AttemptedDestination
	for _, delivery := range deliveries {
		if destination, exists := destinations[delivery.Key.Destination]; exists {
			items = append(items, AttemptedDestination{destination, delivery.Delivery})
		}
	}
	return selectNameRange(items, nameRange, func(item AttemptedDestination) string { return item.Destination.ID }), nil
}
