package service

import (
	"context"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const maxExpiredLabelCount = 1000

// PortalAccess is a portal token, and a single-use link to the portal whose session ends with it.
type PortalAccess struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// CreatePortalAccess issues a portal token for caller.Tenant, which must exist.
func (s *Service) CreatePortalAccess(ctx context.Context, caller auth.Caller, grant auth.PortalGrant) (PortalAccess, error) {
	id := domain.NewID()
	return runMutation(ctx, s, caller, mutation[PortalAccess]{
		action:     "portal_token.create",
		target:     id,
		permission: auth.CreatePortalLinks,
		tenantRule: auth.TenantRequired,
		validate:   func() error { return validatePortalGrant(grant) },
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (PortalAccess, error) {
			if _, err := getExistingTenant(tx.Reader, caller.Tenant); err != nil {
				return PortalAccess{}, err
			}
			token, link, err := s.authenticator.IssuePortalToken(tx, caller, id, grant)
			return PortalAccess{URL: s.PublicURL + LinkPath + link.Token, Token: token}, err
		},
	})
}

func validatePortalGrant(grant auth.PortalGrant) error {
	if err := validateEnum("role", grant.Role, tidings.RoleTenant, tidings.RoleTenantViewer); err != nil {
		return err
	}
	if err := validateFeatureFlags(grant.FeatureFlags); err != nil {
		return err
	}
	return validateText("label", grant.Label)
}

// AuthenticateKeyOrPortalToken is AuthenticateKey for an API that also accepts portal tokens.
func (s *Service) AuthenticateKeyOrPortalToken(ctx context.Context, secret string) (auth.Caller, error) {
	caller, err := s.AuthenticateKey(ctx, secret)
	if tidings.HasCode(err, tidings.CodeUnauthorized) {
		return s.authenticator.AuthenticatePortalToken(ctx, secret)
	}
	return caller, err
}

// ExpirePortalAccess ends the portal tokens, links and sessions of caller.Tenant after delay.
// If labels is not empty, it ends only the tokens that have one of them, and their sessions.
func (s *Service) ExpirePortalAccess(ctx context.Context, caller auth.Caller, labels []string, delay time.Duration) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "portal_token.expire",
		target:     caller.Tenant,
		permission: auth.CreatePortalLinks,
		tenantRule: auth.TenantRequired,
		validate:   func() error { return validateLabels(labels) },
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			var expiresAt time.Time
			if delay > 0 {
				expiresAt = s.GetTime().Add(delay)
			} else {
				expiresAt = time.Unix(1, 0) // in the past on every node, whatever its clock
			}
			tx.ExpirePortalAccess(caller.Tenant, labels, expiresAt)
			return noResult{}, nil
		},
	})
	return err
}

func validateLabels(labels []string) error {
	if len(labels) > maxExpiredLabelCount {
		return domain.NewValidationError("labels", "must be at most %d", maxExpiredLabelCount)
	}
	for _, label := range labels {
		if err := validateRequiredText("labels", label); err != nil {
			return err
		}
	}
	return nil
}

// RevokeOwnPortalToken deletes the portal token with which caller was authenticated, which also ends its session.
func (s *Service) RevokeOwnPortalToken(ctx context.Context, caller auth.Caller) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "portal_token.revoke",
		target:     caller.ID,
		permission: auth.ReadDeliveries,
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			isDeleted, err := tx.DeletePortalToken(caller.ID)
			if err == nil && !isDeleted {
				err = domain.NewProblem(tidings.CodeForbidden, "only a portal token can revoke itself: revoke an API key with DELETE /v1/keys/{id}")
			}
			return noResult{}, err
		},
	})
	return err
}
