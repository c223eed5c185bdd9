package store

import "github.com/tidings/tidings/internal/store/sqldb"

// ResolveTenantName returns the name of the tenant that has reference as its alias, or else as its name.
func (r Reader) ResolveTenantName(reference string) (string, error) {
	return requireOneRow(r.withIndexPlan(), "tenant", `SELECT name FROM (
		SELECT 1 AS precedence, name FROM tenants WHERE alias = $1 AND alias <> '' AND NOT is_deleted
		UNION ALL SELECT 2, name FROM tenants WHERE name = $1 AND NOT is_deleted) found ORDER BY precedence LIMIT 1`,
		sqldb.Args{reference}, scanValue[string])
}

// ResolveDestinationID returns the id of the tenant's destination that has reference as its alias or id.
func (r Reader) ResolveDestinationID(tenant, reference string) (string, error) {
	const selectID = `SELECT x.public_id FROM tenants t CROSS JOIN destinations x WHERE t.name = $1 AND NOT t.is_deleted AND x.tenant_id = t.id`
	return requireOneRow(r.withIndexPlan(), "destination", selectID+` AND x.alias = $2 AND x.alias <> ''
		UNION ALL `+selectID+` AND x.is_deleted = FALSE AND x.public_id = $2 LIMIT 1`, sqldb.Args{tenant, reference}, scanValue[string])
}
