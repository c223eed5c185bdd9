package console

import (
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
)

// IsOperator reports whether the caller is one of the operator's staff, with any role, and not a customer.
func (rc *requestContext) IsOperator() bool { return rc.caller.HasPermission(auth.AccessAllTenants) }

// HasPermission lets a template omit a control that the caller may not use. A misspelled permission fails the page.
func (rc *requestContext) HasPermission(permission auth.Permission) (bool, error) {
	if !permission.IsDefined() {
		return false, fmt.Errorf("permission %q is not defined", permission)
	}
	return rc.caller.HasPermission(permission), nil
}

func (rc *requestContext) newForbiddenProblem() error {
	switch {
	case rc.IsOperator():
		return domain.NewProblem(tidings.CodeForbidden, "your role, %s, may not do this", rc.caller.Role)
	case rc.caller.Role == tidings.RoleTenantViewer:
		return domain.NewProblem(tidings.CodeForbidden, "your access is read-only")
	default:
		return domain.NewProblem(tidings.CodeForbidden, "only the operator may do this")
	}
}

// GetRoleLabel returns the caller's role for display, or "" for an admin and for a customer with full access.
func (rc *requestContext) GetRoleLabel() string {
	switch rc.caller.Role {
	case tidings.RoleAdmin, tidings.RoleTenant:
		return ""
	case tidings.RoleTenantViewer:
		return "read-only"
	default:
		return string(rc.caller.Role)
	}
}
