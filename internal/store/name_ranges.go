package store

import (
	"strings"

	"github.com/tidings/tidings"
)

// A NameRange selects up to Limit items by name, in either direction.
type NameRange struct {
	After        string // exclusive, in the direction of the range; empty for its start
	IsDescending bool
	Limit        int
}

// buildClauses returns the rest of a query that has a WHERE clause. It selects one extra row, which shows that there are more.
func (n NameRange) buildClauses(b *queryBuilder, column string) string {
	operator, direction := ` > `, ascending
	if n.IsDescending {
		operator, direction = ` < `, descending
	}
	var predicate string
	if n.After != "" {
		predicate = ` AND ` + column + operator + b.addArg(n.After)
	}
	return predicate + ` ORDER BY ` + column + direction + ` LIMIT ` + b.addArg(n.Limit+1)
}

// ListTenantsByProfile returns up to Limit+1 of the tenants that have one of profiles, except the operator's.
func (r Reader) ListTenantsByProfile(profiles []string, nameRange NameRange) ([]Tenant, error) {
	var b queryBuilder
	placeholders := []string{`''`}
	for _, profile := range profiles {
		placeholders = append(placeholders, b.addArg(profile))
	}
	sql := selectTenants + ` AND name <> ` + b.addArg(tidings.OperatorTenant) + ` AND profile IN (` + strings.Join(placeholders, ", ") + `)` + nameRange.buildClauses(&b, "name")
	return collectRows(r, sql, b.args, scanTenant)
}

// ListDestinationsInRange returns up to Limit+1 of a tenant's destinations, by id.
func (r Reader) ListDestinationsInRange(tenant string, nameRange NameRange) ([]DestinationWithHealth, error) {
	var b queryBuilder
	sql := selectDestinations + ` AND t.name = ` + b.addArg(tenant) + nameRange.buildClauses(&b, "x.public_id")
	return collectRows(r, sql, b.args, r.store.scanDestination)
}
