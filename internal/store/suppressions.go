package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

var (
	insertSubjectReferences = sqldb.BuildBulkInsert("subject_references", `seq, subject_hash, tenant_id`, `ON CONFLICT DO NOTHING`)
	deleteSubjectReferences = sqldb.BuildBulkDelete("subject_references", `seq = $1`, "")
	selectSuppressionScopes = sqldb.BuildBulkSelect(`SELECT subject_hash, tenant_id, is_erasure FROM suppressions WHERE subject_hash = $1`)
)

// HashSubject returns the only form in which a subject is stored. Stored data depends on the hash label.
func (s *Store) HashSubject(subject string) []byte { return s.keyring.ComputeHash("subject", subject) }

func appendSubjectRows(argRows []sqldb.Args, seq domain.Seq, tenant domain.TenantKey, subjectHashes [][]byte) []sqldb.Args {
	for _, subjectHash := range subjectHashes {
		argRows = append(argRows, sqldb.Args{seq, subjectHash, tenant})
	}
	return argRows
}

// A SuppressionSet caches, by subject hash, the tenants for which a subject is suppressed, and whether it is erased there.
type SuppressionSet map[string]map[domain.TenantKey]bool

// LoadSuppressions adds to set those of subjectHashes that it does not have yet.
func (r Reader) LoadSuppressions(set SuppressionSet, subjectHashes [][]byte) error {
	var argRows []sqldb.Args
	for _, subjectHash := range subjectHashes {
		if _, isLoaded := set[string(subjectHash)]; !isLoaded {
			set[string(subjectHash)] = nil
			argRows = append(argRows, sqldb.Args{subjectHash})
		}
	}
	return r.queryBulk(selectSuppressionScopes, argRows, func(row sqldb.Row) error {
		var subjectHash []byte
		var tenant domain.TenantKey
		var isErasure bool
		err := row.Scan(&subjectHash, &tenant, &isErasure)
		if set[string(subjectHash)] == nil {
			set[string(subjectHash)] = map[domain.TenantKey]bool{}
		}
		set[string(subjectHash)][tenant] = isErasure
		return err
	})
}

// MatchSubjects reports whether any of subjectHashes, which must be loaded, is suppressed or erased for tenant.
func (set SuppressionSet) MatchSubjects(tenant domain.TenantKey, subjectHashes [][]byte) (isSuppressed, isErased bool) {
	for _, subjectHash := range subjectHashes {
		for _, scope := range []domain.TenantKey{domain.AllTenants, tenant} {
			isErasure, isFound := set[string(subjectHash)][scope]
			isSuppressed, isErased = isSuppressed || isFound, isErased || isErasure
		}
	}
	return isSuppressed, isErased
}

// A Suppression is a stored suppression.
type Suppression struct {
	tidings.Suppression
	TenantKey domain.TenantKey
	Subject   []byte // from HashSubject

	// The last subject reference that the sweep has processed.
	cursorTenant domain.TenantKey
	cursorSeq    domain.Seq
}

const selectSuppressions = `SELECT p.public_id, COALESCE((SELECT t.name FROM tenants t WHERE t.id = p.tenant_id),
	(SELECT b.name FROM tenant_tombstones b WHERE b.tenant_id = p.tenant_id), ''), p.tenant_id, p.subject_hash,
	p.is_erasure, p.note, p.state, p.cursor_tenant_id, p.cursor_seq, p.event_count, p.created_at FROM suppressions p`

func scanSuppression(row sqldb.Row) (s Suppression, err error) {
	err = row.Scan(&s.ID, &s.Tenant, &s.TenantKey, &s.Subject, &s.Erase, &s.Note, &s.State, &s.cursorTenant, &s.cursorSeq, &s.Events, &s.CreatedAt)
	s.AllTenants = s.TenantKey == domain.AllTenants
	return s, err
}

// GetSuppression returns one suppression.
func (r Reader) GetSuppression(id string) (Suppression, error) {
	return requireOneRow(r, "suppression", selectSuppressions+` WHERE p.public_id = $1`, sqldb.Args{id}, scanSuppression)
}

// ListSuppressions lists the suppressions of tenant, newest first.
func (r Reader) ListSuppressions(tenant domain.TenantKey, beforeID string, limit int) ([]Suppression, error) {
	var b queryBuilder
	b.forceTenantPrefix("p.tenant_id", tenant)
	return collectRows(r, selectSuppressions+b.buildNewestFirstPage("p.public_id", beforeID, limit), b.args, scanSuppression)
}

// ListApplicableSuppressions is ListSuppressions with the suppressions for all tenants.
func (r Reader) ListApplicableSuppressions(tenant domain.TenantKey, beforeID string, limit int) ([]Suppression, error) {
	var b queryBuilder
	if tenant != domain.AllTenants {
		b.addPredicate(`p.tenant_id IN (0, ?)`, tenant)
	}
	return collectRows(r, selectSuppressions+b.buildNewestFirstPage("p.public_id", beforeID, limit), b.args, scanSuppression)
}

// ListRunningSuppressions returns the oldest 100 suppressions whose sweep is unfinished.
func (r Reader) ListRunningSuppressions() ([]Suppression, error) {
	return collectRows(r, selectSuppressions+` WHERE p.state = 'running' ORDER BY p.public_id LIMIT 100`, nil, scanSuppression)
}

// SaveSuppression stores a suppression whose scope is locked, and returns it. If the subject is already
// suppressed in that scope, it returns the existing suppression, which becomes an erasure if s is one.
func (tx *Tx) SaveSuppression(s Suppression) (Suppression, error) {
	tx.bufferWrite(`INSERT INTO suppressions (public_id, tenant_id, subject_hash, is_erasure, note, state, cursor_tenant_id, cursor_seq, event_count, created_at)
		VALUES ($1, $2, $3, $4, $5, 'running', 0, 0, 0, $6)
		ON CONFLICT (subject_hash, tenant_id) DO UPDATE SET is_erasure = TRUE, state = 'running', cursor_tenant_id = 0, cursor_seq = 0, event_count = 0
		WHERE excluded.is_erasure AND NOT suppressions.is_erasure`, s.ID, s.TenantKey, s.Subject, s.Erase, s.Note, tx.store.GetTime())
	return requireOneRow(tx.Reader, "suppression", selectSuppressions+` WHERE p.subject_hash = $1 AND p.tenant_id = $2`,
		sqldb.Args{s.Subject, s.TenantKey}, scanSuppression)
}

// SetSuppressionNote replaces the note of a suppression whose scope is locked.
func (tx *Tx) SetSuppressionNote(id, note string) {
	tx.bufferWrite(`UPDATE suppressions SET note = $2 WHERE public_id = $1`, id, note)
}

// DeleteSuppression deletes a suppression whose scope is locked.
func (tx *Tx) DeleteSuppression(id string) {
	tx.bufferWrite(`DELETE FROM suppressions WHERE public_id = $1`, id)
}
