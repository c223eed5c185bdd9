package store

import "github.com/tidings/tidings/internal/store/sqldb"

var selectEventSubjects = sqldb.BuildBulkSelect(`SELECT e.tenant_id, e.public_id, m.subject_hash FROM events e CROSS JOIN subject_references m
	WHERE e.public_id = $1 AND e.tenant_id + 0 = $2 AND m.seq = e.seq`)

// LoadEventSubjects returns the subject hashes of each of ids that has any.
func (r Reader) LoadEventSubjects(ids []EventID) (map[EventID][][]byte, error) {
	subjectsByID := map[EventID][][]byte{}
	argRows := buildArgRows(ids, func(id EventID) sqldb.Args { return sqldb.Args{id.ID, id.Tenant} })
	return subjectsByID, r.queryBulk(selectEventSubjects, argRows, func(row sqldb.Row) error {
		var id EventID
		var subjectHash []byte
		err := row.Scan(&id.Tenant, &id.ID, &subjectHash)
		subjectsByID[id] = append(subjectsByID[id], subjectHash)
		return err
	})
}
