package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
)

// GetVisibleProfile returns the profile name, or the default one of the caller's tenant if name is empty. A profile
// from the catalog is visible only if the caller has no tenant, or its tenant uses that profile.
func (s *Service) GetVisibleProfile(ctx context.Context, caller auth.Caller, name string) (*profile.Profile, error) {
	if err := caller.RequirePermission(auth.ReadCatalog); err != nil {
		return nil, err
	}
	visibleNames := []string{cmp.Or(name, s.GetTenantDefaults().Profile)}
	if caller.Tenant != "" {
		var err error
		if visibleNames, err = s.listTenantProfiles(ctx, caller); err != nil {
			return nil, err
		}
	}
	name = cmp.Or(name, visibleNames[0])
	_, isBuiltin := profile.GetBuiltin(name)
	if found, ok := s.catalog.GetProfile(name); ok && (isBuiltin || slices.Contains(visibleNames, name)) {
		return found, nil
	}
	return nil, domain.NewNotFoundError("profile")
}
