package store

import (
	"encoding/hex"
	"encoding/json/v2"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// An InvalidMessage is a stored message that a source rejected.
type InvalidMessage struct {
	tidings.InvalidMessage
	Seq domain.Seq
}

// Both parts are encrypted, because nothing is known about what a message or its error contains. Their JSON form is stored.
type (
	invalidMessageSummary struct {
		Position    string `json:"position"`
		Error       string `json:"error"`
		Size        int    `json:"size"`
		IsTruncated bool   `json:"truncated"`
	}
	invalidMessageContent struct {
		Headers    map[string]string `json:"headers"`
		Body       string            `json:"body"`
		BodyBase64 []byte            `json:"bodyBase64,omitzero"`
	}
)

const invalidMessageColumns = `seq, public_id, source, tenant_name, summary`

// InsertInvalidMessage stores m with a new time, unless its source has a message with the same identity. Its strings must be UTF-8.
// An erasure of one of subjectHashes deletes it. If there are any, m.Tenant must be locked.
func (tx *Tx) InsertInvalidMessage(identity string, m tidings.InvalidMessage, subjectHashes [][]byte) error {
	tenant, isErased, err := tx.checkErasure(m.Tenant, subjectHashes)
	if err != nil {
		return err
	}
	if isErased {
		m.Headers, m.Body, m.BodyBase64, m.Truncated = nil, "", nil, true
		m.Error = "the message is invalid, and one of its subjects is erased" // a schema violation can quote the data
	}
	summary, err := json.Marshal(invalidMessageSummary{m.Position, m.Error, m.Size, m.Truncated})
	if err != nil {
		return err
	}
	content, err := json.Marshal(invalidMessageContent{m.Headers, m.Body, m.BodyBase64})
	if err != nil {
		return err
	}
	s := tx.store
	seq, id := s.allocateSeq(s.GetTime(), 0), hex.EncodeToString(s.keyring.ComputeHash("invalid message", m.Source, identity)[:12])
	const insert = `INSERT INTO invalid_messages (` + invalidMessageColumns + `, content) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (public_id) DO NOTHING`
	arguments := sqldb.Args{seq, id, m.Source, m.Tenant, s.encryptColumn(true, seq, summary), s.encryptColumn(true, seq, content)}
	if len(subjectHashes) == 0 {
		tx.bufferWrite(insert, arguments...)
		return nil
	}
	isInserted, err := tx.queryRow(insert+` RETURNING seq`, arguments, &seq)
	if isInserted {
		tx.bufferBulkWrite(insertSubjectReferences, appendSubjectRows(nil, seq, tenant, subjectHashes))
	}
	return err
}

// checkErasure reports whether one of subjectHashes is erased in a tenant. The key is domain.AllTenants if the tenant does not exist.
func (tx *Tx) checkErasure(tenantName string, subjectHashes [][]byte) (key domain.TenantKey, isErased bool, err error) {
	if len(subjectHashes) == 0 {
		return key, false, nil
	}
	tenant, err := tx.GetTenant(tenantName)
	if err != nil {
		return key, false, err
	}
	if key = tenant.Key; key == NoTenant {
		key = domain.AllTenants
	}
	suppressions := SuppressionSet{}
	err = tx.LoadSuppressions(suppressions, subjectHashes)
	_, isErased = suppressions.MatchSubjects(key, subjectHashes)
	return key, isErased, err
}

// scanInvalidMessage reads invalidMessageColumns, and then one column into each of extraTargets.
func (s *Store) scanInvalidMessage(row sqldb.Row, extraTargets ...any) (m InvalidMessage, err error) {
	var encrypted []byte
	if err := row.Scan(append([]any{&m.Seq, &m.ID, &m.Source, &m.Tenant, &encrypted}, extraTargets...)...); err != nil {
		return m, err
	}
	var summary invalidMessageSummary
	err = s.decryptJSON(m.Seq, encrypted, &summary)
	m.ReceivedAt, m.Position, m.Error, m.Size, m.Truncated = m.Seq.GetTime(), summary.Position, summary.Error, summary.Size, summary.IsTruncated
	return m, err
}

func (s *Store) decryptJSON(seq domain.Seq, value []byte, target any) error {
	if err := s.decryptColumns(true, seq, &value); err != nil {
		return err
	}
	return json.Unmarshal(value, target)
}

// GetInvalidMessage returns one message with its headers and body.
func (r Reader) GetInvalidMessage(id string) (InvalidMessage, error) {
	return requireOneRow(r, "invalid message", `SELECT `+invalidMessageColumns+`, content FROM invalid_messages WHERE public_id = $1`, sqldb.Args{id},
		func(row sqldb.Row) (InvalidMessage, error) {
			var encrypted []byte
			m, err := r.store.scanInvalidMessage(row, &encrypted)
			if err != nil {
				return m, err
			}
			var content invalidMessageContent
			err = r.store.decryptJSON(m.Seq, encrypted, &content)
			m.Headers, m.Body, m.BodyBase64 = content.Headers, content.Body, content.BodyBase64
			return m, err
		})
}

// An InvalidMessageFilter selects the messages that have each of its non-empty values.
type InvalidMessageFilter struct {
	ID, Source, Tenant string
	BeforeSeq          domain.Seq
}

func (f InvalidMessageFilter) newQueryBuilder() (b queryBuilder) {
	if f.ID != "" {
		b.addPredicate(`public_id = ?`, f.ID)
	}
	if f.Source != "" {
		b.addPredicate(`source = ?`, f.Source)
	}
	if f.Tenant != "" {
		b.addPredicate(`tenant_name = ?`, f.Tenant)
	}
	if f.BeforeSeq != 0 {
		b.addPredicate(`seq < ?`, f.BeforeSeq)
	}
	return b
}

// ListInvalidMessages lists messages without their headers and bodies, newest first.
func (r Reader) ListInvalidMessages(filter InvalidMessageFilter, limit int) ([]InvalidMessage, error) {
	b := filter.newQueryBuilder()
	query := `SELECT ` + invalidMessageColumns + ` FROM invalid_messages` + b.buildOrderedClauses(descending, "seq") + ` LIMIT ` + b.addArg(limit)
	return collectRows(r, query, b.args, func(row sqldb.Row) (InvalidMessage, error) { return r.store.scanInvalidMessage(row) })
}

// ListSourcesWithInvalidMessages reads one index entry for each source.
func (r Reader) ListSourcesWithInvalidMessages() (sources []string, err error) {
	for source := ""; ; sources = append(sources, source) {
		isFound, err := r.withIndexPlan().queryRow(`SELECT source FROM invalid_messages WHERE source > $1 ORDER BY source LIMIT 1`, sqldb.Args{source}, &source)
		if !isFound || err != nil {
			return sources, err
		}
	}
}

var deleteInvalidMessagesBySeq = sqldb.BuildBulkDelete("invalid_messages", `seq = $1`, "")

// DeleteInvalidMessages deletes one batch of the messages that match filter.
func (tx *Tx) DeleteInvalidMessages(filter InvalidMessageFilter) (tidings.DismissalResult, error) {
	b := filter.newQueryBuilder()
	query := `DELETE FROM invalid_messages WHERE seq IN (SELECT seq FROM invalid_messages` + b.buildWhereClause() + ` LIMIT ` + b.addArg(pruneBatchSize) + `) RETURNING seq`
	deleted, err := collectRows(tx.Reader, query, b.args, scanValue[domain.Seq])
	tx.bufferBulkWrite(deleteSubjectReferences, buildSingleArgRows(deleted))
	return tidings.DismissalResult{Dismissed: len(deleted), HasMore: len(deleted) == pruneBatchSize}, err
}
