package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	pruneBatchSize = 500

	// eventCost estimates the bytes written to update or delete event e. Each delivery counts as one page.
	eventCost    = `length(e.data) + 4096 * (SELECT count(*) FROM deliveries d WHERE d.event_seq = e.seq)`
	maxBatchCost = 8 << 20
)

// Retention holds the times before which events expire.
type Retention struct {
	Finished time.Time // of acceptance, for every event
	Failed   time.Time // of failure, for events with a failed delivery; and of queueing, for paused deliveries
}

// A pruneCandidate is an event that may have expired.
type pruneCandidate struct {
	seq          domain.Seq
	tenant       string
	tenantKey    domain.TenantKey
	openEventSeq domain.Seq // 0 unless this event closes a condition
	cost         int
	hasSubjects  bool
	hasNovelty   bool
	isExpired    bool
	// hasExpiredPause is set if a delivery has been pending at a paused destination for the whole failed retention.
	hasExpiredPause bool
}

// selectPruneCandidates takes the start of the failed retention as a Seq in $2, and as a time in $3. Step 4 is condition.Closed.
// An event is retained for a pending delivery, for a recent failure, or as a close that a reversal must emit.
// It uses count(*) because PostgreSQL may evaluate EXISTS by reading a whole table first.
const selectPruneCandidates = `SELECT e.seq, t.name, t.id, CASE WHEN e.condition_step = 4 THEN e.open_event_seq ELSE 0 END, ` + eventCost + `,
	e.has_subjects, length(e.novelty) > 0,
	0 = (SELECT count(*) FROM queue q WHERE q.event_seq = e.seq)
		+ (SELECT count(*) FROM deliveries d WHERE d.event_seq = e.seq AND length(d.reason) > 0 AND (e.seq >= $2 OR d.expired_at >= $3
			OR (SELECT count(*) FROM attempts a WHERE a.event_seq = d.event_seq AND a.destination_id = d.destination_id AND a.started_at >= $3) > 0))
		+ CASE WHEN ` + isWithheldClose + ` AND ` + hasSuppressedSubject + ` THEN ` + conditionRecipientCount + ` ELSE 0 END,
	e.seq < $2 AND (SELECT count(*) FROM queue q WHERE q.event_seq = e.seq AND ` + isPauseExpired + `) > 0
	FROM events e CROSS JOIN tenants t WHERE t.id = e.tenant_id AND `

var selectPruneCandidatesBySeq = sqldb.BuildBulkSelect(selectPruneCandidates + `e.seq = $1`)

func scanPruneCandidate(row sqldb.Row) (c pruneCandidate, err error) {
	err = row.Scan(&c.seq, &c.tenant, &c.tenantKey, &c.openEventSeq, &c.cost, &c.hasSubjects, &c.hasNovelty, &c.isExpired, &c.hasExpiredPause)
	return c, err
}

func (c pruneCandidate) getCost() int     { return c.cost }
func (c pruneCandidate) isRetained() bool { return !c.isExpired }

// truncateBatchByCost keeps a transaction short when events are large or have many deliveries.
func truncateBatchByCost[T any](items []T, getCost func(T) int) []T {
	totalCost := 0
	for i, item := range items {
		totalCost += getCost(item)
		if totalCost > maxBatchCost {
			return items[:i+1]
		}
	}
	return items
}

// PruneEvents deletes the expired events, and fails the expired paused deliveries, in the batch that follows afterSeq.
// It returns the last Seq that it examined, or afterSeq if there was none, and whether more candidates may follow.
func (s *Store) PruneEvents(ctx context.Context, afterSeq domain.Seq, retention Retention) (lastSeq domain.Seq, hasMore bool, err error) {
	failedCutoff := slices.MinFunc([]time.Time{retention.Failed, retention.Finished}, time.Time.Compare)
	candidates, err := collectRows(s.NewReader(ctx).withIndexPlan(), selectPruneCandidates+`e.seq > $1 AND e.seq < $4 ORDER BY e.seq LIMIT $5`,
		sqldb.Args{afterSeq, domain.GetFirstSeqAt(failedCutoff), failedCutoff, domain.GetFirstSeqAt(retention.Finished), pruneBatchSize}, scanPruneCandidate)
	if err != nil || len(candidates) == 0 {
		return afterSeq, false, err
	}
	batch := truncateBatchByCost(candidates, pruneCandidate.getCost)
	lastSeq, hasMore = batch[len(batch)-1].seq, len(candidates) == pruneBatchSize || len(batch) < len(candidates)
	expired := slices.DeleteFunc(batch, func(c pruneCandidate) bool { return c.isRetained() && !c.hasExpiredPause })
	if len(expired) == 0 {
		return lastSeq, hasMore, nil
	}
	if err := s.pruneUnlessCorrupt(ctx, expired, failedCutoff); err != nil {
		return afterSeq, false, err
	}
	return lastSeq, hasMore, nil
}

// pruneUnlessCorrupt bisects a batch that meets a corrupt page, so that only the events on that page remain.
func (s *Store) pruneUnlessCorrupt(ctx context.Context, candidates []pruneCandidate, failedCutoff time.Time) error {
	err := s.RunTransaction(ctx, func(tx *Tx) error { return tx.deleteExpiredEvents(candidates, failedCutoff) })
	if !errors.Is(err, domain.ErrCorrupt) {
		return err
	}
	if len(candidates) == 1 {
		s.config.Log.Error("an expired event is on a corrupt database page, and cannot be pruned",
			"tenant", candidates[0].tenant, "seq", int64(candidates[0].seq), "error", err)
		return nil
	}
	if err := s.pruneUnlessCorrupt(ctx, candidates[:len(candidates)/2], failedCutoff); err != nil {
		return err
	}
	return s.pruneUnlessCorrupt(ctx, candidates[len(candidates)/2:], failedCutoff)
}

// deleteExpiredEvents checks the candidates again under lock, because one may have been replayed.
func (tx *Tx) deleteExpiredEvents(candidates []pruneCandidate, failedCutoff time.Time) error {
	tenants := make([]string, len(candidates))
	var pausedSeqs []domain.Seq
	for i, c := range candidates {
		tenants[i] = c.tenant
		if c.hasExpiredPause {
			pausedSeqs = append(pausedSeqs, c.seq)
		}
	}
	tx.forceIndexPlans()
	tx.LockTenants(tenants...)
	cutoffSeq := domain.GetFirstSeqAt(failedCutoff)
	if err := tx.failExpiredPauses(pausedSeqs, cutoffSeq); err != nil {
		return err
	}
	argRows := buildArgRows(candidates, func(c pruneCandidate) sqldb.Args { return sqldb.Args{c.seq, cutoffSeq, failedCutoff} })
	var current []pruneCandidate
	if err := tx.queryBulk(selectPruneCandidatesBySeq, argRows, appendEachRow(&current, scanPruneCandidate)); err != nil {
		return err
	}
	return tx.deleteEvents(slices.DeleteFunc(current, pruneCandidate.isRetained))
}

var (
	deleteRecipients = sqldb.BuildBulkDelete("condition_recipients", `open_event_seq = $1`, "")
	// The first occurrence of a value keeps its row. See forceIndexPrefix for the IN.
	deleteRepeatedNovelty = sqldb.BuildBulkDelete("novelty", `event_seq = $1 AND $1 > (SELECT f.event_seq FROM novelty f
		WHERE f.tenant_id IN (novelty.tenant_id, novelty.tenant_id) AND f.value_hash = novelty.value_hash ORDER BY f.tenant_id, f.event_seq LIMIT 1)`, "")
	// A reference stays as long as a novelty row of its event, so that an erasure finds that row.
	deleteUnneededReferences = sqldb.BuildBulkDelete("subject_references", `seq = $1 AND NOT EXISTS (SELECT 1 FROM novelty n WHERE n.event_seq = $1)`, "")

	deleteEventRows = []sqldb.Query{
		sqldb.BuildBulkDelete("attempts", `event_seq = $1`, ""),
		sqldb.BuildBulkDelete("deliveries", `event_seq = $1`, ""),
		sqldb.BuildBulkDelete("events", `seq = $1`, ""),
	}
)

func (tx *Tx) deleteEvents(events []pruneCandidate) error {
	var seqs, openEventSeqs, seqsWithSubjects, seqsWithNovelty []domain.Seq
	maxSeqByTenant := map[domain.TenantKey]domain.Seq{}
	for _, e := range events {
		seqs = append(seqs, e.seq)
		maxSeqByTenant[e.tenantKey] = max(maxSeqByTenant[e.tenantKey], e.seq)
		if e.openEventSeq != 0 {
			openEventSeqs = append(openEventSeqs, e.openEventSeq)
		}
		if e.hasSubjects {
			seqsWithSubjects = append(seqsWithSubjects, e.seq)
		}
		if e.hasNovelty {
			seqsWithNovelty = append(seqsWithNovelty, e.seq)
		}
	}
	for tenant, seq := range maxSeqByTenant {
		tx.bufferWrite(`UPDATE tenants SET pruned_through_seq = $2 WHERE id = $1 AND pruned_through_seq < $2`, tenant, seq)
	}
	tx.bufferBulkWrite(deleteRecipients, buildSingleArgRows(openEventSeqs))
	tx.bufferBulkWrite(deleteRepeatedNovelty, buildSingleArgRows(seqsWithNovelty))
	tx.bufferBulkWrite(deleteUnneededReferences, buildSingleArgRows(seqsWithSubjects))
	for _, query := range deleteEventRows {
		tx.bufferBulkWrite(query, buildSingleArgRows(seqs))
	}
	return tx.dequeueEvents(seqs)
}
