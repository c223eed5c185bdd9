package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/store"
)

// CountDeadLetters counts the deliveries that ListDeliveries returns for query with DeadLetters set.
func (s *Service) CountDeadLetters(ctx context.Context, caller auth.Caller, query tidings.DeadLetterQuery) (tidings.Count, error) {
	if err := caller.RequirePermission(auth.ReadDeliveries); err != nil {
		return tidings.Count{}, err
	}
	if err := validateDeliveryQuery(caller, tidings.DeliveryQuery{Reason: query.Reason, Destination: query.Destination}); err != nil {
		return tidings.Count{}, err
	}
	reader := s.newReader(ctx, caller)
	scope, err := resolveScope(reader, caller.Tenant, query.Destination)
	if err != nil {
		return tidings.Count{}, err
	}
	return reader.CountListedDeadLetters(store.DeliveryScan{
		SeqRange: pager{}.computeDescendingRange(query.Since, query.Until), Tenant: scope.Tenant, Destination: scope.Destination, Reason: query.Reason,
	}, summaryCountLimit)
}

// CountConditions counts the open conditions of each kind.
func (s *Service) CountConditions(ctx context.Context, caller auth.Caller, query tidings.ConditionCountQuery) (result tidings.ConditionCount, err error) {
	if err := caller.RequirePermission(auth.ReadEvents); err != nil {
		return result, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return result, err
	}
	kinds := ListAlertKinds()
	for _, kind := range s.catalog.ListConditionKinds() {
		kinds = append(kinds, kind.Name)
	}
	result.ByKind = map[string]tidings.Count{}
	for _, kind := range kinds {
		scan := store.ConditionScan{Tenant: tenant.Key, Kind: kind, ExcludedTenant: getExcludedTenant(caller, query)}
		count, err := reader.CountOpenConditions(scan, summaryCountLimit)
		if err != nil {
			return tidings.ConditionCount{}, err
		}
		if count.Count > 0 {
			result.ByKind[kind] = count
			result.Total = result.Total.AddCount(count)
		}
	}
	return result, nil
}

// getExcludedTenant returns the name of the tenant whose conditions query omits, or "".
func getExcludedTenant(caller auth.Caller, query tidings.ConditionCountQuery) string {
	if query.OmitAlertCopies && caller.Tenant == "" {
		return tidings.OperatorTenant
	}
	return ""
}
