package store

import (
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// ScanDestinationDeliveries returns up to limit deliveries of one destination, in the direction of seqRange.
func (r Reader) ScanDestinationDeliveries(destination domain.DestinationKey, seqRange SeqRange, onlyFailed bool, limit int) ([]Delivery, error) {
	path := indexPath{table: "deliveries", prefixColumn: "w.destination_id", prefixValue: destination}
	if onlyFailed {
		path.partialPredicate = isFailedDelivery
	}
	b := path.newQueryBuilder(seqRange)
	b.addPredicate(`d.event_seq = w.event_seq AND d.destination_id = w.destination_id AND ` + deliveryJoins)
	sql := deliveryColumns + ` FROM deliveries w CROSS JOIN` + deliveryTables +
		b.buildOrderedClauses(seqRange.getDirection(), path.getSeqColumn()) + ` LIMIT ` + b.addArg(limit)
	return collectRows(r.withIndexPlan(), sql, b.args, scanDelivery)
}

// SkipToAttemptSince removes from the start of seqRange the deliveries of destination that have no attempt at or after since.
// It reads about limit deliveries, so the result can still start with one of them.
func (r Reader) SkipToAttemptSince(destination domain.DestinationKey, seqRange SeqRange, since time.Time, limit int) (SeqRange, error) {
	r = r.withIndexPlan()
	path, window, err := r.chooseMostSelectiveIndex([]indexPath{{table: "deliveries", prefixColumn: "w.destination_id", prefixValue: destination}}, seqRange, limit)
	if err != nil {
		return seqRange, err
	}
	b, start := path.newQueryBuilder(window), window.getEnd()
	b.addPredicate(`(SELECT max(a.started_at) FROM attempts a WHERE a.event_seq = w.event_seq AND a.destination_id = w.destination_id) >= ?`, since)
	isFound, err := r.queryRow(`SELECT w.event_seq FROM deliveries w`+b.buildOrderedClauses(seqRange.getDirection(), path.getSeqColumn())+` LIMIT 1`, b.args, &start)
	switch {
	case !isFound && window == seqRange:
		return SeqRange{First: 1}, err
	case seqRange.Ascending:
		seqRange.First = start
	default:
		seqRange.Last = start
	}
	return seqRange, err
}

var selectEventsWithoutData = sqldb.BuildBulkSelect(`SELECT ` + eventColumns + `, CASE WHEN length(e.data) = 0 THEN e.data END` + eventTenantColumns +
	` FROM events e CROSS JOIN tenants t WHERE e.seq = $1 AND t.id = e.tenant_id`)

// LoadEventsWithoutData returns those of seqs that exist.
func (r Reader) LoadEventsWithoutData(seqs []domain.Seq) (map[domain.Seq]Event, error) {
	events := make(map[domain.Seq]Event, len(seqs))
	return events, r.withIndexPlan().queryBulk(selectEventsWithoutData, buildSingleArgRows(seqs), func(row sqldb.Row) error {
		event, err := r.store.scanTenantEvent(row)
		events[event.Seq] = event
		return err
	})
}

// LoadEventData sets the Data of as many of the first events as fit in one page, and returns that count.
func (r Reader) LoadEventData(events []Event) (loadedCount int, err error) {
	events = events[:countFittingEvents(events)]
	dataBySeq := make(map[domain.Seq][]byte, len(events))
	argRows := buildArgRows(events, func(e Event) sqldb.Args { return sqldb.Args{e.Seq} })
	err = r.withIndexPlan().queryBulk(selectPayloads, argRows, func(row sqldb.Row) error {
		e, err := r.store.scanEvent(row)
		if !e.IsSuppressed {
			dataBySeq[e.Seq] = e.Data
		}
		return err
	})
	for _, e := range events {
		e.Data = dataBySeq[e.Seq]
	}
	return len(events), err
}

// RedactAttemptResponse replaces the response of one attempt of a locked tenant.
func (tx *Tx) RedactAttemptResponse(attempt Attempt, replacement string) {
	tx.bufferWrite(`UPDATE attempts SET location = '', error = '', response_header_size = 0, response = $4 WHERE `+isDelivery+` AND started_at = $3`,
		attempt.Key.Event, attempt.Key.Destination, attempt.StartedAt, tx.store.encryptColumn(true, attempt.Key.Event, []byte(replacement)))
}
