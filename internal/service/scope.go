package service

import (
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ScopeToTenant returns the caller acting on tenant, or the caller unchanged if tenant is empty.
func ScopeToTenant(caller auth.Caller, tenant string) (auth.Caller, error) {
	if tenant == "" || tenant == caller.Tenant {
		return caller, nil
	}
	caller, err := caller.SwitchTenant(tenant)
	if err != nil {
		return caller, err
	}
	return caller, tenantNameRule.validateRequired("tenant", tenant)
}

// scopeToTenantResource is ScopeToTenant for a tenant that is itself the requested resource, so an inaccessible one is not found.
func scopeToTenantResource(caller auth.Caller, permission auth.Permission, name string) (auth.Caller, error) {
	if err := caller.RequirePermission(permission); err != nil {
		return caller, err
	}
	if !caller.CanAccessTenant(name) {
		return caller, domain.NewNotFoundError("tenant")
	}
	caller.Tenant = name
	return caller, tenantNameRule.validateRequired("name", name)
}

// requireTenantForDestination requires a tenant if destinationID is not empty, because the id is unique only within a tenant.
func requireTenantForDestination(caller auth.Caller, destinationID string) error {
	if destinationID == "" {
		return nil
	}
	return caller.RequireTenant()
}

// resolveScope returns the keys of tenantName and, unless it is empty, of destinationID.
func resolveScope(reader store.Reader, tenantName, destinationID string) (store.Scope, error) {
	tenant, err := reader.GetTenant(tenantName)
	if err != nil || destinationID == "" {
		return store.Scope{Tenant: tenant.Key}, err
	}
	destinationKey, err := reader.GetDestinationKey(tenant.Key, destinationID)
	return store.Scope{Tenant: tenant.Key, Destination: destinationKey}, err
}
