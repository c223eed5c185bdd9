package service

import (
	"context"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// maxDestinationLimit bounds a tenant's maxDestinations, because every event is matched against all of its destinations.
const maxDestinationLimit = 10_000

func (s *Service) toAPITenant(tenant store.Tenant) tidings.Tenant {
	if tenant.MaxDestinations == store.UseServerLimit {
		tenant.MaxDestinations, tenant.DefaultMaxDestinations = s.Limits.MaxDestinations, true
	}
	tenant.ETag = formatETag(tenant.CreatedAt, tenant.UpdatedAt)
	return tenant.Tenant
}

// getExistingTenant is reader.GetTenant, but returns a not-found error with the default settings of a tenant that does not exist.
func getExistingTenant(reader store.Reader, name string) (store.Tenant, error) {
	tenant, err := reader.GetTenant(name)
	if err == nil && tenant.Key == store.NoTenant {
		err = domain.NewNotFoundError("tenant")
	}
	return tenant, err
}

func newDeletedTenantProblem(name string) *tidings.Problem {
	return domain.NewFieldProblem(tidings.CodeNotFound, "tenant", "%s was deleted: to use the name again, create it with PUT /v1/tenants/{name}", name)
}

// GetTenant returns one tenant.
func (s *Service) GetTenant(ctx context.Context, caller auth.Caller, name string) (tidings.Tenant, error) {
	if _, err := scopeToTenantResource(caller, auth.ReadDeliveries, name); err != nil {
		return tidings.Tenant{}, err
	}
	tenant, err := getExistingTenant(s.newReader(ctx, caller), name)
	return s.toAPITenant(tenant), err
}

// GetTenantDefaults returns the settings of a new tenant.
func (s *Service) GetTenantDefaults() tidings.Tenant { return s.store.GetTenantDefaults() }

// ListTenants lists tenants by name.
func (s *Service) ListTenants(ctx context.Context, caller auth.Caller, query tidings.TenantQuery) (page tidings.Page[tidings.Tenant], err error) {
	pager, err := newAuthorizedPager("tenants", caller, auth.AccessAllTenants, query.Paging)
	if err != nil {
		return page, err
	}
	if err := validateText("prefix", query.Prefix); err != nil {
		return page, err
	}
	if err := validateText("q", query.Search); err != nil {
		return page, err
	}
	tenants, err := s.newReader(ctx, caller).ListTenants(query, pager.after.Name, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, tenants, func(tenant store.Tenant) (tidings.Tenant, cursorPosition) {
		return s.toAPITenant(tenant), cursorPosition{Name: tenant.Name}
	}), nil
}

// SetTenant creates or updates a tenant. Removing a kind from allowedKinds disables the destinations of that kind.
func (s *Service) SetTenant(ctx context.Context, caller auth.Caller, name string, change tidings.TenantChange) (tidings.Tenant, error) {
	caller, err := scopeToTenantResource(caller, auth.ManageTenants, name)
	if err != nil {
		return tidings.Tenant{}, err
	}
	locks := newTenantScope(name)
	assignIfPresent(&locks.alias, change.Alias)
	var previous tidings.Tenant
	return runMutation(ctx, s, caller, mutation[tidings.Tenant]{
		action:     "tenant.set",
		target:     name,
		input:      change,
		previous:   &previous,
		permission: auth.ManageTenants,
		validate:   func() error { return s.validateTenantChange(change) },
		locks:      locks,
		apply: func(tx *store.Tx) (tidings.Tenant, error) {
			if err := checkTenantPrecondition(tx, caller); err != nil {
				return tidings.Tenant{}, err
			}
			tenant, err := tx.GetTenant(name)
			if err != nil {
				return tidings.Tenant{}, err
			}
			previous = s.toAPITenant(tenant)
			return s.saveTenantChange(tx, tenant, change)
		},
	})
}

func (s *Service) validateTenantChange(change tidings.TenantChange) error {
	if change.DefaultMaxDestinations && change.MaxDestinations != nil {
		return domain.NewValidationError("defaultMaxDestinations", "cannot be combined with maxDestinations: specify only one of them")
	}
	if limit := change.MaxDestinations; limit != nil && (*limit < 0 || *limit > maxDestinationLimit) {
		return domain.NewValidationError("maxDestinations", "must be between 0 and %d", maxDestinationLimit)
	}
	if change.RateLimit != nil {
		if err := validateRateLimit(*change.RateLimit); err != nil {
			return err
		}
	}
	if change.Profile != nil {
		if err := s.validateProfileName(*change.Profile); err != nil {
			return err
		}
	}
	if change.AllowedKinds == nil {
		return nil
	}
	registeredKinds := s.sinks.ListKinds()
	for _, kind := range *change.AllowedKinds {
		if err := validateEnum("allowedKinds", kind, registeredKinds...); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) saveTenantChange(tx *store.Tx, tenant store.Tenant, change tidings.TenantChange) (tidings.Tenant, error) {
	if err := applyTenantDetails(tx, &tenant, change); err != nil {
		return tidings.Tenant{}, err
	}
	assignIfPresent(&tenant.RateLimit, change.RateLimit)
	assignIfPresent(&tenant.Profile, change.Profile)
	assignIfPresent(&tenant.MaxDestinations, change.MaxDestinations)
	if change.DefaultMaxDestinations {
		tenant.MaxDestinations = store.UseServerLimit
	}
	if change.AllowedKinds != nil {
		// Filtering the registered kinds removes duplicates and gives a canonical order.
		tenant.AllowedKinds = slices.DeleteFunc(s.sinks.ListKinds(), func(kind tidings.Kind) bool { return !slices.Contains(*change.AllowedKinds, kind) })
	}
	tx.SaveTenant(&tenant)
	destinations, err := tx.LoadTenantDestinations([]domain.TenantKey{tenant.Key})
	if err != nil {
		return tidings.Tenant{}, err
	}
	for _, row := range destinations {
		destination := row.Destination
		if err := inheritRateLimit(tx, tenant, destination); err != nil {
			return tidings.Tenant{}, err
		}
		if destination.State != tidings.Disabled && !slices.Contains(tenant.AllowedKinds, destination.Kind) {
			tx.DisableDestination(destination, tidings.DisabledKind)
		}
	}
	return s.toAPITenant(tenant), nil
}

// DeleteTenant marks a tenant as deleted and revokes its keys. A background job then purges its data.
func (s *Service) DeleteTenant(ctx context.Context, caller auth.Caller, name string) error {
	caller, err := scopeToTenantResource(caller, auth.ManageTenants, name)
	if err != nil {
		return err
	}
	_, err = runMutation(ctx, s, caller, mutation[noResult]{
		action:     "tenant.delete",
		target:     name,
		permission: auth.ManageTenants,
		locks:      newKeyScope(name),
		apply: func(tx *store.Tx) (noResult, error) {
			tenant, err := getExistingTenant(tx.Reader, name)
			if err != nil {
				return noResult{}, err
			}
			if err := checkTenantPrecondition(tx, caller); err != nil {
				return noResult{}, err
			}
			return noResult{}, tx.DeleteTenant(tenant)
		},
	})
	if err != nil {
		return err
	}
	auth.WaitForKeyCacheExpiry()
	return nil
}
