package routing

import (
	"strconv"
	"testing"

	"github.com/tidings/tidings/internal/domain"
)

func TestPutTable_FiltersExceedLimit_EvictsLargeTablesOnly(t *testing.T) {
	const tableSize = 1 << 20
	c := NewCache(nil)
	c.putTable("small", &Table{Matcher: domain.SubscriptionMatcher{FilterBytes: 100}})
	for i := range 3 * maxCachedFilterBytes / tableSize {
		tenant := strconv.Itoa(i)
		c.putTable(tenant, &Table{Matcher: domain.SubscriptionMatcher{FilterBytes: tableSize}})
		if largeCount := len(c.current) - 1; largeCount*tableSize > maxCachedFilterBytes {
			t.Fatalf("%d tables of %d bytes are cached, expected at most %d bytes", largeCount, tableSize, maxCachedFilterBytes)
		}
		if c.GetLatestTable(tenant) == nil || c.GetLatestTable("small") == nil {
			t.Fatalf("adding table %d evicted itself or the small table", i)
		}
	}
}
