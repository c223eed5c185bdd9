package store

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A DeletedTenantError means that an operation would have created a deleted tenant implicitly.
type DeletedTenantError struct{ Name string }

func (e *DeletedTenantError) Error() string { return "tenant " + e.Name + " was deleted" }

var selectTombstones = sqldb.BuildBulkSelect(`SELECT name FROM tenant_tombstones WHERE name = $1`)

// ListDeletedTenants returns those of names that were deleted, and have not been created again.
func (r Reader) ListDeletedTenants(names []string) (deletedNames []string, err error) {
	err = r.queryBulk(selectTombstones, buildSingleArgRows(names), appendEachRow(&deletedNames, scanValue[string]))
	return deletedNames, err
}

func (tx *Tx) insertTombstone(t Tenant) {
	tx.bufferWrite(`INSERT INTO tenant_tombstones (tenant_id, name) VALUES ($1, $2)`, t.Key, t.Name)
}

// replaceTombstone transfers the erasures of the deleted tenant name, if there is one, to the new tenant key.
func (tx *Tx) replaceTombstone(name string, key domain.TenantKey) {
	tx.bufferWrite(`UPDATE suppressions SET tenant_id = $2
		WHERE tenant_id = (SELECT b.tenant_id FROM tenant_tombstones b WHERE b.name = $1) AND is_erasure`, name, key)
	tx.bufferWrite(`DELETE FROM tenant_tombstones WHERE name = $1`, name)
}
