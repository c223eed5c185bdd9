package store

import (
	"github.com/tidings/tidings/internal/domain"
)

// maxScanEntries is the most index entries that one page may read. It bounds the cost of a page, whatever the filter.
const maxScanEntries = 1000

// getScanWindow returns how many index entries a page of up to limit rows reads.
func getScanWindow(limit int) int { return max(maxScanEntries/2, limit) }

// A SeqRange is the events from First to Last, inclusive, and the direction in which to scan them.
type SeqRange struct {
	First, Last domain.Seq
	Ascending   bool
}

var emptyRange = SeqRange{First: 1}

// IsEmpty reports whether the range contains no Seq.
func (r SeqRange) IsEmpty() bool { return r.First > r.Last }

// SkipThrough returns the part of the range that follows seq in scan order.
func (r SeqRange) SkipThrough(seq domain.Seq) SeqRange {
	if r.Ascending {
		r.First = seq + 1
	} else {
		r.Last = seq - 1
	}
	return r
}

// truncateAt returns the part of the range up to and including seq in scan order.
func (r SeqRange) truncateAt(seq domain.Seq) SeqRange {
	if r.Ascending {
		r.Last = seq
	} else {
		r.First = seq
	}
	return r
}

// getEnd returns the last Seq in scan order.
func (r SeqRange) getEnd() domain.Seq {
	if r.Ascending {
		return r.Last
	}
	return r.First
}

func (r SeqRange) getDirection() string {
	if r.Ascending {
		return ascending
	}
	return descending
}

// An indexPath is an index that yields rows in event order. Queries give its table the alias w.
type indexPath struct {
	table            string
	partialPredicate string // of a partial index
	prefixColumn     string // the first column, unless that is the event's Seq
	prefixValue      any
}

func newTenantPath(tenant domain.TenantKey) indexPath {
	if tenant == domain.AllTenants {
		return indexPath{table: "events"}
	}
	return indexPath{table: "events", prefixColumn: "w.tenant_id", prefixValue: tenant}
}

func (p indexPath) getSeqColumn() string {
	if p.table == "events" {
		return "w.seq"
	}
	return "w.event_seq"
}

// newQueryBuilder returns a builder for a query that scans the index within seqRange.
func (p indexPath) newQueryBuilder(seqRange SeqRange) *queryBuilder {
	var b queryBuilder
	if p.partialPredicate != "" {
		b.addPredicate(p.partialPredicate)
	}
	if p.prefixColumn != "" {
		b.forceIndexPrefix(p.prefixColumn, p.prefixValue)
	}
	b.addPredicate(p.getSeqColumn()+` >= ? AND `+p.getSeqColumn()+` <= ?`, seqRange.First, seqRange.Last)
	return &b
}

// chooseMostSelectiveIndex returns the path that covers the most of seqRange within the scan window, and the range that it covers.
// Each of paths must contain every row that matches the scan.
func (r Reader) chooseMostSelectiveIndex(paths []indexPath, seqRange SeqRange, limit int) (best indexPath, covered SeqRange, err error) {
	for i, path := range paths {
		b, windowEnd := path.newQueryBuilder(seqRange), seqRange.getEnd()
		sql := `SELECT ` + path.getSeqColumn() + ` FROM ` + path.table + ` w` + b.buildOrderedClauses(seqRange.getDirection(), path.getSeqColumn()) +
			` LIMIT 1 OFFSET ` + b.addArg(getScanWindow(limit))
		if _, err := r.queryRow(sql, b.args, &windowEnd); err != nil || windowEnd == seqRange.getEnd() {
			return path, seqRange, err
		}
		if i == 0 || (windowEnd > covered.getEnd()) == seqRange.Ascending {
			best, covered = path, seqRange.truncateAt(windowEnd)
		}
	}
	return best, covered, nil
}
