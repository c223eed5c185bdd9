package store

import (
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

const selectQueueRow = `SELECT q.event_seq, q.destination_id, q.ordering_hash, q.generation, q.due_at = $3 FROM queue q
	WHERE q.event_seq = $1 AND q.destination_id = $2`

var (
	selectQueueRows    = sqldb.BuildBulkSelect(selectQueueRow)
	selectOrphanedJobs = sqldb.BuildBulkSelect(selectQueueRow + ` AND NOT EXISTS (SELECT 1 FROM events e WHERE e.seq = q.event_seq)`)
)

// LoadJobsWithoutEvents is LoadJobs for deliveries whose event is on a corrupt page. Each job's event has only its Seq.
func (r Reader) LoadJobsWithoutEvents(keys []domain.DeliveryKey, destinations map[domain.DestinationKey]DestinationWithHealth) ([]domain.Job, error) {
	return r.appendJobsWithoutEvents(nil, selectQueueRows, keys, destinations)
}

func (r Reader) appendJobsWithoutEvents(
	jobs []domain.Job, query sqldb.Query, keys []domain.DeliveryKey, destinations map[domain.DestinationKey]DestinationWithHealth,
) ([]domain.Job, error) {
	argRows := buildArgRows(keys, func(key domain.DeliveryKey) sqldb.Args { return sqldb.Args{key.Event, key.Destination, dueBlocked} })
	err := r.queryBulk(query, argRows, appendEachRow(&jobs, func(row sqldb.Row) (domain.Job, error) {
		job := domain.Job{Event: &domain.Event{}}
		var key domain.DestinationKey
		err := row.Scan(&job.Event.Seq, &key, &job.OrderingHash, &job.Generation, &job.IsBlocked)
		job.Destination = destinations[key].Destination
		return job, err
	}))
	return jobs, err
}
