package store

import (
	"context"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const sweepBatchSize = 200

// SweepSuppression applies a suppression to one batch of the rows that refer to its subject, and reports whether more remain.
// tenant is its scope, or "" for all tenants.
func (s *Store) SweepSuppression(ctx context.Context, tenant, id string) (hasMore bool, err error) {
	var suppression Suppression
	err = s.RunTransaction(ctx, func(tx *Tx) (err error) {
		tx.forceIndexPlans()
		tx.LockScope(tenant)
		suppression, err = tx.GetSuppression(id)
		if err != nil || suppression.State != tidings.Running {
			return err
		}
		hasMore, err = tx.sweepBatch(suppression)
		return err
	})
	if err != nil || hasMore || suppression.State != tidings.Running {
		return hasMore, err
	}
	if suppression.Erase {
		if err := s.PurgeDeletedBytes(ctx); err != nil {
			return false, err
		}
	}
	return false, s.RunTransaction(ctx, func(tx *Tx) error {
		// If it has become an erasure since, its sweep has restarted.
		tx.bufferWrite(`UPDATE suppressions SET state = 'done' WHERE public_id = $1 AND is_erasure = $2`, id, suppression.Erase)
		return nil
	})
}

type subjectReference struct {
	tenant domain.TenantKey
	seq    domain.Seq
	cost   int // negative unless seq is a stored event
}

func (tx *Tx) listSubjectReferences(s Suppression) ([]subjectReference, error) {
	var b queryBuilder
	b.forceIndexPrefix("m.subject_hash", s.Subject)
	if s.TenantKey == domain.AllTenants {
		b.addPredicate(`(m.tenant_id, m.seq) > (?, ?)`, s.cursorTenant, s.cursorSeq)
	} else {
		b.addPredicate(`m.tenant_id = ? AND m.seq > ?`, s.TenantKey, s.cursorSeq)
	}
	sql := `SELECT m.tenant_id, m.seq, COALESCE((SELECT ` + eventCost + ` FROM events e WHERE e.seq = m.seq), -1) FROM subject_references m` +
		b.buildOrderedClauses(ascending, "m.tenant_id", "m.seq") + ` LIMIT ` + b.addArg(sweepBatchSize)
	return collectRows(tx.Reader, sql, b.args, func(row sqldb.Row) (r subjectReference, err error) {
		err = row.Scan(&r.tenant, &r.seq, &r.cost)
		return r, err
	})
}

func (tx *Tx) sweepBatch(s Suppression) (hasMore bool, err error) {
	references, err := tx.listSubjectReferences(s)
	if err != nil {
		return false, err
	}
	batch := truncateBatchByCost(references, func(r subjectReference) int { return r.cost })
	var events, otherRows []domain.Seq
	for _, reference := range batch {
		s.cursorTenant, s.cursorSeq = reference.tenant, reference.seq
		if reference.cost >= 0 {
			events = append(events, reference.seq)
		} else {
			otherRows = append(otherRows, reference.seq)
		}
	}
	tx.bufferWrite(`UPDATE suppressions SET cursor_tenant_id = $2, cursor_seq = $3, event_count = event_count + $4 WHERE public_id = $1`,
		s.ID, s.cursorTenant, s.cursorSeq, len(events))
	if s.Erase {
		tx.eraseRows(events, otherRows)
	}
	return len(references) == sweepBatchSize || len(batch) < len(references), tx.suppressEvents(events)
}

// suppressEvents fails the pending deliveries of events. An event that then reaches no destination is hidden permanently.
func (tx *Tx) suppressEvents(events []domain.Seq) error {
	tx.markPendingAsFailed(events, tidings.Suppressed)
	tx.bufferRepeatedWrite(`UPDATE events AS e SET is_suppressed = TRUE WHERE e.seq = $1 AND `+hasSuppressedDelivery+`
		AND (SELECT count(*) FROM deliveries d WHERE d.event_seq = e.seq AND length(d.reason) = 0) = 0`, buildSingleArgRows(events))
	return tx.dequeueEvents(events)
}

var (
	deleteRecipientsByCondition = sqldb.BuildBulkDelete("condition_recipients",
		`open_event_seq = (SELECT c.open_event_seq FROM conditions c WHERE c.seq = $1)`, "")
	deleteConditions = sqldb.BuildBulkDelete("conditions", `seq = $1`, "")
	deleteNovelty    = sqldb.BuildBulkDelete("novelty", `event_seq = $1`, "")
)

// eraseRows replaces each of events with a tombstone, which keeps feed cursors valid.
// otherRows are conditions, idempotency records, invalid messages and pruned events.
func (tx *Tx) eraseRows(events, otherRows []domain.Seq) {
	tx.bufferRepeatedWrite(`UPDATE events SET public_id = $2, ordering_hash = 0, condition_id = '', traceparent = '', channels = '',
		alias = '', ordering_key = '', is_suppressed = TRUE WHERE seq = $1`, buildArgRows(events, func(seq domain.Seq) sqldb.Args { return sqldb.Args{seq, "erased:" + domain.NewID()} }))
	tx.erasePayloads(events)
	tx.bufferBulkWrite(deleteRecipientsByCondition, buildSingleArgRows(otherRows))
	tx.bufferBulkWrite(deleteConditions, buildSingleArgRows(otherRows))
	tx.bufferRepeatedWrite(`UPDATE idempotency_records SET response = '' WHERE destination_id = 0 AND seq = $1`, buildSingleArgRows(otherRows))
	tx.bufferBulkWrite(deleteNovelty, buildSingleArgRows(otherRows))
	tx.bufferBulkWrite(deleteInvalidMessagesBySeq, buildSingleArgRows(otherRows))
	tx.bufferBulkWrite(deleteSubjectReferences, buildSingleArgRows(slices.Concat(events, otherRows)))
}
