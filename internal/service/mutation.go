package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A mutation describes one management write, whose result has type T.
type mutation[T any] struct {
	// action names the mutation in the audit log and in internal errors, such as "destination.create".
	action     string
	permission auth.Permission
	tenantRule auth.TenantRule
	// validate, if not nil, checks the input after authorization and before the transaction.
	validate func() error
	locks    lockScope
	// apply is not called if the request repeats an idempotency key.
	apply func(tx *store.Tx) (T, error)
	// secretOwner, if not nil, is read after apply. It identifies the destination whose signing secret
	// the result contains, so that rotating the secret clears the stored response.
	secretOwner *domain.DestinationKey

	// target is the resource's id in the audit log. Default: the id field of the result. The entry's tenant is that of locks.
	target string
	// getTarget, if not nil, replaces target when only apply determines it.
	getTarget func(result T) string
	// input is the request's struct, if it has one. The audit log gets the names of the fields that are set.
	input any
	// previous, if not nil, is read after apply. It points to the API's form of the resource before an update,
	// so that the audit log omits the fields that a form resubmitted unchanged.
	previous any
	// skipsAudit is for a write that changes nothing that a caller can observe.
	skipsAudit bool
}

// A lockScope is the set of locks that a mutation holds until it commits.
type lockScope struct {
	tenant               string // empty for none
	alias                string // locked like a tenant's name, so that two tenants cannot both take it
	includesAllTenants   bool
	includesInstallation bool
}

func newTenantScope(tenant string) lockScope { return lockScope{tenant: tenant} }

// newTenantOrAllScope is for replays and suppressions, which cover all tenants if tenant is empty.
func newTenantOrAllScope(tenant string) lockScope {
	return lockScope{tenant: tenant, includesAllTenants: tenant == ""}
}

// newKeyScope is for every write to API keys, links and sessions. The tenant can be empty.
func newKeyScope(tenant string) lockScope {
	return lockScope{tenant: tenant, includesInstallation: true}
}

// acquireLocks always locks tenants before the installation, to prevent deadlocks.
func (l lockScope) acquireLocks(tx *store.Tx) {
	switch {
	case l.includesAllTenants:
		tx.LockAllTenants()
	case l.alias != "":
		tx.LockTenants(l.tenant, l.alias)
	case l.tenant != "":
		tx.LockTenants(l.tenant)
	}
	switch {
	case l.includesInstallation && l.tenant != "":
		tx.LockInstallationShared()
	case l.includesInstallation:
		tx.LockInstallation()
	}
}

// runMutation authorizes, validates and applies m, and writes its audit entry in the same transaction.
// If the request has an idempotency key, the result is stored there too, and a repeated request returns the stored result.
func runMutation[T any](ctx context.Context, s *Service, caller auth.Caller, m mutation[T]) (T, error) {
	var result, zero T
	if err := caller.AuthorizeOperation(m.permission, m.tenantRule); err != nil {
		return zero, err
	}
	if m.validate != nil {
		if err := m.validate(); err != nil {
			return zero, err
		}
	}
	idempotencyKey := s.store.NewIdempotencyKey(caller.Tenant, caller.Idempotency)
	if idempotencyKey != nil && caller.Tenant == "" {
		m.locks.includesInstallation = true // the idempotency record belongs to no tenant
	}
	var isRepeated, hasChangedDestination bool
	err := s.runTransaction(ctx, caller, func(tx *store.Tx) (err error) {
		m.locks.acquireLocks(tx)
		result, isRepeated, err = m.applyIdempotently(tx, idempotencyKey)
		if err == nil && !isRepeated && !m.skipsAudit {
			tx.InsertAuditEntry(m.buildAuditEntry(ctx, caller, result))
		}
		tx.RequireReplication() // a repeat may write nothing
		hasChangedDestination = tx.HasChangedDestination()
		return err
	})
	if err == nil {
		if hasChangedDestination || isRepeated { // the first request may have committed a change a moment ago
			s.node.WaitForSettingsExpiry()
		}
		return result, nil
	}
	err = s.confirmAbsence(ctx, err)
	if _, isProblem := errors.AsType[*tidings.Problem](err); isProblem {
		return zero, err
	}
	return zero, fmt.Errorf("%s: %w", m.action, err)
}

// confirmAbsence returns err, or the reason why a missing row may return after a failover.
// A client that retries a deletion may treat "not found" as success.
func (s *Service) confirmAbsence(ctx context.Context, err error) error {
	problem, isProblem := errors.AsType[*tidings.Problem](err)
	if store.IsNotFound(err) || (isProblem && problem.Status == http.StatusNotFound) {
		s.node.WaitForSettingsExpiry()
		return cmp.Or(s.store.WaitForReplication(ctx), err)
	}
	return err
}

func (m mutation[T]) applyIdempotently(tx *store.Tx, idempotencyKey *store.IdempotencyKey) (result T, isRepeated bool, err error) {
	if idempotencyKey != nil {
		isRepeated, err = tx.LoadIdempotentResponse(idempotencyKey, &result)
		if isRepeated || err != nil {
			return result, isRepeated, err
		}
	}
	result, err = m.apply(tx)
	if err != nil || idempotencyKey == nil {
		return result, false, err
	}
	var secretOwner domain.DestinationKey
	assignIfPresent(&secretOwner, m.secretOwner)
	return result, false, tx.SaveIdempotentResponse(idempotencyKey, result, secretOwner)
}

// noResult is the result type of a mutation that returns only an error.
type noResult struct{}
