package store

import (
	"context"
	"errors"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// PurgeTenant removes one batch of a deleted tenant's data, and reports whether there was a deleted tenant.
func (s *Store) PurgeTenant(ctx context.Context) (isFound bool, err error) {
	var key domain.TenantKey
	var name string
	isFound, err = s.NewReader(ctx).queryRow(`SELECT id, name FROM tenants WHERE is_deleted LIMIT 1`, nil, &key, &name)
	if !isFound || err != nil {
		return false, err
	}
	var isEmpty bool
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		isEmpty = false
		tx.forceIndexPlans()
		tx.LockTenants(name)
		for _, purgeBatch := range []func(domain.TenantKey) (bool, error){tx.purgeEvents, tx.purgeRecords, tx.purgeNextDestination} {
			if hasMore, err := purgeBatch(key); hasMore || err != nil {
				return err
			}
		}
		isEmpty = true
		return nil
	})
	if err != nil || !isEmpty {
		return true, err
	}
	return true, s.finishTenantPurge(ctx, key, name)
}

// finishTenantPurge removes the remaining copies of a tenant's deleted rows, and then its own row, whose presence makes
// the next PurgeTenant retry. Only ErrUnavailable is retried, because a permanent error would block the purge of other tenants.
func (s *Store) finishTenantPurge(ctx context.Context, key domain.TenantKey, name string) error {
	purgeErr := s.db.PurgeDeletedBytes(ctx)
	if errors.Is(purgeErr, sqldb.ErrUnavailable) {
		return purgeErr
	}
	return errors.Join(purgeErr, s.RunTransaction(ctx, func(tx *Tx) error {
		tx.forceIndexPlans()
		tx.LockTenants(name)
		tx.bufferWrite(`DELETE FROM tenants WHERE id = $1`, key)
		tx.purgeRollups(domain.RollupKey(key))
		return nil
	}))
}

func (tx *Tx) purgeEvents(tenant domain.TenantKey) (hasMore bool, err error) {
	// See forceIndexPrefix for the IN.
	events, err := collectRows(tx.Reader, selectPruneCandidates+`e.tenant_id IN ($1, $1) ORDER BY e.tenant_id, e.seq LIMIT $4`,
		sqldb.Args{tenant, 0, 0, pruneBatchSize}, scanPruneCandidate)
	if err != nil {
		return false, err
	}
	return len(events) > 0, tx.deleteEvents(truncateBatchByCost(events, pruneCandidate.getCost))
}

func (tx *Tx) purgeRecords(tenant domain.TenantKey) (hasMore bool, err error) {
	for _, sql := range []string{
		`SELECT seq FROM conditions WHERE tenant_id = $1 LIMIT $2`,
		`DELETE FROM idempotency_records WHERE tenant_id = $1
			AND key_hash IN (SELECT r.key_hash FROM idempotency_records r WHERE r.tenant_id = $1 LIMIT $2) RETURNING seq`,
		`SELECT seq FROM subject_references WHERE tenant_id = $1 LIMIT $2`, // of pruned events, and of multi-tenant batches
	} {
		seqs, err := collectRows(tx.Reader, sql, sqldb.Args{tenant, sweepBatchSize}, scanValue[domain.Seq])
		if err != nil {
			return false, err
		}
		if len(seqs) > 0 {
			tx.eraseRows(nil, seqs)
			return true, nil
		}
	}
	hasMore, err = tx.deleteBatch(deleteFilter{"invalid_messages", "seq", `tenant_name = (SELECT t.name FROM tenants t WHERE t.id = $1)`, tenant}, "")
	if hasMore || err != nil {
		return hasMore, err
	}
	hasMore, err = tx.deleteBatch(deleteFilter{"novelty", "tenant_id, value_hash, event_seq", `tenant_id = $1`, tenant}, "")
	if hasMore || err != nil {
		return hasMore, err
	}
	return tx.deleteBatch(deleteFilter{"suppressions", "public_id",
		`tenant_id = $1 AND NOT (is_erasure AND EXISTS (SELECT 1 FROM tenant_tombstones b WHERE b.tenant_id = $1))`, tenant}, "")
}

func (tx *Tx) purgeNextDestination(tenant domain.TenantKey) (isFound bool, err error) {
	var key domain.DestinationKey
	isFound, err = tx.queryRow(`SELECT id FROM destinations WHERE tenant_id = $1 LIMIT 1`, sqldb.Args{tenant}, &key)
	if !isFound || err != nil {
		return false, err
	}
	return true, tx.purgeDestination(key)
}

// purgeDestination deletes one batch of a destination's condition recipients and, if that was the last, the destination.
func (tx *Tx) purgeDestination(key domain.DestinationKey) error {
	hasMore, err := tx.deleteBatch(deleteFilter{"condition_recipients", "open_event_seq, destination_id", `destination_id = $1`, key}, "")
	if hasMore || err != nil {
		return err
	}
	tx.bufferWrite(`DELETE FROM destination_state WHERE destination_id = $1`, key)
	tx.bufferWrite(`DELETE FROM destinations WHERE id = $1`, key)
	tx.purgeRollups(domain.RollupKey(key))
	return nil
}
