package auth

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// A TenantRule says whether the request for an operation must name a tenant.
type TenantRule int

const (
	// TenantOptional accepts a caller with or without a tenant.
	TenantOptional TenantRule = iota
	// TenantRequired is for an operation on exactly one tenant.
	TenantRequired

	tenantRequiredUnlessAll // the request has an allTenants field, which is false
	tenantForbidden         // the request has an allTenants field, which is true
)

// SelectTenantRule returns the rule for a request that has an allTenants field with the value isAllTenants.
func SelectTenantRule(isAllTenants bool) TenantRule {
	if isAllTenants {
		return tenantForbidden
	}
	return tenantRequiredUnlessAll
}

// AuthorizeOperation checks that the caller has permission, and then checks its tenant against rule.
func (c Caller) AuthorizeOperation(permission Permission, rule TenantRule) error {
	if rule == tenantForbidden {
		if err := c.RequirePermission(AccessAllTenants); err != nil {
			return err
		}
	}
	if err := c.RequirePermission(permission); err != nil {
		return err
	}
	switch {
	case rule == TenantRequired:
		return c.RequireTenant()
	case rule == tenantRequiredUnlessAll && c.Tenant == "":
		return domain.NewValidationError("tenant", "is required: add ?tenant=NAME, or set allTenants: true")
	case rule == tenantForbidden && c.Tenant != "":
		return domain.NewValidationError("allTenants", "cannot be combined with a tenant: specify only one of them")
	}
	return nil
}

// RequireTenant returns a validation error if the caller has no tenant.
func (c Caller) RequireTenant() error {
	if c.Tenant == "" {
		return domain.NewValidationError("tenant", "is required: add ?tenant=NAME")
	}
	return nil
}

// CanAccessTenant reports whether the resources of tenant are within the caller's scope.
func (c Caller) CanAccessTenant(tenant string) bool {
	return c.Tenant == tenant || (c.Tenant == "" && c.HasPermission(AccessAllTenants))
}

// SwitchTenant returns a copy of the caller that acts on tenant, or a forbidden problem if it is bound to another.
func (c Caller) SwitchTenant(tenant string) (Caller, error) {
	if c.BoundTenant != "" && c.BoundTenant != tenant {
		return c, domain.NewFieldProblem(tidings.CodeForbidden, "tenant", "this key belongs to another tenant")
	}
	c.Tenant = tenant
	return c, nil
}
