package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/filter"
	"github.com/tidings/tidings/internal/store"
)

// A tenant's filters of more than largeFilterBytes may total maxLargeFilterBytes of JSON. Its maxDestinations bounds the others.
const (
	largeFilterBytes    = 4 << 10
	maxLargeFilterBytes = 2 << 20
)

// compileFilter validates definition, of which the zero value means no filter.
func compileFilter(definition *tidings.Filter) (source filter.Source, err error) {
	if convertZeroToNil(definition) == nil {
		return source, nil
	}
	if source, err = filter.NewSource(*definition); err == nil {
		_, err = source.CompileFilter()
	}
	if filterErr, ok := errors.AsType[*filter.ValidationError](err); ok {
		return source, domain.NewValidationError(filterErr.Field, "%s", filterErr.Message)
	}
	return source, err
}

// precompileFilter compiles definition, which can be nil, into *source, within the tenant's share of the processors.
// While *source is reachable, compileFilter of the same definition compiles nothing, so a transaction can call it.
func (s *Service) precompileFilter(ctx context.Context, caller auth.Caller, definition *tidings.Filter, source *filter.Source) error {
	if definition == nil {
		return nil
	}
	var compileErr error
	waitErr := s.committer.RunTenantWork(ctx, caller.Tenant, filter.MaxBytes, func() { *source, compileErr = compileFilter(definition) })
	return cmp.Or(waitErr, compileErr)
}

// matchSubscription is MatchesEvent within the tenant's share of the processors.
func (s *Service) matchSubscription(ctx context.Context, subscription *domain.Subscription, event *domain.Event) (isMatch bool, err error) {
	if subscription.Filter.IsZero() {
		return subscription.MatchesEvent(event), nil
	}
	err = s.committer.RunTenantWork(ctx, event.Tenant, subscription.Filter.GetSize()+len(event.Data), func() { isMatch = subscription.MatchesEvent(event) })
	return isMatch, err
}

// checkFilterTotal accepts any filter that does not grow, so that a tenant above the limit can still edit its destinations.
func checkFilterTotal(tx *store.Tx, destination *domain.Destination, previous filter.Source) error {
	totalBytes := destination.Filter.GetSize()
	if totalBytes <= max(largeFilterBytes, previous.GetSize()) {
		return nil
	}
	others, err := tx.LoadTenantDestinations([]domain.TenantKey{destination.TenantKey})
	if err != nil {
		return err
	}
	for _, other := range others {
		if size := other.Destination.Filter.GetSize(); size > largeFilterBytes && other.Destination.Key != destination.Key {
			totalBytes += size
		}
	}
	if totalBytes > maxLargeFilterBytes {
		return domain.NewFieldProblem(tidings.CodeLimitReached, "filter", "the tenant's filters of more than %d bytes would total %d bytes, and may total %d: shorten or remove some",
			largeFilterBytes, totalBytes, maxLargeFilterBytes)
	}
	return nil
}
