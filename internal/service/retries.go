package service

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// startRetryReplay starts a range replay that makes the scheduled retries of destination due now, if it has any.
func (s *Service) startRetryReplay(tx *store.Tx, destination *domain.Destination) error {
	hasRetries, err := tx.HasScheduledRetries(destination.Key)
	if err != nil || !hasRetries {
		return err
	}
	tenant, err := tx.GetTenant(destination.Tenant)
	if err != nil {
		return err
	}
	// The margin covers the clock difference between nodes.
	_, err = s.insertReplay(tx, domain.NewID(), tenant.Name, tidings.ReplayRange{
		Since: tenant.CreatedAt.Add(-time.Minute), Until: s.GetTime(), Destination: destination.ID, Include: tidings.IncludePending,
	}, domain.ReplayFilter{})
	return err
}

// ReplayDeliveryInState is ReplayDelivery for a caller that saw the delivery in expectedState.
// It does not replay one that has since succeeded or been queued again, and then returns false.
func (s *Service) ReplayDeliveryInState(
	ctx context.Context, caller auth.Caller, id string, expectedState tidings.DeliveryState,
) (delivery tidings.Delivery, isReplayed bool, err error) {
	delivery, err = s.mutateDelivery(ctx, caller, "delivery.replay", id, func(tx *store.Tx, current store.Delivery) error {
		if current.State != expectedState && current.State != tidings.Failed {
			return domain.NewProblem(tidings.CodePreconditionFailed, "the delivery is %s, expected %s", current.State, expectedState)
		}
		return s.requeueDelivery(tx, current)
	})
	if tidings.HasCode(err, tidings.CodePreconditionFailed) {
		delivery, err = s.GetDelivery(ctx, caller, id)
		return delivery, false, err
	}
	return delivery, err == nil, err
}

// ListRecentReplays returns the newest range replays that are not dry runs.
func (s *Service) ListRecentReplays(ctx context.Context, caller auth.Caller, limit int) (replays []tidings.Replay, err error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return nil, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return nil, err
	}
	stored, err := reader.ListRecentReplays(tenant.Key, limit)
	for _, replay := range stored {
		replays = append(replays, toAPIReplay(replay))
	}
	return replays, err
}
