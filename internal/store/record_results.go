package store

import (
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	isCurrentGeneration = `event_seq = $1 AND destination_id = $2 AND generation = $3`

	attemptColumns = `event_seq, destination_id, started_at, number, duration, status, destination_revision, profile, failure, error, location, response, is_replay,
		response_header_size, is_response_truncated`
)

// buildUnlessErased returns an expression that is empty if the event was erased, and otherwise parameter.
// A response can arrive after the erasure, and must then never be written to a page. A test event (class 3) can have no data.
func buildUnlessErased(parameter string) string {
	return `CASE WHEN length(` + parameter + `) = 0 OR (SELECT length(e.data) > 0 OR e.class = 3 FROM events e WHERE e.seq = $1) THEN ` + parameter + ` ELSE '' END, `
}

var (
	deleteFinished = sqldb.BuildBulkDelete("queue", isCurrentGeneration, "")
	insertAttempts = sqldb.BuildBulkInsertValues("attempts", attemptColumns, `$1, $2, $3, $4, $5, $6, $7, $8, $9, `+
		buildUnlessErased("$10")+buildUnlessErased("$11")+buildUnlessErased("$12")+`$13, $14, $15`, `ON CONFLICT DO NOTHING`)
)

// RecordResults inserts the attempts of locked tenants, and updates the deliveries of those results that pass the fence.
// It is idempotent, so it can be repeated after a commit whose outcome is unknown.
func (tx *Tx) RecordResults(results []*domain.Result, passesFence Fence) {
	var retryRows, failureRows, finishedRows []sqldb.Args
	var groups orderingGroupSet
	lastHealthResults := map[domain.DestinationKey]*domain.Result{}
	for _, result := range results {
		if !passesFence(result.Node) {
			continue
		}
		seq, d := result.Event.Seq, result.Destination
		if result.State == tidings.Pending {
			retryRows = append(retryRows, sqldb.Args{seq, d.Key, result.Generation, result.DueAt, result.AttemptSinceReplay})
		} else {
			finishedRows = append(finishedRows, sqldb.Args{seq, d.Key, result.Generation})
			groups.addGroup(d.Key, result.OrderingHash)
		}
		if result.State == tidings.Failed {
			failureRows = append(failureRows, sqldb.Args{seq, d.Key, result.Generation, result.Reason, isDeadLetter(result.Event, result.Reason)})
		}
		tx.queueDeliveryEvent(result)
		if result.Health != nil {
			lastHealthResults[d.Key] = result
		}
		if result.DisabledReason != "" {
			tx.DisableDestination(d, result.DisabledReason)
		}
	}
	tx.insertAttempts(results...)
	tx.bufferRepeatedWrite(`UPDATE queue SET due_at = $4, attempt_count = $5 WHERE `+isCurrentGeneration, retryRows)
	tx.bufferRepeatedWrite(`UPDATE deliveries SET reason = $4, is_dead_letter = $5 WHERE event_seq = $1 AND destination_id = $2
		AND EXISTS (SELECT 1 FROM queue q WHERE q.event_seq = $1 AND q.destination_id = $2 AND q.generation = $3)`, failureRows)
	tx.bufferBulkWrite(deleteFinished, finishedRows)
	tx.scheduleGroupHeads(groups, tx.store.GetTime())
	for _, result := range lastHealthResults {
		tx.saveHealth(result.Destination, *result.Health)
	}
}

func (tx *Tx) insertAttempts(results ...*domain.Result) {
	argRows := make([]sqldb.Args, 0, len(results))
	for _, result := range results {
		e, d, a := result.Event, result.Destination, result.Attempt
		if a == nil {
			continue
		}
		response := a.Response
		if len(a.ResponseHeader) > 0 {
			response = slices.Concat(a.ResponseHeader, a.Response)
		}
		// Responses are always encrypted, because they often echo the URL or a header.
		argRows = append(argRows, sqldb.Args{e.Seq, d.Key, a.StartedAt, result.AttemptNumber, a.Duration, a.Status, d.Revision, d.Profile, a.Failure, a.Error,
			tx.store.encryptColumn(true, e.Seq, []byte(a.Location)), tx.store.encryptColumn(true, e.Seq, response),
			result.Generation != e.Seq && result.AttemptSinceReplay == 1, len(a.ResponseHeader), a.IsResponseTruncated})
	}
	tx.bufferBulkWrite(insertAttempts, argRows)
}

// InsertTestDelivery stores a test delivery, which is failed until RecordTestResult updates it. It sets e.Seq,
// and sets e.ID to the delivery's id. An event without data represents the profile's own test body.
func (tx *Tx) InsertTestDelivery(e *domain.Event, d *domain.Destination) error {
	batch := tx.NewEventBatch()
	if _, err := batch.StartBatch(); err != nil {
		return err
	}
	e.Seq = batch.AllocateSeq()
	e.ID = domain.DeliveryKey{Event: e.Seq, Destination: d.Key}.FormatID()
	batch.AddEvent(e, d.TenantKey, nil)
	batch.WriteRows()
	tx.bufferBulkWrite(insertDeliveries, []sqldb.Args{{e.Seq, d.Key, tidings.TestFailed, false}})
	return nil
}

// RecordTestResult stores the result of a test delivery, unless the delivery was deleted.
func (tx *Tx) RecordTestResult(result *domain.Result) error {
	exists, err := tx.queryRow(`UPDATE deliveries SET reason = $3 WHERE event_seq = $1 AND destination_id = $2 RETURNING 1`,
		sqldb.Args{result.Event.Seq, result.Destination.Key, result.Reason}, new(int))
	if exists {
		tx.insertAttempts(result)
	}
	return err
}
