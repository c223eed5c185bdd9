package store

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/platform/keyring"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Condition is the stored state of one key of a condition kind.
type Condition struct {
	condition.State
	Seq          domain.Seq
	Tenant       string
	TenantKey    domain.TenantKey
	Profile      string // of the tenant
	Kind         string
	Key          string
	OpenEventSeq domain.Seq
	EventID      string
	IsSuppressed bool

	storedSubjects [][]byte // those that have a row in subject_references
}

// A ConditionID is the unique key of a condition.
type ConditionID struct {
	Tenant    domain.TenantKey
	Kind, Key string
}

const (
	isConditionSuppressed = `(length(c.subject_hashes) > 0
		AND EXISTS (SELECT 1 FROM subject_references m WHERE m.seq = c.seq AND ` + isSubjectSuppressed + `))`

	selectConditions = `SELECT c.seq, t.name, t.id, t.profile, c.kind, c.condition_key, c.is_open, c.condition_id, c.open_event_seq, c.event_id,
		c.type, c.is_baseline, c.opened_at, c.reported_at, c.emitted_at, c.expires_at, c.remind_at, c.subject_hashes, c.data,
		` + isConditionSuppressed + ` FROM conditions c CROSS JOIN tenants t`
	selectConditionKeys = `SELECT t.name, c.condition_key FROM conditions c CROSS JOIN tenants t`
	conditionJoins      = `t.id = c.tenant_id AND NOT t.is_deleted`
	// isConditionListed takes ConditionScan.ExcludedTenant.
	isConditionListed = conditionJoins + ` AND t.name <> ? AND NOT ` + isConditionSuppressed
)

var (
	selectConditionsByID = sqldb.BuildBulkSelect(selectConditions + ` WHERE c.tenant_id = $1 AND c.kind = $2 AND c.condition_key = $3 AND ` + conditionJoins)

	upsertConditions = sqldb.BuildBulkInsert("conditions", `seq, tenant_id, kind, condition_key, is_open, condition_id, open_event_seq, event_id,
		type, is_baseline, opened_at, reported_at, emitted_at, expires_at, remind_at, due_at, saved_at, subject_hashes, data`,
		`ON CONFLICT (seq) DO UPDATE SET is_open = excluded.is_open, condition_id = excluded.condition_id, open_event_seq = excluded.open_event_seq,
		event_id = excluded.event_id, type = excluded.type, is_baseline = excluded.is_baseline, opened_at = excluded.opened_at,
		reported_at = excluded.reported_at, emitted_at = excluded.emitted_at, expires_at = excluded.expires_at,
		remind_at = excluded.remind_at, due_at = excluded.due_at, saved_at = excluded.saved_at,
		subject_hashes = excluded.subject_hashes, data = excluded.data`)
)

func (s *Store) scanCondition(row sqldb.Row) (c Condition, err error) {
	var subjectHashes []byte
	err = row.Scan(&c.Seq, &c.Tenant, &c.TenantKey, &c.Profile, &c.Kind, &c.Key, &c.IsOpen, &c.ID, &c.OpenEventSeq, &c.EventID, &c.Type,
		&c.IsBaseline, &c.OpenedAt, &c.ReportedAt, &c.EmittedAt, &c.ExpiresAt, &c.RemindAt, &subjectHashes, &c.Data, &c.IsSuppressed)
	if err != nil {
		return c, err
	}
	c.Subjects = slices.Collect(slices.Chunk(subjectHashes, keyring.HashSize))
	c.storedSubjects = c.Subjects
	err = s.decryptColumns(len(subjectHashes) > 0, c.Seq, &c.Data)
	return c, err
}

// LoadConditions returns those of ids that are stored.
func (r Reader) LoadConditions(ids []ConditionID) (conditions []Condition, err error) {
	argRows := buildArgRows(ids, func(id ConditionID) sqldb.Args { return sqldb.Args{id.Tenant, id.Kind, id.Key} })
	err = r.queryBulk(selectConditionsByID, argRows, appendEachRow(&conditions, r.store.scanCondition))
	return conditions, err
}

// SaveConditions creates or updates distinct conditions of locked tenants.
func (tx *Tx) SaveConditions(conditions []*Condition, savedAt time.Time) {
	tx.bufferBulkWrite(upsertConditions, buildArgRows(conditions, func(c *Condition) sqldb.Args {
		return sqldb.Args{c.Seq, c.TenantKey, c.Kind, c.Key, c.IsOpen, c.ID, c.OpenEventSeq, c.EventID, c.Type, c.IsBaseline, c.OpenedAt,
			c.ReportedAt, c.EmittedAt, c.ExpiresAt, c.RemindAt, c.GetDueTime(), savedAt, slices.Concat(c.Subjects...),
			tx.store.encryptColumn(len(c.Subjects) > 0, c.Seq, c.Data)}
	}))
	var changedSeqs []domain.Seq
	var subjectRows []sqldb.Args
	for _, c := range conditions {
		if !slices.EqualFunc(c.storedSubjects, c.Subjects, bytes.Equal) {
			changedSeqs = append(changedSeqs, c.Seq)
			subjectRows = appendSubjectRows(subjectRows, c.Seq, c.TenantKey, c.Subjects)
		}
	}
	tx.bufferBulkWrite(deleteSubjectReferences, buildSingleArgRows(changedSeqs))
	tx.bufferBulkWrite(insertSubjectReferences, subjectRows)
}

// A ConditionScan selects open conditions, by kind and then by Seq.
type ConditionScan struct {
	Tenant domain.TenantKey
	Kind   string
	// ExcludedTenant, if not empty, is the name of a tenant whose conditions are omitted.
	ExcludedTenant string
	AfterKind      string
	AfterSeq       domain.Seq
	Limit          int
}

// ListOpenConditions returns the first conditions of scan, except suppressed ones, and whether more may follow.
func (r Reader) ListOpenConditions(scan ConditionScan) (conditions []Condition, hasMore bool, err error) {
	totalSize := 0
	for _, b := range scan.buildRanges() {
		sql := selectConditions + b.buildOrderedClauses(ascending, "c.kind", "c.seq") + ` LIMIT ` + b.addArg(scan.Limit+1-len(conditions))
		err = r.withIndexPlan().queryRows(sql, b.args, func(row sqldb.Row) error {
			if len(conditions) == scan.Limit || totalSize > maxPageBytes {
				hasMore = true
				return nil
			}
			c, err := r.store.scanCondition(row)
			conditions = append(conditions, c)
			totalSize += len(c.Data)
			return err
		})
		if hasMore || err != nil {
			break
		}
	}
	return conditions, hasMore, err
}

// buildRanges returns a query for the remainder of the current kind, and one for the later kinds.
// With the single predicate (kind, seq) > (?, ?), SQLite would start at the first row of the kind.
func (scan ConditionScan) buildRanges() []*queryBuilder {
	currentKind, laterKinds := &queryBuilder{}, &queryBuilder{}
	currentKind.forceTenantPrefix("c.tenant_id", scan.Tenant)
	laterKinds.forceTenantPrefix("c.tenant_id", scan.Tenant)
	kind := cmp.Or(scan.Kind, scan.AfterKind)
	if scan.Tenant == domain.AllTenants {
		currentKind.forceIndexPrefix("c.kind", kind)
	} else {
		currentKind.addPredicate(`c.kind = ?`, kind)
	}
	currentKind.addPredicate(`c.is_open AND c.seq > ? AND `+isConditionListed, scan.AfterSeq, scan.ExcludedTenant)
	laterKinds.addPredicate(`c.is_open AND c.kind > ? AND `+isConditionListed, scan.AfterKind, scan.ExcludedTenant)
	switch {
	case scan.Kind != "":
		return []*queryBuilder{currentKind}
	case scan.AfterKind == "":
		return []*queryBuilder{laterKinds}
	default:
		return []*queryBuilder{currentKind, laterKinds}
	}
}

// A ConditionKey identifies a condition within its kind.
type ConditionKey struct{ Tenant, Key string }

// ListDueConditions returns the conditions of kind whose expiry or reminder is due.
func (r Reader) ListDueConditions(kind string, limit int) ([]ConditionKey, error) {
	return collectRows(r.withIndexPlan(), selectConditionKeys+` WHERE c.kind = $1 AND c.due_at > 0 AND c.due_at <= $2 AND `+conditionJoins+
		` ORDER BY c.due_at LIMIT $3`, sqldb.Args{kind, r.store.GetTime(), limit}, scanConditionKey)
}

// ListOpenConditionKeys returns every open condition of kind.
func (r Reader) ListOpenConditionKeys(kind string) ([]ConditionKey, error) {
	var b queryBuilder
	b.forceIndexPrefix("c.kind", kind)
	b.addPredicate(`c.is_open AND ` + conditionJoins)
	return collectRows(r.withIndexPlan(), selectConditionKeys+b.buildOrderedClauses(ascending, "c.seq"), b.args, scanConditionKey)
}

func scanConditionKey(row sqldb.Row) (key ConditionKey, err error) {
	err = row.Scan(&key.Tenant, &key.Key)
	return key, err
}
