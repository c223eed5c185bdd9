package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// AuthenticateKey returns the caller that secret identifies.
func (s *Service) AuthenticateKey(ctx context.Context, secret string) (auth.Caller, error) {
	return s.authenticator.AuthenticateKey(ctx, secret)
}

// AuthorizeScrape checks that secret may read the metrics, even while the database is unavailable.
func (s *Service) AuthorizeScrape(ctx context.Context, secret string) error {
	return s.authenticator.AuthorizeScrape(ctx, secret)
}

// CreateKey creates an API key, bound to caller.Tenant unless that is empty. No other response contains its secret.
func (s *Service) CreateKey(ctx context.Context, caller auth.Caller, input tidings.NewKey) (tidings.Key, error) {
	return runMutation(ctx, s, caller, mutation[tidings.Key]{
		action:     "key.create",
		input:      input,
		permission: auth.ManageKeys,
		validate:   func() error { return s.validateNewKey(caller.Tenant, input) },
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.Key, error) {
			if _, err := tx.EnsureTenant(caller.Tenant); err != nil {
				return tidings.Key{}, err
			}
			input.ExpiresAt = truncateToMicrosecond(input.ExpiresAt)
			return s.authenticator.IssueAPIKey(tx, caller.Tenant, input), nil
		},
	})
}

func (s *Service) validateNewKey(tenant string, input tidings.NewKey) error {
	switch {
	case auth.RequiresTenant(input.Role) && tenant == "":
		return domain.NewValidationError("tenant", "is required for a %s key: add ?tenant=NAME", input.Role)
	case auth.ForbidsTenant(input.Role) && tenant != "":
		return domain.NewValidationError("tenant", "must be omitted: a key with the role %s cannot belong to a tenant", input.Role)
	case !input.ExpiresAt.IsZero() && !input.ExpiresAt.After(s.GetTime()):
		return domain.NewValidationError("expiresAt", "must be in the future")
	}
	if err := validateText("description", input.Description); err != nil {
		return err
	}
	if err := validateTime("expiresAt", input.ExpiresAt); err != nil {
		return err
	}
	return validateEnum("role", input.Role, tidings.Roles()...)
}

// ListKeys lists API keys, newest first.
func (s *Service) ListKeys(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[tidings.Key], error) {
	return listKeyPage("keys", caller, auth.ManageKeys, paging, s.newReader(ctx, caller).ListKeys)
}

// ListApplicableKeys is ListKeys, but with a tenant it also lists the keys that belong to no tenant.
func (s *Service) ListApplicableKeys(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[tidings.Key], error) {
	return listKeyPage("keys", caller, auth.ManageKeys, paging, s.newReader(ctx, caller).ListApplicableKeys)
}

func listKeyPage(listName string, caller auth.Caller, permission auth.Permission, paging tidings.Paging,
	listKeys func(tenant, beforeID string, limit int) ([]store.Key, error),
) (page tidings.Page[tidings.Key], err error) {
	pager, err := newAuthorizedPager(listName, caller, permission, paging)
	if err != nil {
		return page, err
	}
	keys, err := listKeys(caller.Tenant, pager.after.Name, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, keys, func(key store.Key) (tidings.Key, cursorPosition) {
		return key.Key, cursorPosition{Name: key.ID}
	}), nil
}

// RevokeKey deletes an API key with its links and sessions. After it returns, no node accepts the key.
func (s *Service) RevokeKey(ctx context.Context, caller auth.Caller, id string) error {
	if err := caller.RequirePermission(auth.ManageKeys); err != nil {
		return err
	}
	// The key is read first for its tenant, which the audit entry belongs to. A missing key is reported in the transaction.
	key, err := s.store.NewReader(ctx).GetAPIKeyByID(id)
	if err != nil && !store.IsNotFound(err) {
		return err
	}
	_, err = runMutation(ctx, s, caller, mutation[noResult]{
		action:     "key.revoke",
		target:     id,
		permission: auth.ManageKeys,
		locks:      newKeyScope(key.Tenant),
		apply:      func(tx *store.Tx) (noResult, error) { return noResult{}, tx.DeleteKey(caller.Tenant, id) },
	})
	if err != nil {
		return err
	}
	auth.WaitForKeyCacheExpiry()
	return nil
}
