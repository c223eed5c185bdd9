package store

import (
	"cmp"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// candidateChunkSize is small, so that listCandidateKeys stops early if many destinations have many deliveries.
const candidateChunkSize = 8

// listCandidateKeys returns every pending or failed delivery of a tenant that may match scan, unless there are more than maxScanEntries.
// No index orders them by tenant and event, so an index scan would return empty pages while it passes another tenant's backlog.
func (r Reader) listCandidateKeys(scan DeliveryScan) (keys []domain.DeliveryKey, isComplete bool, err error) {
	if scan.Tenant == domain.AllTenants || (!scan.selectsOnlyFailed() && scan.State != tidings.Pending) {
		return nil, false, nil
	}
	destinations := []domain.DestinationKey{scan.Destination}
	if scan.Destination == 0 {
		if destinations, err = r.listDestinationKeys(scan.Tenant); err != nil {
			return nil, false, err
		}
	}
	query, b := scan.buildCandidateQuery()
	rowCount := 0
	for chunk := range slices.Chunk(destinations, candidateChunkSize) {
		argRows := buildArgRows(chunk, func(key domain.DestinationKey) sqldb.Args { return b.replaceLeadingArgs(sqldb.Args{key}) })
		err := r.queryBulk(query, argRows, func(row sqldb.Row) error {
			var key domain.DeliveryKey
			var reason tidings.Reason
			err := row.Scan(&key.Event, &key.Destination, &reason)
			rowCount++
			if scan.Reason == "" || scan.Reason == reason {
				keys = append(keys, key)
			}
			return err
		})
		if err != nil || rowCount > maxScanEntries {
			return nil, false, err
		}
	}
	return keys, true, nil
}

// buildCandidateQuery returns a query whose first argument is a destination.
func (scan DeliveryScan) buildCandidateQuery() (sqldb.Query, *queryBuilder) {
	var b queryBuilder
	b.forceIndexPrefix("w.destination_id", nil)
	sql := `SELECT w.event_seq, w.destination_id, '' FROM queue w`
	if scan.selectsOnlyFailed() {
		sql = `SELECT w.event_seq, w.destination_id, w.reason FROM deliveries w`
		b.addPredicate(scan.getFailurePredicate()+` AND w.event_seq >= ? AND w.event_seq <= ?`, scan.First, scan.Last)
	} else {
		b.addPredicate(`w.due_at >= 0`)
	}
	return sqldb.BuildBulkSelect(sql + b.buildOrderedClauses(ascending) + ` LIMIT ` + b.addArg(maxScanEntries+1)), &b
}

// scanEventDeliveries is ScanDeliveries for a scan with an EventID, which matches at most one event of each tenant.
func (r Reader) scanEventDeliveries(scan DeliveryScan) ([]Delivery, DeliveryScan, error) {
	var b queryBuilder
	b.filterByTenant(`e.tenant_id + 0`, scan.Tenant)
	b.addPredicate(`e.public_id = ? AND d.event_seq = e.seq`, scan.EventID)
	if scan.Destination != 0 {
		b.addPredicate(`d.destination_id + 0 = ?`, scan.Destination)
	}
	keys, err := collectRows(r, `SELECT d.event_seq, d.destination_id FROM events e CROSS JOIN deliveries d`+b.buildWhereClause(), b.args, scanDeliveryKey)
	if err != nil {
		return nil, scan, err
	}
	return r.loadCandidates(keys, scan)
}

func (scan DeliveryScan) isInRange(key domain.DeliveryKey) bool {
	if key.Event == scan.Last && scan.BeforeDestination != 0 && key.Destination >= scan.BeforeDestination {
		return false
	}
	return key.Event >= scan.First && key.Event <= scan.Last
}

// loadCandidates is ScanDeliveries for a scan whose matches are all among keys.
func (r Reader) loadCandidates(keys []domain.DeliveryKey, scan DeliveryScan) (deliveries []Delivery, remaining DeliveryScan, err error) {
	keys = slices.DeleteFunc(keys, func(key domain.DeliveryKey) bool { return !scan.isInRange(key) })
	slices.SortFunc(keys, func(a, b domain.DeliveryKey) int {
		return cmp.Or(cmp.Compare(b.Event, a.Event), cmp.Compare(b.Destination, a.Destination))
	})
	remaining.SeqRange = emptyRange
	if len(keys) > scan.Limit {
		keys = keys[:scan.Limit]
		remaining = scan.continueAfter(keys[scan.Limit-1])
	}
	var b queryBuilder
	b.addPredicate(`d.event_seq = ? AND d.destination_id = ? AND `+deliveryJoins, nil, nil)
	scan.addFilters(&b)
	argRows := buildArgRows(keys, func(key domain.DeliveryKey) sqldb.Args { return b.replaceLeadingArgs(buildDeliveryArgs(key)) })
	query := sqldb.BuildBulkSelect(deliveryColumns + ` FROM` + deliveryTables + b.buildWhereClause())
	err = r.queryBulk(query, argRows, appendEachRow(&deliveries, scanDelivery))
	return deliveries, remaining, err
}
