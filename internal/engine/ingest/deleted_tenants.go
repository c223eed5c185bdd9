package ingest

import "github.com/tidings/tidings/internal/store"

// loadDeletedTenants reads nothing if every tenant of the group exists.
func (w *groupWriter) loadDeletedTenants() (err error) {
	var missingTenants []string
	for name, table := range w.tables {
		if table.IsTenantMissing() {
			missingTenants = append(missingTenants, name)
		}
	}
	w.deletedTenants, err = w.tx.ListDeletedTenants(missingTenants)
	return err
}

// checkDeletedTenants returns a *store.DeletedTenantError if r would create a deleted tenant.
func (w *groupWriter) checkDeletedTenants(r *PublishRequest) error {
	for _, name := range w.deletedTenants {
		if r.canCreateTenant(name) {
			return &store.DeletedTenantError{Name: name}
		}
	}
	return nil
}

func (r *PublishRequest) canCreateTenant(name string) bool {
	for _, event := range r.Events {
		if event.Tenant == name {
			return true
		}
	}
	for _, change := range r.Changes {
		if change.Tenant == name && !change.RequiresExistingTenant {
			return true
		}
	}
	return r.IdempotencyKey != nil && r.IdempotencyKey.Tenant == name
}
