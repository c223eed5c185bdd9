package routing

import (
	"cmp"
	"maps"
	"slices"
)

// maxCachedFilterBytes bounds the JSON text of all cached filters. Their compiled form is up to about 5 times as large.
const maxCachedFilterBytes = 16 << 20

// evictLargestTables keeps the cached filters within maxCachedFilterBytes, after the table of addedTenant was cached.
// It scans the cache only after an eighth of that has been added. The caller must hold c.mu.
func (c *Cache) evictLargestTables(addedTenant string) {
	const scanIntervalBytes = maxCachedFilterBytes / 8
	if c.addedFilterBytes += c.current[addedTenant].Matcher.FilterBytes; c.addedFilterBytes < scanIntervalBytes {
		return
	}
	c.addedFilterBytes = 0
	generations := []map[string]*Table{c.previous, c.validated, c.current}
	sizeByTenant, totalSize := map[string]int{}, 0
	for _, tables := range generations {
		for tenant, table := range tables {
			if growth := table.Matcher.FilterBytes - sizeByTenant[tenant]; growth > 0 {
				sizeByTenant[tenant], totalSize = table.Matcher.FilterBytes, totalSize+growth
			}
		}
	}
	for _, tenant := range slices.SortedFunc(maps.Keys(sizeByTenant), func(a, b string) int { return cmp.Compare(sizeByTenant[b], sizeByTenant[a]) }) {
		if totalSize > maxCachedFilterBytes-scanIntervalBytes && tenant != addedTenant {
			totalSize -= sizeByTenant[tenant]
			for _, tables := range generations {
				delete(tables, tenant)
			}
		}
	}
}
