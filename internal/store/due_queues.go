package store

import (
	"context"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const (
	// withQueuedDestinations is a skip scan: it takes one index lookup for each destination that has pending deliveries.
	withQueuedDestinations = `WITH RECURSIVE queued (destination_id) AS (
		SELECT min(destination_id) FROM queue WHERE due_at >= 0
		UNION ALL
		SELECT (SELECT min(q.destination_id) FROM queue q WHERE q.destination_id > queued.destination_id AND q.due_at >= 0)
		FROM queued WHERE queued.destination_id IS NOT NULL) `

	fromQueues = ` FROM queued CROSS JOIN destinations x CROSS JOIN tenants t
		WHERE x.id = queued.destination_id AND t.id = x.tenant_id AND NOT t.is_deleted`
	isUnpaused = `(x.state <> 'paused' OR x.is_deleted)`
)

// A DueQueue describes a destination that has pending deliveries.
type DueQueue struct {
	At       time.Time // the earliest due time; deliveries that will fail without a request are due at once
	Revision int64     // of the destination
}

// ListDueQueues returns the destinations that have pending deliveries and are not paused. On PostgreSQL it also sets their due floors.
func (r Reader) ListDueQueues() (map[domain.DestinationKey]DueQueue, error) {
	queues := map[domain.DestinationKey]DueQueue{}
	floors := &dueFloors{polledAt: r.store.GetTime(), earliestDueAt: map[domain.DestinationKey]time.Time{}}
	hasFloors := r.store.isPostgres()
	err := r.withIndexPlan().queryRows(withQueuedDestinations+`SELECT x.id, x.revision, `+isUnpaused+`, CASE WHEN x.is_deleted OR x.state <> 'active' THEN 0
		ELSE (SELECT min(q.due_at) FROM queue q WHERE q.destination_id = x.id AND q.due_at >= 0) END`+fromQueues, nil,
		func(row sqldb.Row) error {
			var key domain.DestinationKey
			var queue DueQueue
			var isListed bool
			err := row.Scan(&key, &queue.Revision, &isListed, &queue.At)
			if isListed {
				queues[key] = queue
			}
			if hasFloors && queue.At.Before(floors.polledAt) {
				floors.earliestDueAt[key] = queue.At
			}
			return err
		})
	if hasFloors && err == nil {
		r.store.floors.due.Store(floors)
	}
	return queues, err
}

// GetBacklog counts the pending deliveries, and finds the earliest past due time outside paused destinations and range replays.
func (s *Store) GetBacklog(ctx context.Context) (telemetry.Backlog, error) {
	var backlog telemetry.Backlog
	var earliestDueAt time.Time
	_, err := s.NewReader(ctx).withIndexPlan().queryRow(withQueuedDestinations+`SELECT (SELECT count(*) FROM queue),
		COALESCE(min((SELECT min(q.due_at) FROM queue q WHERE q.destination_id = x.id AND q.due_at >= 0 AND q.due_at > 0)), $1)`+fromQueues+` AND `+isUnpaused,
		sqldb.Args{dueBlocked}, &backlog.PendingCount, &earliestDueAt)
	if earliestDueAt.Before(s.GetTime()) {
		backlog.OldestDueAt = earliestDueAt
	}
	return backlog, err
}
