package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
)

// The predicates of the partial indexes on deliveries.
const (
	isFailedDelivery     = `w.reason <> ''`
	isDeadLetterDelivery = `w.is_dead_letter`
)

// A DeliveryScan selects deliveries, by event and then by destination, both descending.
type DeliveryScan struct {
	SeqRange
	// BeforeDestination, if not 0, restricts the deliveries of the event Last to destinations with a smaller key.
	BeforeDestination domain.DestinationKey
	Tenant            domain.TenantKey
	Destination       domain.DestinationKey
	EventID           string
	State             tidings.DeliveryState
	Reason            tidings.Reason
	OnlyDeadLetters   bool
	IncludeSuppressed bool
	Limit             int
}

// ScanDeliveries returns the first deliveries of scan, and the scan for the remaining ones.
func (r Reader) ScanDeliveries(scan DeliveryScan) (deliveries []Delivery, remaining DeliveryScan, err error) {
	r = r.withIndexPlan()
	if scan.EventID != "" {
		return r.scanEventDeliveries(scan)
	}
	path, covered, err := r.chooseMostSelectiveIndex(scan.listPaths(), scan.SeqRange, scan.Limit)
	if err == nil && path.table == "events" && (scan.State != "" || scan.selectsOnlyFailed()) {
		covered, err = r.limitRangeByDeliveryCount(path, covered, scan.Limit)
	}
	if err != nil {
		return nil, remaining, err
	}
	if deliveries, err = r.scanDeliveryIndex(scan, path, covered); err != nil {
		return nil, remaining, err
	}
	if len(deliveries) > scan.Limit {
		return deliveries[:scan.Limit], scan.continueAfter(deliveries[scan.Limit-1].Key), nil
	}
	if covered != scan.SeqRange {
		keys, isComplete, err := r.listCandidateKeys(scan)
		if err != nil {
			return nil, remaining, err
		}
		if isComplete {
			return r.loadCandidates(keys, scan)
		}
	}
	scan.SeqRange, scan.BeforeDestination = scan.SkipThrough(covered.getEnd()), 0
	return deliveries, scan, nil
}

// scanDeliveryIndex returns up to scan.Limit+1 deliveries.
func (r Reader) scanDeliveryIndex(scan DeliveryScan, path indexPath, covered SeqRange) ([]Delivery, error) {
	b, orderColumns := path.newQueryBuilder(covered), []string{"w.seq", "d.destination_id"}
	b.addPredicate(`d.event_seq = ` + path.getSeqColumn() + ` AND ` + deliveryJoins)
	if path.table != "events" {
		b.addPredicate(`d.destination_id = w.destination_id`)
		orderColumns = []string{"w.event_seq", "w.destination_id"}
	}
	if path.prefixColumn == "w.destination_id" {
		orderColumns = orderColumns[:1]
	}
	scan.addFilters(b)
	sql := deliveryColumns + ` FROM ` + path.table + ` w CROSS JOIN` + deliveryTables +
		b.buildOrderedClauses(descending, orderColumns...) + ` LIMIT ` + b.addArg(scan.Limit+1)
	return collectRows(r, sql, b.args, scanDelivery)
}

// limitRangeByDeliveryCount truncates a range of an events index, so that its deliveries fit in the scan window.
func (r Reader) limitRangeByDeliveryCount(path indexPath, seqRange SeqRange, limit int) (SeqRange, error) {
	b, windowEnd := path.newQueryBuilder(seqRange), seqRange.getEnd()
	b.addPredicate(`d.event_seq = w.seq`)
	sql := `SELECT w.seq FROM events w CROSS JOIN deliveries d` + b.buildOrderedClauses(seqRange.getDirection(), path.getSeqColumn()) +
		` LIMIT 1 OFFSET ` + b.addArg(getScanWindow(limit))
	_, err := r.queryRow(sql, b.args, &windowEnd)
	return seqRange.truncateAt(windowEnd), err
}

func (scan DeliveryScan) continueAfter(key domain.DeliveryKey) DeliveryScan {
	scan.Last, scan.BeforeDestination = key.Event, key.Destination
	return scan
}

func (scan DeliveryScan) selectsOnlyFailed() bool {
	return scan.State == tidings.Failed || scan.Reason != "" || scan.OnlyDeadLetters
}

// getFailurePredicate returns the predicate of the smallest partial index that has every match of a scan of failed deliveries.
func (scan DeliveryScan) getFailurePredicate() string {
	if scan.OnlyDeadLetters {
		return isDeadLetterDelivery
	}
	return isFailedDelivery
}

// addFilters wraps indexed columns in expressions, so that the planner cannot use another index than the chosen one.
func (scan DeliveryScan) addFilters(b *queryBuilder) {
	if scan.BeforeDestination != 0 {
		b.addPredicate(`(d.event_seq < ? OR d.destination_id < ?)`, scan.Last, scan.BeforeDestination)
	}
	b.filterByTenant(`e.tenant_id + 0`, scan.Tenant)
	if scan.Destination != 0 {
		b.addPredicate(`d.destination_id + 0 = ?`, scan.Destination)
	}
	if scan.Reason != "" {
		b.addPredicate(`d.reason || '' = ?`, scan.Reason)
	}
	if scan.OnlyDeadLetters {
		b.addPredicate(`COALESCE(d.is_dead_letter, FALSE)`)
	}
	if !scan.IncludeSuppressed {
		b.addPredicate(`NOT ` + isEventSuppressed)
	}
	switch scan.State {
	case tidings.Pending:
		b.addPredicate(`COALESCE(q.due_at, -1) >= 0`)
	case tidings.Succeeded:
		// A predicate on d alone rejects a row before the joins.
		b.addPredicate(`length(d.reason) = 0 AND ` + queueRowCount + ` = 0`)
	case tidings.Failed:
		b.addPredicate(`length(d.reason) > 0`)
	}
}

func (scan DeliveryScan) listPaths() []indexPath {
	var paths []indexPath
	if scan.OnlyDeadLetters {
		paths = append(paths, indexPath{table: "deliveries", partialPredicate: isDeadLetterDelivery})
	}
	switch {
	case scan.Reason != "":
		paths = append(paths, indexPath{"deliveries", isFailedDelivery, "w.reason", scan.Reason})
	case scan.State == tidings.Failed:
		paths = append(paths, indexPath{table: "deliveries", partialPredicate: isFailedDelivery})
	case scan.State == tidings.Pending:
		paths = append(paths, indexPath{table: "queue"})
	}
	switch {
	case scan.Destination != 0 && scan.selectsOnlyFailed():
		paths = append(paths, indexPath{"deliveries", scan.getFailurePredicate(), "w.destination_id", scan.Destination})
	case scan.Destination != 0:
		paths = append(paths, indexPath{table: "deliveries", prefixColumn: "w.destination_id", prefixValue: scan.Destination})
	case scan.Tenant != domain.AllTenants:
		paths = append(paths, newTenantPath(scan.Tenant))
	case len(paths) == 0:
		paths = append(paths, indexPath{table: "deliveries"})
	}
	return paths
}
