package routing

import (
	"context"
	"maps"
	"slices"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// LoadTables returns the current table of each of tenants, which must be locked. The name "" has an empty table.
func (c *Cache) LoadTables(tx *store.Tx, tenants []string) (map[string]*Table, error) {
	versions, err := tx.LoadTenantVersions(tenants)
	if err != nil {
		return nil, err
	}
	tables, err := c.loadVersions(versions, tx.LoadTenantDestinations)
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		if tenant == "" {
			tables[tenant] = &Table{}
		} else if tables[tenant] == nil {
			tables[tenant] = &Table{Key: domain.NewKey[domain.TenantKey](), Profile: c.store.GetDefaultProfile(), missingTenant: tenant}
			tables[tenant].ProfileNames = tables[tenant].listProfileNames()
		}
	}
	return tables, nil
}

// LoadCommittedTables is LoadTables for a transaction that has not written yet.
// On a single-node database it skips the version check, unless a destination has changed since the last one.
func (c *Cache) LoadCommittedTables(tx *store.Tx, tenants []string) (map[string]*Table, error) {
	if c.store.IsMultiNode() {
		return c.LoadTables(tx, tenants)
	}
	// tx is the only writer, so the routing epoch cannot change before markAsValidated.
	tables, otherTenants := c.getValidatedTables(tenants)
	loaded, err := c.LoadTables(tx, otherTenants)
	if err != nil {
		return nil, err
	}
	c.markAsValidated(loaded)
	maps.Copy(tables, loaded)
	return tables, nil
}

// GetCachedTables returns a table for each of tenants that exists, without a version check. It reads those that are not cached.
func (c *Cache) GetCachedTables(ctx context.Context, tenants []string) (map[string]*Table, error) {
	tables := make(map[string]*Table, len(tenants))
	var uncachedTenants []string
	for _, tenant := range tenants {
		if tenant == "" {
			tables[tenant] = &Table{}
		} else if table := c.GetLatestTable(tenant); table != nil {
			tables[tenant] = table
		} else {
			uncachedTenants = append(uncachedTenants, tenant)
		}
	}
	if len(uncachedTenants) == 0 {
		return tables, nil
	}
	versions, rows, err := c.store.LoadRoutingRows(ctx, uncachedTenants)
	if err != nil {
		return nil, err
	}
	loaded, err := c.loadVersions(versions, func(keys []domain.TenantKey) ([]store.DestinationWithHealth, error) {
		// Another goroutine may have cached some of the tables meanwhile.
		return slices.DeleteFunc(rows, func(row store.DestinationWithHealth) bool { return !slices.Contains(keys, row.Destination.TenantKey) }), nil
	})
	maps.Copy(tables, loaded)
	return tables, err
}

// loadVersions returns tables that are at least as new as versions.
func (c *Cache) loadVersions(
	versions map[string]store.TenantVersion, loadDestinations func([]domain.TenantKey) ([]store.DestinationWithHealth, error),
) (map[string]*Table, error) {
	tables := make(map[string]*Table, len(versions))
	var staleTenants []string
	var staleKeys []domain.TenantKey
	for tenant, version := range versions {
		table := c.getTable(tenant, version)
		if table == nil {
			table = &Table{TenantVersion: version}
			staleTenants, staleKeys = append(staleTenants, tenant), append(staleKeys, version.Key)
		}
		tables[tenant] = table
	}
	rows, err := loadDestinations(staleKeys)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		table := tables[row.Destination.Tenant]
		table.Destinations = append(table.Destinations, row.Destination)
	}
	for _, tenant := range staleTenants {
		table := tables[tenant]
		table.Matcher = domain.NewSubscriptionMatcher(table.Destinations)
		table.ProfileNames = table.listProfileNames()
		c.putTable(tenant, table)
	}
	return tables, nil
}

// LoadDestinations returns the current revision and health of each of keys. It omits destinations of deleted tenants.
func (c *Cache) LoadDestinations(reader store.Reader, keys []domain.DestinationKey) (map[domain.DestinationKey]store.DestinationWithHealth, error) {
	destinations := make(map[domain.DestinationKey]store.DestinationWithHealth, len(keys))
	for len(keys) > 0 {
		var err error
		if keys, err = c.loadDestinationsOnce(reader, keys, destinations); err != nil {
			return nil, err
		}
	}
	return destinations, nil
}

// loadDestinationsOnce adds to destinations, and returns the keys that changed between its two reads.
// Those must be read again: their health may be that of a previous URL.
func (c *Cache) loadDestinationsOnce(
	reader store.Reader, keys []domain.DestinationKey, destinations map[domain.DestinationKey]store.DestinationWithHealth,
) (changedKeys []domain.DestinationKey, err error) {
	states, err := reader.LoadDestinationStates(keys)
	if err != nil {
		return nil, err
	}
	versions := map[string]store.TenantVersion{}
	statesByKey := make(map[domain.DestinationKey]*store.DestinationState, len(states))
	for i, state := range states {
		versions[state.Tenant], statesByKey[state.Key] = state.TenantVersion, &states[i]
	}
	tables, err := c.loadVersions(versions, reader.LoadTenantDestinations)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		for _, d := range table.Destinations {
			state, isRequested := statesByKey[d.Key]
			switch {
			case !isRequested:
				continue
			case state.Revision < d.Revision:
				changedKeys = append(changedKeys, d.Key)
			default:
				destinations[d.Key] = store.DestinationWithHealth{Destination: d, Health: state.Health}
			}
			delete(statesByKey, d.Key)
		}
	}
	// A destination that is in no table has been deleted.
	for key, state := range statesByKey {
		deleted := &domain.Destination{Key: key, Revision: state.Revision, Tenant: state.Tenant, TenantKey: state.TenantVersion.Key, IsDeleted: true}
		destinations[key] = store.DestinationWithHealth{Destination: deleted, Health: state.Health}
	}
	return changedKeys, nil
}
