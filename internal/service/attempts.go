package service

import (
	"context"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxCountedDeliveries = 1_000_000
	// maxAttemptPageDeliveries bounds the responses that one page of attempts loads.
	maxAttemptPageDeliveries = 250
)

// ListAttempts lists attempts: newest event first, and within a delivery, newest attempt first.
func (s *Service) ListAttempts(ctx context.Context, caller auth.Caller, query tidings.AttemptQuery) (page tidings.Page[tidings.AttemptRecord], err error) {
	pager, err := newAuthorizedPager("attempts", caller, auth.ReadDeliveries, query.Paging)
	if err != nil {
		return page, err
	}
	if err := validateOptionalEnum("outcome", query.Outcome, tidings.Succeeded, tidings.Failed); err != nil {
		return page, err
	}
	if err := requireTenantForDestination(caller, query.Destination); err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	scope, err := resolveScope(reader, caller.Tenant, query.Destination)
	if err != nil {
		return page, err
	}
	deliveries, remaining, err := reader.ScanDeliveries(store.DeliveryScan{
		SeqRange: pager.computeDescendingRange(query.Since, query.Until), BeforeDestination: pager.after.DestinationKey,
		Tenant: scope.Tenant, Destination: scope.Destination, EventID: query.Event,
		IncludeSuppressed: caller.HasPermission(auth.EraseData), Limit: min(pager.limit, maxAttemptPageDeliveries),
	})
	if err != nil {
		return page, err
	}
	records, positions, err := s.loadAttemptRecords(reader, caller, deliveries, query.Outcome, pager.after)
	if err != nil {
		return page, err
	}
	page.Data, page.HasMore = records[:min(len(records), pager.limit)], len(records) > pager.limit || !remaining.IsEmpty()
	if len(records) > pager.limit {
		page.NextCursor = pager.encodeCursor(positions[pager.limit])
	} else if page.HasMore {
		page.NextCursor = pager.encodeCursor(cursorPosition{Seq: remaining.Last, DestinationKey: remaining.BeforeDestination})
	}
	return page, nil
}

// loadAttemptRecords returns the attempts of deliveries, from start on, and for each the position of a page that begins with it.
func (s *Service) loadAttemptRecords(
	reader store.Reader, caller auth.Caller, deliveries []store.Delivery, outcome tidings.DeliveryState, start cursorPosition,
) (records []tidings.AttemptRecord, positions []cursorPosition, err error) {
	attemptsByDelivery, err := reader.LoadAttempts(deliveries)
	masker := s.newResponseMasker(reader, caller)
	for _, delivery := range deliveries {
		for index, attempt := range slices.Backward(attemptsByDelivery[delivery.Key]) {
			position := cursorPosition{Seq: delivery.Key.Event, DestinationKey: delivery.Key.Destination + 1, AttemptCount: index + 1}
			isListed := position.Seq == start.Seq && position.DestinationKey == start.DestinationKey && start.AttemptCount != 0 && index >= start.AttemptCount
			if isListed || (outcome != "" && attempt.HasSucceeded() != (outcome == tidings.Succeeded)) {
				continue
			}
			positions = append(positions, position)
			records = append(records, tidings.AttemptRecord{Attempt: s.toAPIAttempt(masker, delivery, attempt), Succeeded: attempt.HasSucceeded(),
				DeliveryID: delivery.ID, Tenant: delivery.Tenant, EventID: delivery.EventID, EventType: delivery.EventType, DestinationID: delivery.DestinationID})
		}
	}
	return records, positions, err
}

func (s *Service) toAPIAttempt(masker responseMasker, delivery store.Delivery, attempt store.Attempt) tidings.Attempt {
	if attemptProfile, ok := s.catalog.GetProfile(attempt.Profile); ok {
		attempt.RequestID = attemptProfile.GetRequestID(delivery.ID, attempt.StartedAt)
	}
	return masker.maskAttempt(delivery.Key.Destination, attempt.Attempt)
}

// CountDeliveries counts a destination's deliveries by state.
func (s *Service) CountDeliveries(ctx context.Context, caller auth.Caller, destinationID string, timeRange tidings.TimeRange) (tidings.DeliveryCounts, error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return tidings.DeliveryCounts{}, err
	}
	reader := s.newReader(ctx, caller)
	stored, err := reader.GetDestination(caller.Tenant, destinationID)
	if err != nil {
		return tidings.DeliveryCounts{}, err
	}
	return reader.CountDeliveriesByState(stored.Destination.Key, pager{}.computeDescendingRange(timeRange.Since, timeRange.Until), maxCountedDeliveries)
}
