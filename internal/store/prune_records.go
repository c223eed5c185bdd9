package store

import (
	"context"
	"fmt"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A deleteFilter selects the rows of a table that match a predicate with one argument.
type deleteFilter struct {
	table, keyColumns, predicate string
	argument                     any
}

// PruneRecords deletes one batch each of expired idempotency records, closed conditions, replays, sessions, rollups,
// invalid messages and deleted destinations, and reports whether more remain.
// It does not block publishing: it skips the rows that another transaction has locked.
func (s *Store) PruneRecords(ctx context.Context, retention Retention) (hasMore bool, err error) {
	now := s.GetTime()
	filters := []deleteFilter{
		{"conditions", "seq", `NOT is_open AND saved_at < $1`, retention.Finished},
		{"replays", "public_id", `state <> 'running' AND pending_count = 0 AND created_at < $1`, retention.Finished},
		{"keys", "public_id", `purpose IN ('link', 'session') AND expires_at < $1`, now},
		newRollupFilter(FineWidth, now.Add(-FineHistory)),
		newRollupFilter(CoarseWidth, now.Add(-CoarseHistory)),
	}
	err = s.RunTransaction(ctx, func(tx *Tx) (err error) {
		// First, because it is the only step that can wait for a lock.
		if hasMore, err = tx.pruneIdempotencyRecords(now); err != nil {
			return err
		}
		for _, filter := range filters {
			isBatchFull, err := tx.deleteBatch(filter, s.getSkipLockedClause())
			if err != nil {
				return err
			}
			hasMore = hasMore || isBatchFull
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		// 0 would mean no limit.
		result, err := tx.DeleteInvalidMessages(InvalidMessageFilter{BeforeSeq: max(1, domain.GetFirstSeqAt(retention.Failed))})
		hasMore = hasMore || result.HasMore
		return err
	})
	if err != nil {
		return false, err
	}
	hasDestination, err := s.pruneDeletedDestination(ctx, retention.Finished)
	return hasMore || hasDestination, err
}

func newRollupFilter(width time.Duration, before time.Time) deleteFilter {
	return deleteFilter{"rollups", "bucket_width, bucket_start, scope_id", fmt.Sprintf(`bucket_width = %d AND bucket_start < $1`, width.Microseconds()), before}
}

func (tx *Tx) pruneIdempotencyRecords(now time.Time) (hasMore bool, err error) {
	seqs, err := collectRows(tx.Reader, `DELETE FROM idempotency_records WHERE (tenant_id, key_hash) IN
		(SELECT r.tenant_id, r.key_hash FROM idempotency_records r WHERE r.destination_id = 0 AND r.seq < $1 ORDER BY r.seq LIMIT $2`+
		tx.store.getSkipLockedClause()+`) RETURNING seq`,
		sqldb.Args{domain.GetFirstSeqAt(now.Add(-IdempotencyTTL)), pruneBatchSize}, scanValue[domain.Seq])
	tx.bufferBulkWrite(deleteSubjectReferences, buildSingleArgRows(seqs))
	return len(seqs) == pruneBatchSize, err
}

// pruneDeletedDestination removes one batch of a destination that has no deliveries and was deleted before deletedBefore.
func (s *Store) pruneDeletedDestination(ctx context.Context, deletedBefore time.Time) (isFound bool, err error) {
	// A deleted destination gets no new delivery, so this stays true without a lock.
	var key domain.DestinationKey
	var tenant string
	isFound, err = s.NewReader(ctx).withIndexPlan().queryRow(`SELECT x.id, t.name FROM destinations x CROSS JOIN tenants t
		WHERE x.is_deleted AND x.updated_at < $1 AND t.id = x.tenant_id
		AND x.id <> COALESCE((SELECT min(d.destination_id) FROM deliveries d WHERE d.destination_id >= x.id), 0) LIMIT 1`,
		sqldb.Args{deletedBefore}, &key, &tenant)
	if !isFound || err != nil {
		return false, err
	}
	return true, s.RunTransaction(ctx, func(tx *Tx) error {
		tx.forceIndexPlans()
		tx.LockTenants(tenant)
		return tx.purgeDestination(key)
	})
}

// deleteBatch deletes up to pruneBatchSize rows, and reports whether more may remain. lockClause ends its subquery.
func (tx *Tx) deleteBatch(f deleteFilter, lockClause string) (hasMore bool, err error) {
	deleted, err := collectRows(tx.Reader, `DELETE FROM `+f.table+` WHERE (`+f.keyColumns+`) IN (SELECT `+f.keyColumns+` FROM `+f.table+
		` WHERE `+f.predicate+` LIMIT $2`+lockClause+`) RETURNING 1`, sqldb.Args{f.argument, pruneBatchSize}, scanValue[int])
	return len(deleted) == pruneBatchSize, err
}
