package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// ResolveTenantName returns the name of the tenant that has reference as its alias, or else as its name.
// An alias takes precedence, so that a tenant that a publish creates cannot capture it.
func (s *Service) ResolveTenantName(ctx context.Context, caller auth.Caller, reference string) (string, error) {
	if aliasRule.validateRequired("tenant", reference) != nil && tenantNameRule.validateRequired("tenant", reference) != nil {
		return "", domain.NewNotFoundError("tenant")
	}
	name, err := s.newReader(ctx, caller).ResolveTenantName(reference)
	if err == nil && !caller.CanAccessTenant(name) {
		return "", domain.NewNotFoundError("tenant")
	}
	return name, err
}

// ResolveDestinationID returns the id of the destination of caller.Tenant that has reference as its alias or id.
func (s *Service) ResolveDestinationID(ctx context.Context, caller auth.Caller, reference string) (string, error) {
	if err := caller.RequireTenant(); err != nil {
		return "", err
	}
	if aliasRule.validateRequired("id", reference) != nil {
		return "", domain.NewNotFoundError("destination")
	}
	return s.newReader(ctx, caller).ResolveDestinationID(caller.Tenant, reference)
}

// checkReferenceUnused returns a conflict in field if resolve finds a resource, other than the one named ownName, for reference.
func checkReferenceUnused(field, resource, reference, ownName string, resolve func(reference string) (string, error)) error {
	if reference == "" {
		return nil
	}
	name, err := resolve(reference)
	switch {
	case store.IsNotFound(err):
		return nil
	case err == nil && name != ownName:
		return domain.NewFieldProblem(tidings.CodeConflict, field, "belongs to another %s: choose another %s, or update that %[1]s", resource, field)
	}
	return err
}

func checkDestinationReferenceUnused(tx *store.Tx, tenant, field, reference, ownID string) error {
	return checkReferenceUnused(field, "destination", reference, ownID, func(reference string) (string, error) {
		return tx.ResolveDestinationID(tenant, reference)
	})
}
