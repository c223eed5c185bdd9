package service

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/invisible"
)

// validateVisibleText is for submitted values that a receiver compares exactly. Stored values are not checked, so they keep working.
func validateVisibleText(field, text string) error {
	if err := invisible.CheckText(text); err != nil {
		return domain.NewValidationError(field, "%s", err)
	}
	return nil
}

// validateVisibleAuth skips the PEM fields, which their parser validates.
func validateVisibleAuth(auth tidings.Auth) error {
	for _, field := range domain.AuthFields {
		if err := validateVisibleText("auth."+field.Name, *field.GetPointer(&auth)); err != nil && field.AuthType != "" {
			return err
		}
	}
	for _, scope := range auth.Scopes {
		if err := validateVisibleText("auth.scopes", scope); err != nil {
			return err
		}
	}
	return nil
}
