package store

import (
	"github.com/tidings/tidings/internal/store/sqldb"
)

// ListOpenConditionIDs returns the open conditions in the scope of s that have its subject.
func (r Reader) ListOpenConditionIDs(s Suppression) ([]ConditionID, error) {
	var b queryBuilder
	b.forceIndexPrefix("s.subject_hash", s.Subject)
	b.filterByTenant("s.tenant_id", s.TenantKey)
	b.addPredicate(`c.seq = s.seq AND c.is_open AND ` + conditionJoins)
	sql := `SELECT c.tenant_id, c.kind, c.condition_key FROM subject_references s CROSS JOIN conditions c CROSS JOIN tenants t` +
		b.buildOrderedClauses(ascending, "s.tenant_id", "s.seq")
	return collectRows(r.withIndexPlan(), sql, b.args, func(row sqldb.Row) (id ConditionID, err error) {
		err = row.Scan(&id.Tenant, &id.Kind, &id.Key)
		return id, err
	})
}

// ReemitState stores a copy of withheld, with a new id, as the latest event of the open condition c of a locked tenant.
func (tx *Tx) ReemitState(c *Condition, withheld WithheldEvent, orderingHashes OrderingHashes) (err error) {
	if c.EventID, err = tx.addEventCopy(withheld, orderingHashes); err != nil {
		return err
	}
	tx.SaveConditions([]*Condition{c}, tx.store.GetTime())
	return nil
}
