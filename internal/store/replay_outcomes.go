package store

import (
	"context"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// The outcomes of a replay are counted by a background job, so that recording an attempt costs nothing for them.

var (
	insertReplayDeliveries = sqldb.BuildBulkInsert("replay_deliveries", `replay_id, event_seq, destination_id`, "")
	deleteReplayDeliveries = sqldb.BuildBulkDelete("replay_deliveries", `replay_id = $1 AND event_seq = $2 AND destination_id = $3`,
		`RETURNING event_seq, destination_id`)
)

func buildReplayDeliveryRows(replayID string, keys []domain.DeliveryKey) []sqldb.Args {
	return buildArgRows(keys, func(key domain.DeliveryKey) sqldb.Args { return sqldb.Args{replayID, key.Event, key.Destination} })
}

// TrackReplayDeliveries counts keys as pending in a saved replay.
func (tx *Tx) TrackReplayDeliveries(replayID string, keys []domain.DeliveryKey) {
	tx.bufferBulkWrite(insertReplayDeliveries, buildReplayDeliveryRows(replayID, keys))
	tx.addReplayCounts(replayID, len(keys), 0, 0)
}

func (tx *Tx) addReplayCounts(replayID string, pendingCount, successCount, failureCount int) {
	tx.bufferWrite(`UPDATE replays SET pending_count = pending_count + $2, success_count = success_count + $3, failure_count = failure_count + $4
		WHERE public_id = $1`, replayID, pendingCount, successCount, failureCount)
}

// ListPendingReplayIDs returns the replays that have deliveries with no counted outcome.
func (r Reader) ListPendingReplayIDs() ([]string, error) {
	return collectRows(r, `SELECT public_id FROM replays WHERE pending_count > 0 ORDER BY public_id`, nil, scanValue[string])
}

// A replayedDelivery is the state of a tracked delivery.
type replayedDelivery struct {
	key       domain.DeliveryKey
	isPending bool
	// reasonLength is 0 for a success, and -1 if the delivery was deleted.
	reasonLength int
}

// CountReplayOutcomes counts the outcomes among one batch of a replay's tracked deliveries, starting after the key after.
// It returns the start of the next batch, which is zero after the last, and whether any delivery had finished.
func (s *Store) CountReplayOutcomes(ctx context.Context, replayID string, after domain.DeliveryKey) (next domain.DeliveryKey, hasFinished bool, err error) {
	deliveries, err := collectRows(s.NewReader(ctx).withIndexPlan(), `SELECT d.event_seq, d.destination_id, `+queueRowCount+` > 0,
		COALESCE((SELECT length(y.reason) FROM deliveries y WHERE y.event_seq = d.event_seq AND y.destination_id = d.destination_id), -1)
		FROM replay_deliveries d WHERE d.replay_id = $1 AND (d.event_seq, d.destination_id) > ($2, $3)
		ORDER BY d.event_seq, d.destination_id LIMIT $4`,
		sqldb.Args{replayID, after.Event, after.Destination, maxScanEntries}, func(row sqldb.Row) (d replayedDelivery, err error) {
			err = row.Scan(&d.key.Event, &d.key.Destination, &d.isPending, &d.reasonLength)
			return d, err
		})
	if len(deliveries) == maxScanEntries {
		next = deliveries[maxScanEntries-1].key
	}
	var finishedKeys []domain.DeliveryKey
	reasonLengths := map[domain.DeliveryKey]int{}
	for _, d := range deliveries {
		if !d.isPending {
			finishedKeys, reasonLengths[d.key] = append(finishedKeys, d.key), d.reasonLength
		}
	}
	if err != nil || len(finishedKeys) == 0 {
		return next, false, err
	}
	return next, true, s.RunTransaction(ctx, func(tx *Tx) error { return tx.recordReplayOutcomes(replayID, finishedKeys, reasonLengths) })
}

// recordReplayOutcomes counts only the rows that it deletes, so that two nodes cannot both count one.
func (tx *Tx) recordReplayOutcomes(replayID string, keys []domain.DeliveryKey, reasonLengths map[domain.DeliveryKey]int) error {
	tx.forceIndexPlans()
	var deletedKeys []domain.DeliveryKey
	if err := tx.queryBulk(deleteReplayDeliveries, buildReplayDeliveryRows(replayID, keys), appendEachRow(&deletedKeys, scanDeliveryKey)); err != nil {
		return err
	}
	var successCount, failureCount int
	for _, key := range deletedKeys {
		if reasonLengths[key] == 0 {
			successCount++
		} else if reasonLengths[key] > 0 {
			failureCount++
		}
	}
	tx.addReplayCounts(replayID, -len(deletedKeys), successCount, failureCount)
	return nil
}
