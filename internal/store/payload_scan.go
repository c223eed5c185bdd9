package store

import (
	"fmt"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// SearchStepSize is the most index entries that one step of a search reads.
const SearchStepSize = 2000

// A PayloadScan selects the events whose payloads a search reads. It may include events that its filters exclude.
type PayloadScan struct {
	SeqRange
	tenant    domain.TenantKey
	eventType string
	paths     []indexPath
}

// ToPayloadScan returns a scan that includes every event of scan.
func (scan EventScan) ToPayloadScan() PayloadScan {
	return PayloadScan{scan.SeqRange, scan.Tenant, scan.Type, scan.listPaths()}
}

// ToPayloadScan returns a scan that includes the event of every delivery of scan.
func (scan DeliveryScan) ToPayloadScan() PayloadScan {
	paths := scan.listPaths()
	switch {
	case scan.EventID != "":
		paths = []indexPath{{table: "events", prefixColumn: "w.public_id", prefixValue: scan.EventID}}
	case scan.Destination == 0 && scan.State != tidings.Pending && !scan.selectsOnlyFailed():
		paths = []indexPath{newTenantPath(scan.Tenant)} // which reads an event once, however many deliveries it has
	}
	return PayloadScan{SeqRange: scan.SeqRange, tenant: scan.Tenant, paths: paths}
}

// A Candidate is an event whose payload matched, or was too large to be tested by the scan.
type Candidate struct {
	Seq  domain.Seq
	Size int
}

// ScanPayloads runs one step of a search, and returns the range that remains. It reads the payloads in one query,
// and does not parse them. isMatch must not retain its argument. The candidates include suppressed events.
func (r Reader) ScanPayloads(scan PayloadScan, isMatch func(data []byte) bool) (candidates []Candidate, remaining SeqRange, err error) {
	r = r.withIndexPlan()
	// With one path, the filters exclude nothing from it, and so the query's LIMIT bounds the step.
	path, covered := scan.paths[0], scan.SeqRange
	if len(scan.paths) > 1 {
		if path, covered, err = r.chooseMostSelectiveIndex(scan.paths, scan.SeqRange, SearchStepSize); err != nil {
			return nil, remaining, err
		}
	}
	var seq domain.Seq
	var isEncrypted bool
	var size, rowCount int
	var plaintext []byte
	payload := payloadScanner(func(data []byte) {
		if isEncrypted && len(data) > 0 {
			// A payload that cannot be decrypted is corrupt. It is then empty, and matches nothing.
			plaintext, _ = r.store.keyring.AppendDecrypted(plaintext[:0], data, buildItemAAD(seq))
			data = plaintext
		}
		isRepeated := len(candidates) > 0 && candidates[len(candidates)-1].Seq == seq
		if !isRepeated && (size > maxInlinePayloadSize || isMatch(data)) {
			candidates = append(candidates, Candidate{seq, size})
		}
	})
	targets := []any{&seq, &isEncrypted, &size, payload} // scanned in this order
	sql, arguments := scan.buildQuery(path, covered)
	err = r.queryRows(sql, arguments, func(row sqldb.Row) error {
		rowCount++
		return row.Source.Scan(targets...)
	})
	if rowCount < SearchStepSize {
		seq = covered.getEnd()
	}
	return candidates, scan.SkipThrough(seq), err
}

func (scan PayloadScan) buildQuery(path indexPath, covered SeqRange) (string, sqldb.Args) {
	b, tables, alias := path.newQueryBuilder(covered), ` FROM events w`, "w"
	if path.table != "events" {
		tables, alias = ` FROM `+path.table+` w CROSS JOIN events e`, "e"
		b.addPredicate(`e.seq = w.event_seq`)
	}
	if path.prefixColumn != "w.tenant_id" {
		b.filterByTenant(alias+`.tenant_id + 0`, scan.tenant)
	}
	if scan.eventType != "" {
		b.addPredicate(alias+`.type || '' = ?`, scan.eventType)
	}
	columns := `SELECT ` + path.getSeqColumn() + `, has_subjects, length(data), CASE WHEN length(data) <= ` + b.addArg(maxInlinePayloadSize) + ` THEN data END`
	return columns + tables + b.buildOrderedClauses(scan.getDirection(), path.getSeqColumn()) + ` LIMIT ` + b.addArg(SearchStepSize), b.args
}

// A payloadScanner receives a column in the driver's own buffer, which saves a copy of each payload.
type payloadScanner func(data []byte)

// ScanBytes implements pgtype.BytesScanner.
func (visit payloadScanner) ScanBytes(data []byte) error {
	visit(data)
	return nil
}

// Scan implements sql.Scanner.
func (visit payloadScanner) Scan(value any) error {
	switch data := value.(type) {
	case []byte:
		visit(data)
	case string: // SQLite stores an erased payload as text
		visit([]byte(data))
	case nil:
		visit(nil)
	default:
		return fmt.Errorf("payload column has type %T, expected []byte", value)
	}
	return nil
}

var selectTenantEvents = sqldb.BuildBulkSelect(`SELECT ` + eventColumns + `, e.data` + eventTenantColumns + ` FROM events e CROSS JOIN tenants t
	WHERE e.seq = $1 AND t.id = e.tenant_id AND NOT t.is_deleted`)

// LoadEvents returns those of seqs that are stored, in order.
func (r Reader) LoadEvents(seqs []domain.Seq) (events []Event, err error) {
	err = r.withIndexPlan().queryBulk(selectTenantEvents, buildSingleArgRows(seqs), appendEachRow(&events, r.store.scanTenantEvent))
	return events, err
}

// LoadEventDeliveries returns the deliveries of events that pass the filters of scan, in order, and up to scan.Limit+1 for each event.
func (r Reader) LoadEventDeliveries(events []domain.Seq, scan DeliveryScan) (deliveries []Delivery, err error) {
	var b queryBuilder
	b.addPredicate(`d.event_seq = ? AND `+deliveryJoins, nil)
	scan.addFilters(&b)
	query := sqldb.BuildBulkSelect(deliveryColumns + ` FROM` + deliveryTables +
		b.buildOrderedClauses(descending, "d.destination_id") + ` LIMIT ` + b.addArg(scan.Limit+1))
	argRows := buildArgRows(events, func(seq domain.Seq) sqldb.Args { return b.replaceLeadingArgs(sqldb.Args{seq}) })
	err = r.withIndexPlan().queryBulk(query, argRows, appendEachRow(&deliveries, scanDelivery))
	return deliveries, err
}
