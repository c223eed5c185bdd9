package service

import (
	"context"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// IsEmailEnabled reports whether the server has SMTP settings.
func (s *Service) IsEmailEnabled() bool { return s.maintenance.GetAlertEmail() != nil }

// SetAlertEmails replaces the alert addresses of the caller's tenant. It is the only tenant setting that a customer can change.
func (s *Service) SetAlertEmails(ctx context.Context, caller auth.Caller, addresses []string) error {
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "tenant.set_alert_emails",
		target:     caller.Tenant,
		input:      tidings.TenantChange{AlertEmails: &addresses},
		permission: auth.ManageDestinations,
		tenantRule: auth.TenantRequired,
		validate:   func() error { return validateAlertEmails(addresses) },
		locks:      newTenantScope(caller.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			tenant, err := tx.EnsureTenant(caller.Tenant)
			if err != nil {
				return noResult{}, err
			}
			tenant.AlertEmails = addresses
			tx.SaveTenant(&tenant)
			return noResult{}, nil
		},
	})
	return err
}

// SendTestEmail sends one message, and waits for the SMTP server's response. Customers cannot call it, so that they cannot send on demand.
func (s *Service) SendTestEmail(ctx context.Context, caller auth.Caller, email tidings.TestEmail) (tidings.TestEmailResult, error) {
	isRepeated := true
	_, err := runMutation(ctx, s, caller, mutation[noResult]{
		action:     "email.test",
		permission: auth.OperateServer,
		validate: func() error {
			if !domain.IsEmailAddress(email.To) {
				return domain.NewValidationError("to", "must be one address such as ops@example.com, with no name or spaces")
			}
			return nil
		},
		locks: newTenantScope(caller.Tenant),
		apply: func(*store.Tx) (noResult, error) { // the message is sent after the commit, so that no lock waits for the SMTP server
			isRepeated = false
			return noResult{}, nil
		},
	})
	switch {
	case err != nil:
		return tidings.TestEmailResult{}, err
	case !s.IsEmailEnabled():
		return tidings.TestEmailResult{Error: "email is off: start the server with TIDINGS_SMTP_URL and --email-from"}, nil
	case isRepeated:
		return tidings.TestEmailResult{Error: "this request repeats an idempotency key, so no further message was sent"}, nil
	}
	if err := s.maintenance.GetAlertEmail().SendTestEmail(ctx, email.To); err != nil {
		return tidings.TestEmailResult{Error: err.Error()}, nil //nolint:nilerr // the SMTP failure is the result
	}
	return tidings.TestEmailResult{Accepted: true}, nil
}
