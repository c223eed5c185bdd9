package service

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/filter"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/store"
)

// defaultDestinationKind applies if a request omits kind.
const defaultDestinationKind = tidings.Webhook

// ListDestinationKinds returns the descriptor of every destination kind, in display order.
func (s *Service) ListDestinationKinds() []sink.Descriptor {
	descriptors := make([]sink.Descriptor, len(s.sinks))
	for i, driver := range s.sinks {
		descriptors[i] = driver.GetDescriptor()
	}
	return descriptors
}

// CreateDestination creates a destination. Later reads do not return its signing secret.
func (s *Service) CreateDestination(ctx context.Context, caller auth.Caller, input tidings.NewDestination) (tidings.Destination, error) {
	var key domain.DestinationKey
	var compiled filter.Source
	defer runtime.KeepAlive(&compiled)
	return runMutation(ctx, s, caller, mutation[tidings.Destination]{
		action:     "destination.create",
		input:      input,
		permission: auth.ManageDestinations,
		tenantRule: auth.TenantRequired,
		validate: func() error {
			return cmp.Or(s.validateNewDestination(input), s.precompileFilter(ctx, caller, input.Filter, &compiled))
		},
		locks:       newTenantScope(caller.Tenant),
		secretOwner: &key,
		apply: func(tx *store.Tx) (tidings.Destination, error) {
			tenant, err := tx.EnsureTenant(caller.Tenant)
			if err != nil {
				return tidings.Destination{}, err
			}
			destination := &domain.Destination{Tenant: tenant.Name, TenantKey: tenant.Key, ID: cmp.Or(input.ID, domain.NewID()),
				Kind: cmp.Or(input.Kind, defaultDestinationKind), Profile: tenant.Profile, State: tidings.Active, TenantRateLimit: tenant.RateLimit}
			if err := s.checkCanAddDestination(tx, tenant, destination); err != nil {
				return tidings.Destination{}, err
			}
			result, err := s.saveDestinationChange(tx, caller, store.DestinationWithHealth{Destination: destination}, input.DestinationChange)
			key = destination.Key
			return result, err
		},
	})
}

func (s *Service) validateNewDestination(input tidings.NewDestination) error {
	if err := destinationIDRule.validateOptional("id", input.ID); err != nil {
		return err
	}
	return validateOptionalEnum("kind", input.Kind, s.sinks.ListKinds()...)
}

// checkCanAddDestination checks that the kind is allowed, the id is unused, and the tenant is below its maxDestinations.
func (s *Service) checkCanAddDestination(tx *store.Tx, tenant store.Tenant, destination *domain.Destination) error {
	if err := checkKindAllowed(tenant, destination.Kind); err != nil {
		return err
	}
	if err := checkDestinationReferenceUnused(tx, tenant.Name, "id", destination.ID, ""); err != nil {
		return err
	}
	destinationCount, err := tx.CountDestinations(tenant.Key)
	if err != nil {
		return err
	}
	if limit := s.toAPITenant(tenant).MaxDestinations; destinationCount >= limit {
		return domain.NewProblem(tidings.CodeLimitReached, "the tenant may have %d destinations: delete one, or raise its maxDestinations", limit)
	}
	return nil
}

func checkKindAllowed(tenant store.Tenant, kind tidings.Kind) error {
	if !slices.Contains(tenant.AllowedKinds, kind) {
		return domain.NewFieldProblem(tidings.CodeLimitReached, "kind", "%s is not among the tenant's allowedKinds", kind)
	}
	return nil
}

func checkKindStillAllowed(tx *store.Tx, destination *domain.Destination) error {
	tenant, err := tx.GetTenant(destination.Tenant)
	if err != nil {
		return err
	}
	return checkKindAllowed(tenant, destination.Kind)
}

// UpdateDestination changes a destination. If the change replaces the signing secret, the result contains the new one.
func (s *Service) UpdateDestination(ctx context.Context, caller auth.Caller, id string, change tidings.DestinationChange) (tidings.Destination, error) {
	var previous tidings.Destination
	var compiled filter.Source
	defer runtime.KeepAlive(&compiled)
	return runMutation(ctx, s, caller, mutation[tidings.Destination]{
		action:     "destination.update",
		validate:   func() error { return s.precompileFilter(ctx, caller, change.Filter, &compiled) },
		target:     id,
		input:      change,
		previous:   &previous,
		permission: auth.ManageDestinations,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.Destination, error) {
			stored, err := getDestinationIfMatch(tx, caller, id)
			if err != nil {
				return tidings.Destination{}, err
			}
			previous = s.toAPIDestination(stored)
			previous.MaxInFlight = stored.Destination.MaxInFlight // a change has 0 for the default
			if change.State != nil && *change.State != tidings.Disabled {
				if err := checkKindStillAllowed(tx, stored.Destination); err != nil {
					return tidings.Destination{}, err
				}
			}
			return s.saveDestinationChange(tx, caller, stored, change)
		},
	})
}

func (s *Service) saveDestinationChange(tx *store.Tx, caller auth.Caller, stored store.DestinationWithHealth, change tidings.DestinationChange) (tidings.Destination, error) {
	destination, previous := stored.Destination, *stored.Destination
	if err := s.applyDestinationChange(caller, destination, change); err != nil {
		return tidings.Destination{}, err
	}
	if destination.Alias != previous.Alias {
		if err := checkDestinationReferenceUnused(tx, destination.Tenant, "alias", destination.Alias, destination.ID); err != nil {
			return tidings.Destination{}, err
		}
	}
	if err := checkFilterTotal(tx, destination, previous.Filter); err != nil {
		return tidings.Destination{}, err
	}
	destination.TrackRequestChanges(previous)
	if err := tx.SaveDestination(destination); err != nil {
		return tidings.Destination{}, err
	}
	if previous.State != tidings.Active && destination.State == tidings.Active {
		if err := s.startRetryReplay(tx, destination); err != nil {
			return tidings.Destination{}, err
		}
	}
	isReenabled := previous.State == tidings.Disabled && destination.State != tidings.Disabled
	if isReenabled || destination.Credentials.URL != previous.Credentials.URL {
		tx.ResetHealth(destination)
		stored.Health = domain.Health{}
	}
	result := s.toAPIDestination(stored)
	if destination.Credentials.Secret != previous.Credentials.Secret {
		tx.ClearSecretResponses(destination.Key)
		result.SigningSecret = s.toAPISecret(destination).SigningSecret
	}
	return result, nil
}

// DeleteDestination deletes a destination. Its pending deliveries fail, and its history is retained.
func (s *Service) DeleteDestination(ctx context.Context, caller auth.Caller, id string) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "destination.delete",
		target:     id,
		permission: auth.ManageDestinations,
		tenantRule: auth.TenantRequired,
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			stored, err := getDestinationIfMatch(tx, caller, id)
			if err != nil {
				return noResult{}, err
			}
			stored.Destination.IsDeleted = true
			return noResult{}, tx.SaveDestination(stored.Destination)
		},
	})
	return err
}

// GetDestination returns one destination.
func (s *Service) GetDestination(ctx context.Context, caller auth.Caller, id string) (tidings.Destination, error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return tidings.Destination{}, err
	}
	stored, err := s.newReader(ctx, caller).GetDestination(caller.Tenant, id)
	if err != nil {
		return tidings.Destination{}, err
	}
	return s.toVisibleDestination(caller, stored), nil
}

// ListDestinations lists destinations by tenant and id.
func (s *Service) ListDestinations(ctx context.Context, caller auth.Caller, paging tidings.Paging) (page tidings.Page[tidings.Destination], err error) {
	pager, err := newAuthorizedPager("destinations", caller, auth.ReadDeliveries, paging)
	if err != nil {
		return page, err
	}
	destinations, err := s.newReader(ctx, caller).ListDestinations(caller.Tenant, pager.after.Tenant, pager.after.Name, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, destinations, func(stored store.DestinationWithHealth) (tidings.Destination, cursorPosition) {
		return s.toVisibleDestination(caller, stored), cursorPosition{Tenant: stored.Destination.Tenant, Name: stored.Destination.ID}
	}), nil
}

// ListVisibleProfiles returns the profile of caller.Tenant, followed by the other profiles of its signed destinations.
func (s *Service) ListVisibleProfiles(ctx context.Context, caller auth.Caller) ([]string, error) {
	if err := caller.AuthorizeOperation(auth.ReadDeliveries, auth.TenantRequired); err != nil {
		return nil, err
	}
	return s.listTenantProfiles(ctx, caller)
}

func (s *Service) listTenantProfiles(ctx context.Context, caller auth.Caller) ([]string, error) {
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return nil, err
	}
	destinations, err := reader.ListDestinations(caller.Tenant, "", "", maxPageSize)
	if err != nil {
		return nil, err
	}
	names := []string{tenant.Profile}
	for _, stored := range destinations {
		destination := stored.Destination
		if s.sinks.GetDescriptor(destination.Kind).IsSigned && !slices.Contains(names, destination.Profile) {
			names = append(names, destination.Profile)
		}
	}
	return names, nil
}
