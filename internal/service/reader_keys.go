package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// maxReaderKeys bounds the keys that a tenant can create for itself.
const maxReaderKeys = 20

// CreateReaderKey creates a key with the role reader for caller.Tenant.
func (s *Service) CreateReaderKey(ctx context.Context, caller auth.Caller, input tidings.NewReaderKey) (tidings.Key, error) {
	key := tidings.NewKey{Role: tidings.RoleReader, Description: input.Description, ExpiresAt: truncateToMicrosecond(input.ExpiresAt)}
	return runMutation(ctx, s, caller, mutation[tidings.Key]{
		action:     "key.create",
		input:      input,
		permission: auth.ManageReaderKeys,
		tenantRule: auth.TenantRequired,
		validate:   func() error { return s.validateNewKey(caller.Tenant, key) },
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.Key, error) {
			if _, err := getExistingTenant(tx.Reader, caller.Tenant); err != nil {
				return tidings.Key{}, err
			}
			keys, err := tx.ListReaderKeys(caller.Tenant, "", maxReaderKeys)
			if err != nil {
				return tidings.Key{}, err
			}
			if len(keys) == maxReaderKeys {
				return tidings.Key{}, domain.NewProblem(tidings.CodeLimitReached, "at most %d reader keys can exist: revoke one first", maxReaderKeys)
			}
			return s.authenticator.IssueAPIKey(tx, caller.Tenant, key), nil
		},
	})
}

// ListReaderKeys lists the reader keys of caller.Tenant, newest first.
func (s *Service) ListReaderKeys(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[tidings.Key], error) {
	if err := caller.AuthorizeOperation(auth.ManageReaderKeys, auth.TenantRequired); err != nil {
		return tidings.Page[tidings.Key]{}, err
	}
	return listKeyPage("reader keys", caller, auth.ManageReaderKeys, paging, s.newReader(ctx, caller).ListReaderKeys)
}

// RevokeReaderKey is RevokeKey for a reader key of caller.Tenant.
func (s *Service) RevokeReaderKey(ctx context.Context, caller auth.Caller, id string) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "key.revoke",
		target:     id,
		permission: auth.ManageReaderKeys,
		tenantRule: auth.TenantRequired,
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			key, err := tx.GetAPIKeyByID(id)
			if err != nil {
				return noResult{}, err
			}
			if key.Role != tidings.RoleReader {
				return noResult{}, domain.NewNotFoundError("key")
			}
			return noResult{}, tx.DeleteKey(caller.Tenant, id)
		},
	})
	if err == nil {
		auth.WaitForKeyCacheExpiry()
	}
	return err
}
