package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// LinkPath is the path, relative to the public URL, at which a link's token is redeemed.
const LinkPath = "/sign-in/"

const signInAction = "session.sign_in"

// A Session is a signed-in browser.
type Session = auth.Session

// CreatePortalLink returns a single-use link that signs in to caller.Tenant.
func (s *Service) CreatePortalLink(ctx context.Context, caller auth.Caller, input tidings.NewPortalLink) (tidings.PortalLink, error) {
	if input.ReadOnly {
		return s.createLink(ctx, caller, auth.TenantRequired, tidings.RoleTenantViewer, input)
	}
	return s.createLink(ctx, caller, auth.TenantRequired, tidings.RoleTenant, input)
}

// CreateConsoleLink returns a single-use link that signs in as the operator. The API does not expose it.
func (s *Service) CreateConsoleLink(ctx context.Context) (tidings.PortalLink, error) {
	return s.createLink(ctx, auth.NewSystemCaller(""), auth.TenantOptional, tidings.RoleAdmin, tidings.NewPortalLink{})
}

func (s *Service) createLink(ctx context.Context, caller auth.Caller, tenantRule auth.TenantRule, role tidings.Role, input tidings.NewPortalLink) (tidings.PortalLink, error) {
	id := domain.NewID()
	return runMutation(ctx, s, caller, mutation[tidings.PortalLink]{
		action:     "portal_link.create",
		target:     id,
		input:      input,
		permission: auth.CreatePortalLinks,
		tenantRule: tenantRule,
		locks:      newKeyScope(caller.Tenant),
		apply: func(tx *store.Tx) (tidings.PortalLink, error) {
			if _, err := tx.EnsureTenant(caller.Tenant); err != nil {
				return tidings.PortalLink{}, err
			}
			link, err := s.authenticator.IssueLink(tx, caller, id, role)
			if err != nil {
				return tidings.PortalLink{}, err
			}
			return tidings.PortalLink{URL: s.PublicURL + LinkPath + link.Token, ExpiresAt: link.ExpiresAt}, nil
		},
	})
}

// CreateSession starts a session for secret, a key with access to all tenants. The session expires no later than the key.
func (s *Service) CreateSession(ctx context.Context, secret string) (Session, error) {
	if !s.IsKeySignInEnabled() {
		return Session{}, newKeySignInDisabledError()
	}
	caller, err := s.authenticator.AuthenticateKey(ctx, secret)
	if tidings.HasCode(err, tidings.CodeUnauthorized) {
		s.auditRefusedSignIn(ctx, auth.Principal{}, "invalid_key")
	}
	if err != nil {
		return Session{}, err
	}
	return s.createConsoleSession(ctx, caller, "")
}

// createConsoleSession signs in one of the operator's staff. target is a user's id at the identity provider, or empty.
func (s *Service) createConsoleSession(ctx context.Context, caller auth.Caller, target string) (Session, error) {
	if !caller.HasPermission(auth.AccessAllTenants) {
		s.auditRefusedSignIn(ctx, caller.Principal, "no_console_role")
	}
	return runMutation(ctx, s, caller, mutation[Session]{
		action:     signInAction,
		target:     target,
		permission: auth.AccessAllTenants,
		locks:      newKeyScope(""),
		apply:      func(tx *store.Tx) (Session, error) { return s.authenticator.IssueSession(tx, caller) },
	})
}

// auditRefusedSignIn takes the zero principal if the client was not identified.
func (s *Service) auditRefusedSignIn(ctx context.Context, principal auth.Principal, reason string) {
	entry := newAuditEntry(ctx, principal, "session.sign_in_refused")
	entry.Detail = "reason=" + reason
	if principal.Kind == "" && !s.authenticator.AllowAnonymousAuditEntry() {
		return
	}
	// A client must not avoid the entry by disconnecting.
	err := s.store.RunTransaction(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		tx.InsertAuditEntry(entry)
		return nil
	})
	if err != nil {
		s.log.Error("a refused sign-in could not be written to the audit log", "actor", entry.Actor, "address", entry.Address, "error", err)
	}
}

// RedeemLink consumes a link's token and starts its session.
func (s *Service) RedeemLink(ctx context.Context, token string) (Session, error) {
	caller, err := s.authenticator.AuthenticateLink(ctx, token)
	if err != nil {
		return Session{}, err
	}
	return runMutation(ctx, s, caller, mutation[Session]{
		action:     signInAction,
		permission: auth.ReadDeliveries,
		locks:      newKeyScope(caller.Tenant),
		apply:      func(tx *store.Tx) (Session, error) { return s.authenticator.RedeemLink(tx, token) },
	})
}

// AuthenticateSession returns the caller that a session token identifies.
func (s *Service) AuthenticateSession(ctx context.Context, token string) (auth.Caller, error) {
	caller, err := s.authenticator.AuthenticateSession(ctx, token)
	if !s.IsKeySignInEnabled() && caller.HasPermission(auth.AccessAllTenants) && !caller.IsFromSingleSignOn() {
		return auth.Caller{}, newKeySignInDisabledError()
	}
	return caller, err
}

// DeleteSession ends a session. One that no longer authenticates is deleted too, by the system.
func (s *Service) DeleteSession(ctx context.Context, token string) error {
	caller, err := s.authenticator.AuthenticateSession(ctx, token)
	hasEnded := tidings.HasCode(err, tidings.CodeUnauthorized)
	if hasEnded {
		caller = auth.NewSystemCaller("")
	} else if err != nil {
		return err
	}
	_, err = runMutation(ctx, s, caller, mutation[noResult]{
		action:     "session.sign_out",
		skipsAudit: hasEnded,
		permission: auth.ReadDeliveries,
		locks:      newKeyScope(caller.Tenant),
		apply:      func(tx *store.Tx) (noResult, error) { return noResult{}, s.authenticator.DeleteSession(tx, token) },
	})
	return err
}
