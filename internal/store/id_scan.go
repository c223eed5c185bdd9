package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// startIDScan returns a builder for one step of a scan of a tenant's events w, and the range that remains after that step.
func (r Reader) startIDScan(tenant domain.TenantKey, seqRange SeqRange) (_ *queryBuilder, remaining SeqRange, err error) {
	path, covered, err := r.chooseMostSelectiveIndex([]indexPath{newTenantPath(tenant)}, seqRange, SearchStepSize)
	return path.newQueryBuilder(covered), seqRange.SkipThrough(covered.getEnd()), err
}

// ScanConditionEvents runs one step of a scan for the events of a condition, which have no index. It returns up to limit of them.
func (r Reader) ScanConditionEvents(tenant domain.TenantKey, seqRange SeqRange, conditionID string, limit int) (seqs []domain.Seq, remaining SeqRange, err error) {
	r = r.withIndexPlan()
	b, remaining, err := r.startIDScan(tenant, seqRange)
	if err != nil {
		return nil, remaining, err
	}
	b.addPredicate(`w.condition_id = ?`, conditionID)
	sql := `SELECT w.seq FROM events w` + b.buildOrderedClauses(seqRange.getDirection(), "w.seq") + ` LIMIT ` + b.addArg(limit)
	seqs, err = collectRows(r, sql, b.args, scanValue[domain.Seq])
	return seqs, remaining, err
}

// An AttemptKey identifies an attempt, and has the inputs from which its profile derives a per-attempt id.
type AttemptKey struct {
	domain.DeliveryKey
	StartedAt time.Time
	Profile   string
}

// ScanAttempts runs one step of a scan of a tenant's attempts, by event, and calls visit for each.
func (r Reader) ScanAttempts(tenant domain.TenantKey, seqRange SeqRange, visit func(AttemptKey)) (remaining SeqRange, err error) {
	r = r.withIndexPlan()
	b, remaining, err := r.startIDScan(tenant, seqRange)
	if err != nil {
		return remaining, err
	}
	b.addPredicate(`a.event_seq = w.seq`)
	sql := `SELECT a.event_seq, a.destination_id, a.started_at, a.profile FROM events w CROSS JOIN attempts a` + b.buildOrderedClauses(seqRange.getDirection(), "w.seq")
	return remaining, r.queryRows(sql, b.args, func(row sqldb.Row) error {
		var key AttemptKey
		if err := row.Scan(&key.Event, &key.Destination, &key.StartedAt, &key.Profile); err != nil {
			return err
		}
		visit(key)
		return nil
	})
}
