package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
)

// A Scope is one destination or, if Destination is 0, one tenant or all tenants.
type Scope struct {
	Tenant      domain.TenantKey
	Destination domain.DestinationKey
}

// GetRollupKey returns the key of the scope's rollups.
func (s Scope) GetRollupKey() domain.RollupKey {
	if s.Destination != 0 {
		return domain.RollupKey(s.Destination)
	}
	return domain.RollupKey(s.Tenant)
}

// A CappedCount is a count of deliveries that stops at a limit, which bounds its cost.
type CappedCount struct {
	Count       int64
	IsTruncated bool      // there are more than Count, and Oldest covers only those counted
	Oldest      time.Time // zero if Count is 0
}

// joinOnDestination is forceIndexPrefix for a join. With =, PostgreSQL reads one destination's whole backlog to count another's.
const joinOnDestination = `w.destination_id BETWEEN x.id AND x.id`

// CountPending counts the pending deliveries of scope.
func (r Reader) CountPending(scope Scope, limit int64) (CappedCount, error) {
	if scope == (Scope{}) {
		return r.countUpToLimit(`SELECT event_seq FROM queue ORDER BY event_seq`, &queryBuilder{}, limit)
	}
	return r.countInScope(scope, `queue w`, `w.due_at >= 0`, limit)
}

// CountDeadLetters counts the dead letters of scope.
func (r Reader) CountDeadLetters(scope Scope, limit int64) (CappedCount, error) {
	if scope == (Scope{}) {
		return r.countUpToLimit(withDeadLetterDestinations+`SELECT w.event_seq
			FROM affected CROSS JOIN destinations x CROSS JOIN tenants t CROSS JOIN deliveries w
			WHERE x.id = affected.destination_id AND NOT x.is_deleted AND t.id = x.tenant_id AND NOT t.is_deleted
			AND `+joinOnDestination+` AND w.is_dead_letter`, &queryBuilder{}, limit)
	}
	return r.countInScope(scope, `deliveries w`, `w.is_dead_letter AND x.is_deleted = FALSE`, limit)
}

// countInScope uses the partial index that predicate selects, whose first column is the destination.
func (r Reader) countInScope(scope Scope, table, predicate string, limit int64) (CappedCount, error) {
	var b queryBuilder
	b.filterByTenant("t.id", scope.Tenant)
	b.addPredicate(`NOT t.is_deleted AND x.tenant_id = t.id AND ` + joinOnDestination + ` AND ` + predicate)
	if scope.Destination != 0 {
		b.addPredicate(`x.id = ?`, scope.Destination)
	}
	return r.countUpToLimit(`SELECT w.event_seq FROM tenants t CROSS JOIN destinations x CROSS JOIN `+table+b.buildWhereClause(), &b, limit)
}

func (r Reader) countUpToLimit(selectSeqs string, b *queryBuilder, limit int64) (CappedCount, error) {
	var rowCount int64
	var minSeq domain.Seq
	sql := `SELECT count(*), COALESCE(min(event_seq), 0) FROM (` + selectSeqs + ` LIMIT ` + b.addArg(limit+1) + `) AS counted`
	if _, err := r.withIndexPlan().queryRow(sql, b.args, &rowCount, &minSeq); err != nil || rowCount == 0 {
		return CappedCount{}, err
	}
	return CappedCount{Count: min(rowCount, limit), IsTruncated: rowCount > limit, Oldest: minSeq.GetTime()}, nil
}
