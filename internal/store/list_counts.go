package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// CountOpenConditions counts, up to limit, the conditions of scan.Kind that ListOpenConditions returns.
func (r Reader) CountOpenConditions(scan ConditionScan, limit int64) (tidings.Count, error) {
	b := scan.buildRanges()[0]
	count, err := r.countUpToLimit(`SELECT c.seq AS event_seq FROM conditions c CROSS JOIN tenants t`+b.buildWhereClause(), b, limit)
	return tidings.Count{Count: count.Count, Truncated: count.IsTruncated}, err
}

// CountListedDeadLetters counts what ScanDeliveries returns for scan with OnlyDeadLetters. It reads at most limit index entries.
func (r Reader) CountListedDeadLetters(scan DeliveryScan, limit int64) (count tidings.Count, err error) {
	var b queryBuilder
	tables := `deliveries w CROSS JOIN destinations x CROSS JOIN tenants t`
	if scan.Tenant == domain.AllTenants {
		b.addPredicate(`x.id = w.destination_id AND t.id = x.tenant_id`)
	} else {
		tables = `tenants t CROSS JOIN destinations x CROSS JOIN deliveries w`
		b.addPredicate(`t.id = ? AND x.tenant_id = t.id AND `+joinOnDestination, scan.Tenant)
	}
	if scan.Destination != 0 {
		b.addPredicate(`x.id = ?`, scan.Destination)
	}
	b.addPredicate(isDeadLetterDelivery+` AND NOT t.is_deleted AND w.event_seq >= ? AND w.event_seq <= ?`, scan.First, scan.Last)
	isMatch := b.addArg(scan.Reason) + ` IN ('', reason)`
	var rowCount int64
	_, err = r.withIndexPlan().queryRow(`SELECT count(*), count(CASE WHEN `+isMatch+` THEN 1 END)
		FROM (SELECT w.reason FROM `+tables+b.buildWhereClause()+` LIMIT `+b.addArg(limit+1)+`) AS counted`, b.args, &rowCount, &count.Count)
	return tidings.Count{Count: min(count.Count, limit), Truncated: rowCount > limit}, err
}

// selectUndeliveredCounts stops each count at 2,000, which bounds the cost of ranking many destinations.
var selectUndeliveredCounts = sqldb.BuildBulkSelect(`SELECT x.id,
	(SELECT count(*) FROM (SELECT 1 FROM queue w WHERE ` + joinOnDestination + ` AND w.due_at >= 0 LIMIT 2000) AS pending) +
	(SELECT count(*) FROM (SELECT 1 FROM deliveries w WHERE ` + joinOnDestination + ` AND w.is_dead_letter LIMIT 2000) AS dead)
	FROM destinations x WHERE x.id = $1`)

// CountUndelivered returns, for each of destinations, the sum of its pending deliveries and its dead letters.
func (r Reader) CountUndelivered(destinations []UnhealthyDestination) (map[domain.DestinationKey]int, error) {
	counts := map[domain.DestinationKey]int{}
	argRows := buildArgRows(destinations, func(d UnhealthyDestination) sqldb.Args { return sqldb.Args{d.Key} })
	return counts, r.withIndexPlan().queryBulk(selectUndeliveredCounts, argRows, func(row sqldb.Row) error {
		var key domain.DestinationKey
		var count int
		err := row.Scan(&key, &count)
		counts[key] = count
		return err
	})
}
