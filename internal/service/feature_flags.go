package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
)

const maxFeatureFlagCount = 100

func validateFeatureFlags(flags []string) error {
	if len(flags) > maxFeatureFlagCount {
		return domain.NewValidationError("featureFlags", "must be at most %d", maxFeatureFlagCount)
	}
	for i, flag := range flags {
		if err := aliasRule.validateRequired(fmt.Sprintf("featureFlags[%d]", i), flag); err != nil {
			return err
		}
	}
	return nil
}

// ListVisibleEventTypes returns, sorted by name, the event types that caller may see.
func (s *Service) ListVisibleEventTypes(ctx context.Context, caller auth.Caller, includesArchived bool) ([]tidings.EventType, error) {
	if err := caller.RequirePermission(auth.ReadCatalog); err != nil {
		return nil, err
	}
	if err := s.refreshEventTypes(ctx); err != nil {
		return nil, err
	}
	return s.filterByFeatureFlags(ctx, caller, slices.DeleteFunc(s.catalog.ListAllEventTypes(), func(eventType tidings.EventType) bool {
		return eventType.Archived && !includesArchived
	}))
}

// filterByFeatureFlags removes from eventTypes those that have feature flags, of which a customer's token has none.
func (s *Service) filterByFeatureFlags(ctx context.Context, caller auth.Caller, eventTypes []tidings.EventType) ([]tidings.EventType, error) {
	hasFlags := func(eventType tidings.EventType) bool { return len(eventType.FeatureFlags) > 0 }
	if !auth.RequiresTenant(caller.Role) || !slices.ContainsFunc(eventTypes, hasFlags) {
		return eventTypes, nil
	}
	callerFlags, err := s.newReader(ctx, caller).GetFeatureFlags(caller.ID)
	return slices.DeleteFunc(eventTypes, func(eventType tidings.EventType) bool {
		return hasFlags(eventType) && !slices.ContainsFunc(eventType.FeatureFlags, func(flag string) bool { return slices.Contains(callerFlags, flag) })
	}), err
}
