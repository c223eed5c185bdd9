package store

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

var selectLastEventSeqs = sqldb.BuildBulkSelect(`SELECT t.name, COALESCE((SELECT e.seq FROM events e WHERE e.tenant_id IN (t.id, t.id)
	ORDER BY e.tenant_id DESC, e.seq DESC LIMIT 1), 0) FROM tenants t WHERE t.name = $1 AND NOT t.is_deleted`)

// LoadLastEventSeqs returns the Seq of the newest event of each of tenants that exists, or 0 if it has none.
func (r Reader) LoadLastEventSeqs(tenants []string) (map[string]domain.Seq, error) {
	seqs := make(map[string]domain.Seq, len(tenants))
	return seqs, r.withIndexPlan().queryBulk(selectLastEventSeqs, buildSingleArgRows(tenants), func(row sqldb.Row) error {
		var tenant string
		var seq domain.Seq
		err := row.Scan(&tenant, &seq)
		seqs[tenant] = seq
		return err
	})
}
