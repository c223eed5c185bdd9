package store

import (
	"maps"
	"slices"
	"time"

	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A QueueEntry is a pending delivery near the front of a destination's queue.
type QueueEntry struct {
	EventSeq domain.Seq
	DueAt    time.Time
	Size     int // of the payload
}

// IsLowPriority reports whether the delivery is sent only when nothing else is due.
func (e QueueEntry) IsLowPriority() bool { return e.DueAt.Equal(dueLowPriority) }

// IsBlocked reports whether the delivery waits for an earlier one of its ordering group.
func (e QueueEntry) IsBlocked() bool { return e.DueAt.Equal(dueBlocked) }

const selectQueueFront = `SELECT destination_id, event_seq, due_at, payload_size FROM queue WHERE destination_id = $1 AND due_at >= 0 AND `

var peekQueuesQuery = buildPeekQueuesQuery(`0`)

func buildPeekQueuesQuery(dueFloor string) sqldb.Query {
	return sqldb.BuildBulkSelect(`SELECT * FROM (` + selectQueueFront + `due_at > ` + dueFloor + ` AND due_at < $3 ORDER BY due_at, event_seq LIMIT $2) AS scheduled
		UNION ALL SELECT * FROM (` + selectQueueFront + `due_at = 0 ORDER BY due_at, event_seq LIMIT $2) AS low_priority`)
}

// PeekQueues returns, for each destination, up to its limit of entries by due time, and then as many low-priority entries.
func (r Reader) PeekQueues(limits map[domain.DestinationKey]int) (map[domain.DestinationKey][]QueueEntry, error) {
	argRows := make([]sqldb.Args, 0, len(limits))
	query, floors, now := peekQueuesQuery, r.store.floors.due.Load(), r.store.GetTime()
	if floors != nil {
		query = peekQueuesAboveFloor
	}
	for key, limit := range limits {
		if floors != nil {
			argRows = append(argRows, sqldb.Args{key, limit, dueBlocked, floors.getDueFloor(key, now)})
		} else {
			argRows = append(argRows, sqldb.Args{key, limit, dueBlocked})
		}
	}
	entries := make(map[domain.DestinationKey][]QueueEntry, len(limits))
	return entries, r.queryBulk(query, argRows, func(row sqldb.Row) error {
		var key domain.DestinationKey
		var entry QueueEntry
		err := row.Scan(&key, &entry.EventSeq, &entry.DueAt, &entry.Size)
		entries[key] = append(entries[key], entry)
		return err
	})
}

// GroupEntries holds entries of one destination's ordering groups.
type GroupEntries = map[domain.OrderingHash][]QueueEntry

const groupEntryColumns = `destination_id, ordering_hash, event_seq, due_at, payload_size`

var peekGroupsQuery = sqldb.BuildBulkSelect(`SELECT ` + groupEntryColumns + ` FROM queue
	WHERE destination_id = $1 AND ordering_hash = $2 AND ordering_hash <> 0 ORDER BY due_at, event_seq LIMIT $3`)

// PeekOrderingGroups returns, for each ordering group, up to its limit of entries in the order in which they must be sent.
func (r Reader) PeekOrderingGroups(limits map[domain.DestinationKey]map[domain.OrderingHash]int) (map[domain.DestinationKey]GroupEntries, error) {
	var argRows, floorRows []sqldb.Args
	entries := make(map[domain.DestinationKey]GroupEntries, len(limits))
	for key, groupLimits := range limits {
		entries[key] = GroupEntries{}
		for orderingHash, limit := range groupLimits {
			group := orderingGroup{key, orderingHash}
			if floor, hasFloor := r.store.floors.groups.Get(group); hasFloor {
				floorRows = append(floorRows, buildFloorArgs(group, floor, limit))
			} else {
				argRows = append(argRows, sqldb.Args{key, orderingHash, limit})
			}
		}
	}
	query := peekGroupsQuery
	if len(floorRows) > 0 { // one statement for all groups saves a round trip; the zero floor is valid
		for _, arguments := range argRows {
			floorRows = append(floorRows, sqldb.Args{arguments[0], arguments[1], 0, 0, arguments[2]})
		}
		query, argRows = peekGroupsAboveFloor, floorRows
	}
	return entries, r.queryBulk(query, argRows, func(row sqldb.Row) error {
		var group orderingGroup
		var entry QueueEntry
		if err := row.Scan(&group.destination, &group.orderingHash, &entry.EventSeq, &entry.DueAt, &entry.Size); err != nil {
			return err
		}
		entries[group.destination][group.orderingHash] = append(entries[group.destination][group.orderingHash], entry)
		return nil
	})
}

var selectJobs = sqldb.BuildBulkSelect(`SELECT ` + eventColumns + `, CASE WHEN length(e.data) <= $6 THEN e.data END, length(e.data),
		q.destination_id, q.ordering_hash, q.due_at = $3, q.generation, q.attempt_count + 1,
		(SELECT count(*) + 1 FROM attempts a WHERE a.event_seq = q.event_seq AND a.destination_id = q.destination_id)
		FROM queue q CROSS JOIN events e WHERE q.event_seq = $1 AND q.destination_id = $2 AND e.seq = q.event_seq
		AND ($4 OR (SELECT x.revision FROM destinations x WHERE x.id = $2) = $5)`)

// LoadJobs loads those of keys that are still pending, in order. It claims nothing. Each job's Destination is taken from destinations.
// Its event has IsSuppressed set if a suppression applies, and no Data if the payload is unreadable.
//
// It omits deliveries whose destination has a newer revision than in destinations, because the event may have been
// published after that change was acknowledged. The change wakes the dispatcher again.
func (r Reader) LoadJobs(keys []domain.DeliveryKey, destinations map[domain.DestinationKey]DestinationWithHealth) ([]domain.Job, error) {
	argRows := buildArgRows(keys, func(key domain.DeliveryKey) sqldb.Args {
		d := destinations[key.Destination].Destination
		return sqldb.Args{key.Event, key.Destination, dueBlocked, d.IsDeleted, d.Revision, maxInlinePayloadSize}
	})
	jobs := make([]domain.Job, 0, len(keys))
	// A large payload is read once, however many jobs share it.
	largeEvents := map[domain.Seq]Event{}
	err := r.queryBulk(selectJobs, argRows, func(row sqldb.Row) (err error) {
		var job domain.Job
		var key domain.DestinationKey
		var size int
		job.Event, err = r.store.scanEvent(row, &size, &key, &job.OrderingHash, &job.IsBlocked, &job.Generation, &job.AttemptSinceReplay, &job.AttemptNumber)
		if err != nil {
			return err
		}
		if shared, ok := largeEvents[job.Event.Seq]; ok {
			job.Event = shared.Event
		} else if size > maxInlinePayloadSize {
			largeEvents[job.Event.Seq] = Event{Event: job.Event, Size: size}
		}
		job.Destination = destinations[key].Destination
		job.Event.Tenant = job.Destination.Tenant
		jobs = append(jobs, job)
		return nil
	})
	if err == nil {
		err = r.loadLargePayloads(slices.Collect(maps.Values(largeEvents)))
	}
	if err != nil || len(jobs) == len(keys) {
		return jobs, err
	}
	// A delivery whose event row was deleted manually must fail, or it would block the front of its queue permanently.
	return r.appendJobsWithoutEvents(jobs, selectOrphanedJobs, keys, destinations)
}
