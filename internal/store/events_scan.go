package store

import (
	"slices"

	"github.com/tidings/tidings/internal/domain"
)

// maxPageBytes bounds the payload bytes of one page.
const maxPageBytes = 4 << 20

// An EventScan selects events, including suppressed and erased ones.
type EventScan struct {
	SeqRange
	Tenant domain.TenantKey
	Type   string
	Class  *domain.EventClass
	// OnlyFailed allows the scan to skip events that have no failed delivery.
	OnlyFailed bool
	// OnlyPending allows the scan to skip events that have no pending delivery.
	OnlyPending bool
	OmitData    bool
	Limit       int
}

// ScanEvents returns the first events of scan, and the range that remains to be scanned.
func (r Reader) ScanEvents(scan EventScan) (events []Event, remaining SeqRange, err error) {
	r = r.withIndexPlan()
	path, covered, err := r.chooseMostSelectiveIndex(scan.listPaths(), scan.SeqRange, scan.Limit)
	if err != nil {
		return nil, remaining, err
	}
	b := path.newQueryBuilder(covered)
	b.addPredicate(`e.seq = ` + path.getSeqColumn() + ` AND t.id = e.tenant_id AND NOT t.is_deleted`)
	scan.addFilters(b)
	maxInlineSize := maxInlinePayloadSize
	if scan.OmitData {
		maxInlineSize = 0
	}
	sql := `SELECT ` + eventColumns + `, CASE WHEN length(e.data) <= ` + b.addArg(maxInlineSize) + ` THEN e.data END` + eventTenantColumns +
		` FROM ` + path.table + ` w CROSS JOIN events e CROSS JOIN tenants t` +
		b.buildOrderedClauses(scan.getDirection(), path.getSeqColumn()) + ` LIMIT ` + b.addArg(scan.Limit)
	events, isTruncated, err := collectPageRows(r, sql, b.args, r.store.scanTenantEvent, func(e Event) int { return len(e.Data) })
	if err != nil {
		return nil, remaining, err
	}
	isPageFull := isTruncated || len(events) == scan.Limit
	events = slices.CompactFunc(events, func(a, b Event) bool { return a.Seq == b.Seq })
	if !scan.OmitData {
		if count := countFittingEvents(events); count < len(events) {
			isPageFull, events = true, events[:count]
		}
		err = r.loadLargePayloads(events)
	}
	switch {
	case isPageFull:
		return events, scan.SkipThrough(events[len(events)-1].Seq), err
	case covered.getEnd() == scan.getEnd():
		return events, emptyRange, err
	default:
		return events, scan.SkipThrough(covered.getEnd()), err
	}
}

// addFilters wraps each column in an expression, so that the planner cannot use another index than the chosen one.
func (scan EventScan) addFilters(b *queryBuilder) {
	b.filterByTenant(`e.tenant_id + 0`, scan.Tenant)
	if scan.Type != "" {
		b.addPredicate(`e.type || '' = ?`, scan.Type)
	}
	if scan.Class != nil {
		b.addPredicate(`e.class + 0 = ?`, *scan.Class)
	}
}

func (scan EventScan) listPaths() []indexPath {
	var paths []indexPath
	if scan.OnlyFailed {
		paths = append(paths, indexPath{table: "deliveries", partialPredicate: isFailedDelivery})
	}
	if scan.OnlyPending {
		paths = append(paths, indexPath{table: "queue"})
	}
	if scan.Type != "" {
		paths = append(paths, indexPath{table: "events", prefixColumn: "w.type", prefixValue: scan.Type})
	}
	if scan.Class != nil && *scan.Class != domain.ClassLive {
		paths = append(paths, indexPath{"events", `w.class <> 0`, "w.class", *scan.Class})
	}
	if scan.Tenant != domain.AllTenants || len(paths) == 0 {
		paths = append(paths, newTenantPath(scan.Tenant))
	}
	return paths
}

// countFittingEvents returns how many of the first events fit in maxPageBytes. The first one always does.
func countFittingEvents(events []Event) int {
	totalSize := 0
	for i, e := range events {
		totalSize += e.Size
		if totalSize > maxPageBytes && i > 0 {
			return i
		}
	}
	return len(events)
}
