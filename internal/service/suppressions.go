package service

import (
	"context"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// CreateSuppression blocks the delivery of every event about a subject. It is in effect when it returns.
func (s *Service) CreateSuppression(ctx context.Context, caller auth.Caller, input tidings.NewSuppression) (tidings.Suppression, error) {
	id, err := runMutation(ctx, s, caller, mutation[string]{
		action:     "suppression.create",
		getTarget:  func(id string) string { return id }, // that of an existing suppression, if the subject has one
		input:      input,
		permission: auth.EraseData,
		tenantRule: auth.SelectTenantRule(input.AllTenants),
		validate:   func() error { return validateNewSuppression(input) },
		locks:      newTenantOrAllScope(caller.Tenant),
		apply: func(tx *store.Tx) (string, error) {
			tenant, err := getExistingTenant(tx.Reader, caller.Tenant)
			if err != nil {
				return "", err
			}
			saved, err := tx.SaveSuppression(store.Suppression{TenantKey: tenant.Key, Subject: s.store.HashSubject(input.Subject),
				ID: domain.NewID(), Erase: input.Erase, Note: input.Note})
			if note := appendNote(saved.Note, input.Note); err == nil && note != saved.Note {
				tx.SetSuppressionNote(saved.ID, note)
			}
			return saved.ID, err
		},
	})
	if err != nil {
		return tidings.Suppression{}, err
	}
	runInitialStepsInline(func() (bool, error) { return s.maintenance.SweepSuppression(ctx, caller.Tenant, id) })
	return s.GetSuppression(ctx, caller, id)
}

// appendNote returns the note of a suppression that was requested again with newNote. If both do not fit, newNote wins.
func appendNote(note, newNote string) string {
	const separator = "; "
	switch {
	case newNote == "" || strings.Contains(separator+note+separator, separator+newNote+separator):
		return note
	case note == "" || len(note+separator+newNote) > maxTextBytes:
		return newNote
	default:
		return note + separator + newNote
	}
}

func validateNewSuppression(input tidings.NewSuppression) error {
	if err := validateRequiredText("subject", input.Subject); err != nil {
		return err
	}
	return validateText("note", input.Note)
}

// GetSuppression returns one suppression.
func (s *Service) GetSuppression(ctx context.Context, caller auth.Caller, id string) (tidings.Suppression, error) {
	return getAuthorizedSuppression(s.newReader(ctx, caller), caller, id)
}

func getAuthorizedSuppression(reader store.Reader, caller auth.Caller, id string) (tidings.Suppression, error) {
	if err := caller.RequirePermission(auth.EraseData); err != nil {
		return tidings.Suppression{}, err
	}
	stored, err := reader.GetSuppression(id)
	if err != nil {
		return tidings.Suppression{}, err
	}
	if !caller.CanAccessTenant(stored.Tenant) && !stored.AllTenants {
		return tidings.Suppression{}, domain.NewNotFoundError("suppression")
	}
	return stored.Suppression, nil
}

// ListSuppressions lists suppressions, newest first.
func (s *Service) ListSuppressions(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[tidings.Suppression], error) {
	return s.listSuppressionPage(ctx, caller, paging, store.Reader.ListSuppressions)
}

// ListApplicableSuppressions is ListSuppressions, but with a tenant it also lists the suppressions for all tenants.
func (s *Service) ListApplicableSuppressions(ctx context.Context, caller auth.Caller, paging tidings.Paging) (tidings.Page[tidings.Suppression], error) {
	return s.listSuppressionPage(ctx, caller, paging, store.Reader.ListApplicableSuppressions)
}

func (s *Service) listSuppressionPage(ctx context.Context, caller auth.Caller, paging tidings.Paging,
	listSuppressions func(store.Reader, domain.TenantKey, string, int) ([]store.Suppression, error),
) (page tidings.Page[tidings.Suppression], err error) {
	pager, err := newAuthorizedPager("suppressions", caller, auth.EraseData, paging)
	if err != nil {
		return page, err
	}
	reader := s.newReader(ctx, caller)
	tenant, err := reader.GetTenant(caller.Tenant)
	if err != nil {
		return page, err
	}
	suppressions, err := listSuppressions(reader, tenant.Key, pager.after.Name, pager.limit+1)
	if err != nil {
		return page, err
	}
	return buildPage(pager, suppressions, func(stored store.Suppression) (tidings.Suppression, cursorPosition) {
		return stored.Suppression, cursorPosition{Name: stored.ID}
	}), nil
}

// ReverseSuppression allows new events about the subject to be delivered, and emits the closes and states of conditions that were withheld.
// It first completes the sweep, so that the withheld events stay withheld.
func (s *Service) ReverseSuppression(ctx context.Context, caller auth.Caller, id string) error {
	suppression, err := getReversibleSuppression(s.newReader(ctx, caller), caller, id)
	if err != nil {
		return s.confirmAbsence(ctx, err)
	}
	for hasMore := true; hasMore; {
		hasMore, err = s.maintenance.SweepSuppression(ctx, suppression.Tenant, id)
		if err != nil {
			return err
		}
	}
	caller.Tenant = suppression.Tenant
	_, err = runMutation(ctx, s, caller, mutation[noResult]{
		action:     "suppression.reverse",
		target:     id,
		permission: auth.EraseData,
		locks:      newTenantOrAllScope(suppression.Tenant),
		apply: func(tx *store.Tx) (noResult, error) {
			// A concurrent request may have changed it to an erasure.
			if _, err := getReversibleSuppression(tx.Reader, caller, id); err != nil {
				return noResult{}, err
			}
			return noResult{}, s.maintenance.ReverseSuppression(tx, id)
		},
	})
	return err
}

func getReversibleSuppression(reader store.Reader, caller auth.Caller, id string) (tidings.Suppression, error) {
	suppression, err := getAuthorizedSuppression(reader, caller, id)
	if err == nil && suppression.Erase {
		return tidings.Suppression{}, domain.NewProblem(tidings.CodeConflict, "an erasure cannot be reversed")
	}
	return suppression, err
}
