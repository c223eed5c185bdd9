package ingest

import "errors"

// ErrTenantChanged means that the tenant of a request does not match its ExpectedTenant.
var ErrTenantChanged = errors.New("the tenant was deleted, or its alias or profile changed")

// A TenantIdentity is what a publisher relies on when it has resolved a tenant from a cache.
type TenantIdentity struct{ Name, Alias, Profile string }

// checkExpectedTenant needs no read: a change of alias or profile also changes the version of the routing table.
func (w *groupWriter) checkExpectedTenant(expected *TenantIdentity) error {
	if expected == nil {
		return nil
	}
	if table := w.tables[expected.Name]; table.IsTenantMissing() || table.Alias != expected.Alias || table.Profile != expected.Profile {
		return ErrTenantChanged
	}
	return nil
}
