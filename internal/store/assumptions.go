package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// An optimistic transaction reads nothing, and so takes one round trip. After it has locked its tenants it asserts
// what it would have read; a false assertion aborts it with a permanent error. Only PostgreSQL runs these statements.

func buildAssertion(assumption, violationPredicate string) sqldb.Query {
	return sqldb.BuildBulkSelect(`SELECT reject_stale_assumption('` + assumption + `') WHERE ` + violationPredicate)
}

var (
	assertTenantQuery = buildAssertion("unchanged settings and no later event",
		`(SELECT count(*) FROM tenants t WHERE t.id = $1 AND t.version = $2 AND NOT t.is_deleted AND t.pruned_through_seq < $3) = 0
		OR (SELECT e.seq FROM events e WHERE e.tenant_id = $1 AND e.seq >= $3 LIMIT 1) IS NOT NULL`)
	assertNewEventQuery = buildAssertion("a new event id",
		`(SELECT count(*) FROM events e WHERE e.public_id = $1 AND e.tenant_id + 0 = $2) > 0`)
	assertNotSuppressedQuery = buildAssertion("no suppression",
		`(SELECT count(*) FROM suppressions p WHERE p.subject_hash = $1 AND p.tenant_id IN (0, $2)) > 0`)
	assertLeaseQuery = buildAssertion("a valid lease", `(SELECT id FROM nodes WHERE id = $1 FOR KEY SHARE) IS NULL`)

	// Its primary key asserts that the idempotency keys are new.
	insertIdempotencyRecords = sqldb.BuildBulkInsert("idempotency_records", idempotencyColumns, "")
)

// Assumptions are the assertions of an optimistic transaction about its locked tenants.
type Assumptions struct{ tenantRows, eventRows, subjectRows []sqldb.Args }

// AssumeTenant assumes that the tenant has version, and that it has never had an event at or after firstSeq.
func (a *Assumptions) AssumeTenant(version TenantVersion, firstSeq domain.Seq) {
	a.tenantRows = append(a.tenantRows, sqldb.Args{version.Key, version.Version, firstSeq})
}

// AssumeNewEvent assumes that no event has id.
func (a *Assumptions) AssumeNewEvent(id EventID) {
	a.eventRows = append(a.eventRows, sqldb.Args{id.ID, id.Tenant})
}

// AssumeNotSuppressed assumes that none of subjectHashes is suppressed for tenant.
func (a *Assumptions) AssumeNotSuppressed(tenant domain.TenantKey, subjectHashes [][]byte) {
	for _, subjectHash := range subjectHashes {
		a.subjectRows = append(a.subjectRows, sqldb.Args{subjectHash, tenant})
	}
}

// AssertAssumptions must follow the tenant locks and precede the writes.
func (tx *Tx) AssertAssumptions(a *Assumptions) {
	tx.bufferBulkWrite(assertTenantQuery, a.tenantRows)
	tx.bufferBulkWrite(assertNewEventQuery, a.eventRows)
	tx.bufferBulkWrite(assertNotSuppressedQuery, a.subjectRows)
}

// AssumeFence is AcquireFence for an optimistic transaction.
func (tx *Tx) AssumeFence() Fence {
	self := tx.store.node.Load().ID
	tx.bufferBulkWrite(assertLeaseQuery, []sqldb.Args{{self}})
	return func(node domain.NodeID) bool { return node == self }
}

// NewOptimisticEventBatch returns a started batch. Its sequence numbers are valid only under AssumeTenant.
func (tx *Tx) NewOptimisticEventBatch() (_ *EventBatch, acceptedAt time.Time) {
	acceptedAt = tx.store.GetTime()
	return &EventBatch{tx: tx, deliveries: deliveryBatch{dueAt: acceptedAt}}, acceptedAt
}

// InsertIdempotencyRecords is SaveIdempotencyRecords for an optimistic transaction.
func (tx *Tx) InsertIdempotencyRecords(records []IdempotencyRecord) {
	tx.bufferBulkWrite(insertIdempotencyRecords, buildArgRows(records, IdempotencyRecord.buildArgs))
}
