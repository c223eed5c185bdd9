package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// ListEventsWithExpiredData returns up to limit events that are older than their own data retention.
// It reads the index once for each distinct retention, of which there are few.
func (r Reader) ListEventsWithExpiredData(limit int) (seqs []domain.Seq, err error) {
	r = r.withIndexPlan()
	for hours := 0; len(seqs) < limit; {
		isFound, err := r.queryRow(`SELECT data_retention_hours FROM events WHERE data_retention_hours <> 0 AND data_retention_hours > $1
			ORDER BY data_retention_hours LIMIT 1`, sqldb.Args{hours}, &hours)
		if err != nil || !isFound {
			return seqs, err
		}
		cutoff := domain.GetFirstSeqAt(r.store.GetTime().Add(-time.Duration(hours) * time.Hour))
		expired, err := collectRows(r, `SELECT seq FROM events WHERE data_retention_hours <> 0 AND data_retention_hours IN ($1, $1) AND seq < $2
			ORDER BY data_retention_hours, seq LIMIT $3`, sqldb.Args{hours, cutoff, limit - len(seqs)}, scanValue[domain.Seq])
		if err != nil {
			return nil, err
		}
		seqs = append(seqs, expired...)
	}
	return seqs, nil
}

// ExpireEventData is EraseEventData for an event that ListEventsWithExpiredData returned.
func (tx *Tx) ExpireEventData(e Event) error {
	tx.bufferWrite(`UPDATE events SET data_retention_hours = 0 WHERE seq = $1`, e.Seq)
	return tx.EraseEventData(e)
}
