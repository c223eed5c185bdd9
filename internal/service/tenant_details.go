package service

import (
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

const maxAlertEmails = 10

// applyTenantDetails validates and applies the fields of change that describe the tenant, but do not affect its deliveries.
func applyTenantDetails(tx *store.Tx, tenant *store.Tenant, change tidings.TenantChange) error {
	previousAlias := tenant.Alias
	assignIfPresent(&tenant.Alias, change.Alias)
	assignIfPresent(&tenant.DisplayName, change.DisplayName)
	assignIfPresent(&tenant.Metadata, change.Metadata)
	assignIfPresent(&tenant.AlertEmails, change.AlertEmails)
	if err := aliasRule.validateOptional("alias", tenant.Alias); err != nil {
		return err
	}
	if err := validateText("displayName", tenant.DisplayName); err != nil {
		return err
	}
	if err := validateMetadata(tenant.Metadata); err != nil {
		return err
	}
	if err := validateAlertEmails(tenant.AlertEmails); err != nil {
		return err
	}
	if tenant.Alias == previousAlias {
		return nil
	}
	return checkReferenceUnused("alias", "tenant", tenant.Alias, tenant.Name, tx.ResolveTenantName)
}

func validateAlertEmails(addresses []string) error {
	if len(addresses) > maxAlertEmails {
		return domain.NewValidationError("alertEmails", "must be at most %d addresses", maxAlertEmails)
	}
	for i, address := range addresses {
		if !domain.IsEmailAddress(address) {
			return domain.NewValidationError(fmt.Sprintf("alertEmails[%d]", i), "must be one address such as ops@example.com, with no name or spaces")
		}
	}
	return nil
}
