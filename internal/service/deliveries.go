package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ListDeliveries lists deliveries, newest event first.
func (s *Service) ListDeliveries(ctx context.Context, caller auth.Caller, query tidings.DeliveryQuery) (page tidings.Page[tidings.Delivery], err error) {
	pager, err := newAuthorizedPager("deliveries", caller, auth.ReadDeliveries, query.Paging)
	if err != nil {
		return page, err
	}
	if err := validateDeliveryQuery(caller, query); err != nil {
		return page, err
	}
	search, err := s.newPayloadSearch(ctx, caller, query.Text)
	if err != nil {
		return page, err
	}
	scope, err := resolveScope(search.reader, caller.Tenant, query.Destination)
	if err != nil {
		return page, err
	}
	deliveries, remaining, err := search.listDeliveries(store.DeliveryScan{
		SeqRange: pager.computeDescendingRange(query.Since, query.Until), BeforeDestination: pager.after.DestinationKey,
		Tenant: scope.Tenant, Destination: scope.Destination, EventID: query.Event, State: query.State, Reason: query.Reason,
		OnlyDeadLetters:   query.DeadLetters,
		IncludeSuppressed: caller.HasPermission(auth.EraseData), Limit: pager.limit,
	}, query.Preview)
	if err != nil {
		return page, err
	}
	for _, stored := range deliveries {
		page.Data = append(page.Data, stored.Delivery)
	}
	page.HasMore = !remaining.IsEmpty()
	if page.HasMore {
		page.NextCursor = pager.encodeCursor(cursorPosition{Seq: remaining.Last, DestinationKey: remaining.BeforeDestination})
		page.SearchedBackTo = search.getProgressTime(remaining.SeqRange)
	}
	return page, nil
}

func validateDeliveryQuery(caller auth.Caller, query tidings.DeliveryQuery) error {
	if err := validateOptionalEnum("state", query.State, tidings.Pending, tidings.Succeeded, tidings.Failed); err != nil {
		return err
	}
	if err := validateOptionalEnum("reason", query.Reason, tidings.Reasons()...); err != nil {
		return err
	}
	return requireTenantForDestination(caller, query.Destination)
}

// GetDelivery returns a delivery with its attempts.
func (s *Service) GetDelivery(ctx context.Context, caller auth.Caller, id string) (tidings.Delivery, error) {
	reader := s.newReader(ctx, caller)
	stored, err := getAuthorizedDelivery(reader, caller, id)
	if err != nil {
		return tidings.Delivery{}, err
	}
	attempts, err := reader.ListAttempts(stored)
	if err != nil {
		return tidings.Delivery{}, err
	}
	stored.Attempts = make([]tidings.Attempt, len(attempts))
	masker := s.newResponseMasker(reader, caller)
	for i, attempt := range attempts {
		stored.Attempts[i] = s.toAPIAttempt(masker, stored, attempt)
	}
	return stored.Delivery, nil
}

func getAuthorizedDelivery(reader store.Reader, caller auth.Caller, id string) (store.Delivery, error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return store.Delivery{}, err
	}
	key, ok := domain.ParseDeliveryID(id)
	if !ok {
		return store.Delivery{}, domain.NewNotFoundError("delivery")
	}
	stored, err := reader.GetDelivery(key)
	if err != nil {
		return store.Delivery{}, err
	}
	if !caller.CanAccessTenant(stored.Tenant) || (stored.IsSuppressed && !caller.HasPermission(auth.EraseData)) {
		return store.Delivery{}, domain.NewNotFoundError("delivery")
	}
	return stored, nil
}

// mutateDelivery calls update with the delivery's tenant locked, and returns the updated delivery.
func (s *Service) mutateDelivery(ctx context.Context, caller auth.Caller, action, id string, update func(*store.Tx, store.Delivery) error) (tidings.Delivery, error) {
	if err := caller.RequirePermission(auth.SendDeliveries); err != nil {
		return tidings.Delivery{}, err
	}
	original, err := getAuthorizedDelivery(s.newReader(ctx, caller), caller, id)
	if err != nil {
		return tidings.Delivery{}, err
	}
	caller.Tenant = original.Tenant
	result, err := runMutation(ctx, s, caller, mutation[tidings.Delivery]{
		action:     action,
		permission: auth.SendDeliveries,
		locks:      newTenantScope(original.Tenant),
		apply: func(tx *store.Tx) (tidings.Delivery, error) {
			current, err := getAuthorizedDelivery(tx.Reader, caller, id)
			if err != nil {
				return tidings.Delivery{}, err
			}
			if err := update(tx, current); err != nil {
				return tidings.Delivery{}, err
			}
			updated, err := tx.GetDelivery(current.Key)
			updated.EventID = "" // an erasure would not remove it from the idempotency record
			return updated.Delivery, err
		},
	})
	if err != nil {
		return tidings.Delivery{}, err
	}
	result.EventID = original.EventID
	return result, nil
}

// ReplayDelivery enqueues a delivery again with a new retry window. A pending delivery becomes due immediately.
func (s *Service) ReplayDelivery(ctx context.Context, caller auth.Caller, id string) (tidings.Delivery, error) {
	return s.mutateDelivery(ctx, caller, "delivery.replay", id, s.requeueDelivery)
}

func (s *Service) requeueDelivery(tx *store.Tx, current store.Delivery) error {
	if current.Test {
		return newNotReplayableError("it is a test delivery; send a new test")
	}
	if current.IsSuppressed || current.Reason == tidings.Suppressed {
		return newNotReplayableError("its event reveals a subject that was suppressed")
	}
	stored, err := tx.GetDestinationByKey(current.Key.Destination)
	switch {
	case store.IsNotFound(err):
		return newNotReplayableError("its destination was deleted")
	case err != nil:
		return err
	case stored.Destination.State == tidings.Disabled:
		return newNotReplayableError("its destination is disabled; make it active first")
	}
	event, err := tx.GetEventBySeq(current.Key.Event)
	if err != nil {
		return err
	}
	if event.IsErased() {
		return newNotReplayableError("its event's data was erased")
	}
	if current.State == tidings.Pending {
		s.maintenance.RescheduleEvent(tx, event, stored.Destination)
		return nil
	}
	return s.maintenance.RedeliverEvent(tx, event, stored.Destination)
}

func newNotReplayableError(reason string) error {
	return domain.NewProblem(tidings.CodeConflict, "the delivery cannot be replayed: %s", reason)
}

// DismissDelivery excludes a failed delivery from the dead-letter count and its account alert.
func (s *Service) DismissDelivery(ctx context.Context, caller auth.Caller, id string) (tidings.Delivery, error) {
	return s.mutateDelivery(ctx, caller, "delivery.dismiss", id, func(tx *store.Tx, current store.Delivery) error {
		if current.State != tidings.Failed {
			return domain.NewProblem(tidings.CodeConflict, "only a failed delivery can be dismissed, and this one is %s", current.State)
		}
		tx.DismissDeliveries([]domain.DeliveryKey{current.Key})
		return nil
	})
}
