package service

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// EvaluateSubscription matches a subscription against the tenant's recent events, without saving it.
func (s *Service) EvaluateSubscription(ctx context.Context, caller auth.Caller, dryRun tidings.DryRun) (result tidings.DryRunResult, err error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return result, err
	}
	var subscription domain.Subscription
	change := tidings.DestinationChange{EventTypes: &dryRun.EventTypes, Channels: &dryRun.Channels, Baseline: &dryRun.Baseline}
	if err := applySubscription(&subscription, change); err != nil {
		return result, err
	}
	if err := s.precompileFilter(ctx, caller, dryRun.Filter, &subscription.Filter); err != nil {
		return result, err
	}
	previewer, err := s.newTemplatePreviewer(ctx, caller, dryRun)
	if err != nil {
		return result, err
	}
	if _, err := getExistingTenant(s.newReader(ctx, caller), caller.Tenant); err != nil {
		return result, err
	}
	page, err := s.listRecentEvents(ctx, caller, dryRun.Limit)
	if err != nil {
		return result, err
	}
	for _, event := range page.Data {
		isMatch, err := s.matchSubscription(ctx, &subscription, event.Event)
		if err != nil {
			return result, err
		}
		evaluated := tidings.DryRunEvent{ID: event.ID, Type: event.Type, Matches: isMatch}
		s.addPreview(previewer, caller, &evaluated, event)
		result.Events = append(result.Events, evaluated)
		if isMatch {
			result.Matched++
		}
	}
	return result, nil
}

// listRecentEvents returns the newest events as of the first request with the caller's idempotency key.
// Only the newest sequence number is stored, so that a repeated request cannot reveal events that were suppressed since.
func (s *Service) listRecentEvents(ctx context.Context, caller auth.Caller, limit int) (tidings.Page[store.Event], error) {
	query := tidings.EventQuery{Limit: limit, Alerts: true}
	page, _, err := s.listVisibleEvents(ctx, caller, query, isPubliclyVisible)
	if err != nil || caller.Idempotency == nil {
		return page, err
	}
	var newestSeq domain.Seq
	if len(page.Data) > 0 {
		newestSeq = page.Data[0].Seq
	}
	storedSeq, err := runMutation(ctx, s, caller, mutation[domain.Seq]{
		action:     "subscription.evaluate",
		skipsAudit: true,
		permission: auth.ReadDeliveries,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply:      func(*store.Tx) (domain.Seq, error) { return newestSeq, nil },
	})
	if err != nil || storedSeq == newestSeq {
		return page, err
	}
	query.Until = storedSeq.GetTime().Add(time.Microsecond)
	page, _, err = s.listVisibleEvents(ctx, caller, query, isPubliclyVisible)
	return page, err
}
