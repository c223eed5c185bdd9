package store

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// CountDeliveriesByState counts the deliveries of a destination in seqRange. If there are more than limit, it counts the newest.
func (r Reader) CountDeliveriesByState(destination domain.DestinationKey, seqRange SeqRange, limit int) (counts tidings.DeliveryCounts, err error) {
	const inRange = ` w.destination_id IN ($1, $1) AND w.event_seq >= $2 AND w.event_seq <= $3`
	r = r.withIndexPlan()
	var excludedSeq domain.Seq
	isTruncated, err := r.queryRow(`SELECT w.event_seq FROM deliveries w WHERE`+inRange+` ORDER BY w.destination_id DESC, w.event_seq DESC LIMIT 1 OFFSET $4`,
		sqldb.Args{destination, seqRange.First, seqRange.Last, limit}, &excludedSeq)
	if err != nil {
		return counts, err
	}
	if isTruncated {
		seqRange.First, counts.TruncatedSince = excludedSeq+1, excludedSeq.GetTime()
	}
	// One statement reads one snapshot, and each count reads only an index.
	var totalCount int64
	_, err = r.queryRow(`SELECT (SELECT count(*) FROM deliveries w WHERE`+inRange+`),
		(SELECT count(*) FROM deliveries w WHERE `+isFailedDelivery+` AND`+inRange+`),
		(SELECT count(*) FROM queue w WHERE w.destination_id IN ($1, $1) AND w.due_at >= 0 AND w.event_seq + 0 BETWEEN $2 AND $3)`,
		sqldb.Args{destination, seqRange.First, seqRange.Last}, &totalCount, &counts.Failed, &counts.Pending)
	counts.Succeeded = totalCount - counts.Failed - counts.Pending
	return counts, err
}
