package service

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/ingest"
	"github.com/tidings/tidings/internal/store"
)

// maxCachedTenantCount bounds a directory's cache, which is cleared when it is full.
const maxCachedTenantCount = 100_000

// A TenantDirectory addresses, by alias or name, the tenants whose profile is or extends one base profile.
// It never creates a tenant implicitly. It is safe for concurrent use.
type TenantDirectory struct {
	service  *Service
	profiles []string

	// identitiesByReference saves a read for each publish. An entry can be stale, so the commit checks it.
	mu                    sync.RWMutex
	identitiesByReference map[string]*ingest.TenantIdentity
}

// NewTenantDirectory returns the directory of baseProfile.
func (s *Service) NewTenantDirectory(baseProfile string) *TenantDirectory {
	return &TenantDirectory{service: s, profiles: s.catalog.ListDerivedProfiles(baseProfile), identitiesByReference: map[string]*ingest.TenantIdentity{}}
}

// IncludesProfile reports whether the directory has the tenants with the profile name.
func (d *TenantDirectory) IncludesProfile(name string) bool { return slices.Contains(d.profiles, name) }

// ScopeToTenant returns caller acting on the tenant that has reference as its alias or name. A tenant that caller may not access is not found.
func (d *TenantDirectory) ScopeToTenant(ctx context.Context, caller auth.Caller, reference string) (auth.Caller, error) {
	identity, err := d.loadIdentity(ctx, caller, reference)
	if err != nil {
		return caller, err
	}
	caller.Tenant = identity.Name
	return caller, nil
}

func (d *TenantDirectory) loadIdentity(ctx context.Context, caller auth.Caller, reference string) (*ingest.TenantIdentity, error) {
	if err := caller.RequirePermission(auth.ReadCatalog); err != nil { // which every role that can act on a tenant has
		return nil, err
	}
	tenant, err := d.findTenant(d.service.newReader(ctx, caller), reference)
	if err != nil {
		return nil, err
	}
	if _, err := caller.SwitchTenant(tenant.Name); err != nil {
		return nil, errTenantNotFound
	}
	return &ingest.TenantIdentity{Name: tenant.Name, Alias: tenant.Alias, Profile: tenant.Profile}, nil
}

// errTenantNotFound is the same for a tenant that is missing, outside the directory or inaccessible.
var errTenantNotFound = domain.NewNotFoundError("tenant")

func (d *TenantDirectory) findTenant(reader store.Reader, reference string) (store.Tenant, error) {
	name, err := reader.ResolveTenantName(reference)
	if store.IsNotFound(err) {
		return store.Tenant{}, errTenantNotFound
	}
	if err != nil {
		return store.Tenant{}, err
	}
	tenant, err := getExistingTenant(reader, name)
	if err == nil && !d.IncludesProfile(tenant.Profile) {
		return store.Tenant{}, errTenantNotFound
	}
	return tenant, err
}

// getCachedIdentity returns nil if reference is not cached, or is cached as a tenant that caller may not access.
func (d *TenantDirectory) getCachedIdentity(caller auth.Caller, reference string) *ingest.TenantIdentity {
	d.mu.RLock()
	defer d.mu.RUnlock()
	identity := d.identitiesByReference[reference]
	if identity == nil || (caller.BoundTenant != "" && caller.BoundTenant != identity.Name) {
		return nil
	}
	return identity
}

// cacheIdentity removes the entry if identity is nil.
func (d *TenantDirectory) cacheIdentity(reference string, identity *ingest.TenantIdentity) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if identity == nil {
		delete(d.identitiesByReference, reference)
		return
	}
	if len(d.identitiesByReference) >= maxCachedTenantCount {
		clear(d.identitiesByReference)
	}
	d.identitiesByReference[strings.Clone(reference)] = identity // reference can be a slice of a long request line
}

// ListTenants lists the directory's tenants by name, except the operator's.
func (d *TenantDirectory) ListTenants(ctx context.Context, caller auth.Caller, nameRange NameRange) (RangePage[tidings.Tenant], error) {
	if err := caller.RequirePermission(auth.AccessAllTenants); err != nil {
		return RangePage[tidings.Tenant]{}, err
	}
	tenants, err := d.service.newReader(ctx, caller).ListTenantsByProfile(d.profiles, nameRange)
	return buildRangePage(tenants, nameRange.Limit, d.service.toAPITenant), err
}

// A TenantCreation is the result of CreateTenant.
type TenantCreation struct {
	Tenant    tidings.Tenant
	IsCreated bool
}

// CreateTenant creates a tenant with name, which must be newly generated. If a tenant of the directory has the alias of change
// and reusesExisting is set, it returns that tenant unchanged.
func (d *TenantDirectory) CreateTenant(ctx context.Context, caller auth.Caller, name string, change tidings.TenantChange, reusesExisting bool) (TenantCreation, error) {
	locks := newTenantScope(name)
	assignIfPresent(&locks.alias, change.Alias)
	if locks.alias == "" && caller.Idempotency != nil {
		locks.alias = caller.Idempotency.Key // a concurrent repeat has another name, so it shares no other lock
	}
	created, err := runMutation(ctx, d.service, caller, mutation[tidings.Tenant]{
		action:     "tenant.set",
		target:     name,
		input:      change,
		permission: auth.ManageTenants,
		validate:   func() error { return d.service.validateTenantChange(change) },
		locks:      locks,
		apply: func(tx *store.Tx) (tidings.Tenant, error) {
			tenant, err := tx.GetTenant(name)
			if err != nil {
				return tidings.Tenant{}, err
			}
			return d.service.saveTenantChange(tx, tenant, change)
		},
	})
	if reusesExisting && tidings.HasCode(err, tidings.CodeConflict) {
		if existing, findErr := d.findTenant(d.service.newReader(ctx, caller), locks.alias); !isNotFound(findErr) {
			return TenantCreation{Tenant: d.service.toAPITenant(existing)}, findErr
		}
	}
	return TenantCreation{Tenant: created, IsCreated: true}, err
}

// UpdateTenant changes caller.Tenant. Unlike SetTenant, it does not create a tenant that was deleted in the meantime.
func (d *TenantDirectory) UpdateTenant(ctx context.Context, caller auth.Caller, change tidings.TenantChange) (tidings.Tenant, error) {
	locks := newTenantScope(caller.Tenant)
	assignIfPresent(&locks.alias, change.Alias)
	var previous tidings.Tenant
	return runMutation(ctx, d.service, caller, mutation[tidings.Tenant]{
		action:     "tenant.set",
		target:     caller.Tenant,
		input:      change,
		previous:   &previous,
		permission: auth.ManageTenants,
		tenantRule: auth.TenantRequired,
		validate:   func() error { return d.service.validateTenantChange(change) },
		locks:      locks,
		apply: func(tx *store.Tx) (tidings.Tenant, error) {
			tenant, err := getExistingTenant(tx.Reader, caller.Tenant)
			if err != nil {
				return tidings.Tenant{}, err
			}
			previous = d.service.toAPITenant(tenant)
			return d.service.saveTenantChange(tx, tenant, change)
		},
	})
}
