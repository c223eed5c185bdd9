package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// EraseEventData erases one event's data and the responses to it, and fails its pending deliveries. It is idempotent.
func (s *Service) EraseEventData(ctx context.Context, caller auth.Caller, id string) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "event.erase_data",
		target:     s.describeEventTarget(ctx, caller, id),
		permission: auth.EraseData,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			_, err := eraseEventData(tx, caller, id)
			return noResult{}, err
		},
	})
	if err != nil {
		return err
	}
	return s.store.PurgeDeletedBytes(context.WithoutCancel(ctx))
}

// EraseDataOfEvents is EraseEventData for those of ids that exist, in one transaction. It returns the ids of the events that still had data.
func (s *Service) EraseDataOfEvents(ctx context.Context, caller auth.Caller, ids []string) ([]string, error) {
	erasedIDs, err := runMutation(ctx, s, caller, mutation[[]string]{
		action:     "event.erase_data",
		permission: auth.EraseData,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (erasedIDs []string, _ error) {
			for _, id := range ids {
				hadData, err := eraseEventData(tx, caller, id)
				if err != nil && !isNotFound(err) {
					return nil, err
				}
				if hadData {
					erasedIDs = append(erasedIDs, id)
				}
			}
			return erasedIDs, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return erasedIDs, s.store.PurgeDeletedBytes(context.WithoutCancel(ctx))
}

func eraseEventData(tx *store.Tx, caller auth.Caller, id string) (hadData bool, err error) {
	event, err := getVisibleEvent(tx.Reader, caller, id, func(event store.Event) bool { return event.Class != domain.ClassTest })
	if err != nil {
		return false, err
	}
	isOpen, err := tx.IsConditionOpen(event)
	if err != nil {
		return false, err
	}
	if isOpen {
		return false, domain.NewProblem(tidings.CodeConflict, "the event belongs to an open condition, which holds the same data: close the condition first")
	}
	return !event.IsErased(), tx.EraseEventData(event)
}
