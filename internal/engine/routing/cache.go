// Package routing caches each tenant's destinations, decrypted and prepared for matching.
package routing

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/runloop"
	"github.com/tidings/tidings/internal/store"
)

const evictionInterval = 30 * time.Second

// A Table is one version of a tenant's destinations. They are shared between goroutines, and must not be modified.
type Table struct {
	store.TenantVersion
	Destinations []*domain.Destination
	Matcher      domain.SubscriptionMatcher
	// ProfileNames are the distinct profiles of the tenant and of its destinations.
	ProfileNames []string
	// missingTenant is the name of a tenant that does not exist yet. Such a table is never cached.
	missingTenant string
}

func (t *Table) listProfileNames() []string {
	names := []string{t.Profile}
	for _, d := range t.Destinations {
		if !slices.Contains(names, d.Profile) {
			names = append(names, d.Profile)
		}
	}
	return names
}

// IsTenantMissing reports whether the tenant does not exist yet.
func (t *Table) IsTenantMissing() bool { return t.missingTenant != "" }

// EnsureTenant creates the tenant, with the table's Key, if it does not exist yet.
func (t *Table) EnsureTenant(tx *store.Tx) {
	if t.IsTenantMissing() {
		tx.InsertDefaultTenant(t.missingTenant, t.Key)
		t.missingTenant = ""
	}
}

// A Cache holds the tables that were used in the current or the previous eviction interval. It is safe for concurrent use.
type Cache struct {
	store *store.Store

	mu                sync.Mutex
	current, previous map[string]*Table
	// validated holds tables whose version was checked in validatedEpoch. It is used only on a single-node database.
	validated        map[string]*Table
	validatedEpoch   int64
	addedFilterBytes int // since evictLargestTables last scanned the cache
}

// NewCache returns an empty cache.
func NewCache(s *store.Store) *Cache {
	return &Cache{store: s, current: map[string]*Table{}, validated: map[string]*Table{}}
}

// Run evicts unused tables until ctx is cancelled.
func (c *Cache) Run(ctx context.Context) {
	runloop.RunPeriodically(ctx, evictionInterval, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.previous, c.current, c.validated = c.current, map[string]*Table{}, map[string]*Table{}
	})
}

// getTable returns nil unless the cached table has version.
func (c *Cache) getTable(tenant string, version store.TenantVersion) *Table {
	if table := c.GetLatestTable(tenant); table != nil && table.TenantVersion == version {
		return table
	}
	return nil
}

// GetLatestTable returns the cached table of tenant, which may be outdated, or nil.
func (c *Cache) GetLatestTable(tenant string) *Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	table := c.current[tenant]
	if table == nil && c.previous[tenant] != nil {
		table = c.previous[tenant]
		c.current[tenant] = table
	}
	return table
}

func (c *Cache) putTable(tenant string, table *Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current[tenant] = table
	c.evictLargestTables(tenant)
}

// getValidatedTables returns the tables that need no version check, and the other tenants.
func (c *Cache) getValidatedTables(tenants []string) (tables map[string]*Table, otherTenants []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if epoch := c.store.GetRoutingEpoch(); epoch != c.validatedEpoch {
		c.validated, c.validatedEpoch = map[string]*Table{}, epoch
	}
	tables = make(map[string]*Table, len(tenants))
	for _, tenant := range tenants {
		if table := c.validated[tenant]; table != nil {
			tables[tenant] = table
		} else {
			otherTenants = append(otherTenants, tenant)
		}
	}
	return tables, otherTenants
}

func (c *Cache) markAsValidated(tables map[string]*Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for tenant, table := range tables {
		if !table.IsTenantMissing() {
			c.validated[tenant] = table
		}
	}
}
