package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
)

// A Delivery is a stored delivery.
type Delivery struct {
	tidings.Delivery
	Key          domain.DeliveryKey
	IsSuppressed bool
}

const (
	deliveryColumns = `SELECT d.event_seq, d.destination_id, t.name, e.public_id, e.type, e.class, ` + isEventSuppressed + `, x.public_id,
		x.is_deleted, d.reason, d.is_dismissed, COALESCE(q.due_at, -1), COALESCE(a.number, 0), COALESCE(a.status, 0), COALESCE(a.failure, ''),
		COALESCE((SELECT h.event_seq FROM queue h WHERE h.destination_id = q.destination_id AND h.ordering_hash = q.ordering_hash` + groupHeadSuffix + `), 0)`

	deliveryTables = ` deliveries d CROSS JOIN events e CROSS JOIN tenants t CROSS JOIN destinations x
		LEFT JOIN queue q ON q.event_seq = d.event_seq AND q.destination_id = d.destination_id
		LEFT JOIN attempts a ON a.event_seq = d.event_seq AND a.destination_id = d.destination_id AND a.started_at =
			(SELECT max(z.started_at) FROM attempts z WHERE z.event_seq = d.event_seq AND z.destination_id = d.destination_id)`
	deliveryJoins = `e.seq = d.event_seq AND t.id = e.tenant_id AND NOT t.is_deleted AND x.id = d.destination_id`

	// queueRowCount is 1 if delivery d is pending, and otherwise 0.
	queueRowCount = `(SELECT count(*) FROM queue z WHERE z.event_seq = d.event_seq AND z.destination_id = d.destination_id)`
)

func scanDelivery(row sqldb.Row) (d Delivery, err error) {
	var class domain.EventClass
	var dueAt time.Time
	var groupHead domain.Seq
	err = row.Scan(&d.Key.Event, &d.Key.Destination, &d.Tenant, &d.EventID, &d.EventType, &class, &d.IsSuppressed, &d.DestinationID,
		&d.DestinationDeleted, &d.Reason, &d.Dismissed, &dueAt, &d.AttemptCount, &d.LastStatus, &d.LastFailure, &groupHead)
	d.ID, d.CreatedAt, d.Test = d.Key.FormatID(), d.Key.Event.GetTime(), class == domain.ClassTest
	d.Withheld = d.IsSuppressed
	switch isQueued := !dueAt.Before(dueLowPriority); {
	case isQueued:
		d.State = tidings.Pending
	case d.Reason != "":
		d.State = tidings.Failed
	default:
		d.State = tidings.Succeeded
	}
	if dueAt.Equal(dueBlocked) {
		d.BlockedBy = domain.DeliveryKey{Event: groupHead, Destination: d.Key.Destination}.FormatID()
	} else if dueAt.After(dueLowPriority) {
		d.NextAttemptAt = dueAt
	}
	return d, err
}

// GetDelivery returns one delivery, without its attempts.
func (r Reader) GetDelivery(key domain.DeliveryKey) (Delivery, error) {
	return requireOneRow(r.withIndexPlan(), "delivery", deliveryColumns+` FROM`+deliveryTables+
		` WHERE d.event_seq = $1 AND d.destination_id = $2 AND `+deliveryJoins, buildDeliveryArgs(key), scanDelivery)
}

// An Attempt is a stored attempt.
type Attempt struct {
	tidings.Attempt
	Key      domain.DeliveryKey
	Revision int64 // of the destination at the time
	IsReplay bool  // the first attempt after a replay
}

const selectDeliveryAttempts = `SELECT event_seq, destination_id, number, started_at, duration, status, destination_revision, profile, failure, error,
	location, response, is_replay, response_header_size, is_response_truncated FROM attempts WHERE event_seq = $1 AND destination_id = $2`

func (s *Store) scanAttempt(row sqldb.Row) (a Attempt, err error) {
	var duration time.Duration
	var location, response []byte
	var headerSize int
	err = row.Scan(&a.Key.Event, &a.Key.Destination, &a.Number, &a.StartedAt, &duration, &a.Status, &a.Revision, &a.Profile, &a.Failure, &a.Error,
		&location, &response, &a.IsReplay, &headerSize, &a.ResponseTruncated)
	if err == nil {
		err = s.decryptColumns(true, a.Key.Event, &location, &response)
	}
	headerSize = min(max(headerSize, 0), len(response)) // an erasure empties only the response
	a.ResponseHeaders, a.ResponseHeadersTruncated = domain.DecodeResponseHeader(toValidText(response[:headerSize]))
	a.DurationMs, a.Location, a.Response = duration.Milliseconds(), toValidText(location), toValidText(response[headerSize:])
	return a, err
}

// ListAttempts returns the attempts of d, oldest first.
func (r Reader) ListAttempts(d Delivery) ([]Attempt, error) {
	attempts, err := collectRows(r, selectDeliveryAttempts, buildDeliveryArgs(d.Key), r.store.scanAttempt)
	slices.SortFunc(attempts, func(a, b Attempt) int { return cmp.Or(a.Number-b.Number, a.StartedAt.Compare(b.StartedAt)) })
	return attempts, err
}

func toValidText(data []byte) string { return strings.ToValidUTF8(string(data), "\uFFFD") }

// A DeliveryStatus is pending, failed if it has a Reason, and otherwise succeeded.
type DeliveryStatus struct {
	IsPending bool
	// HasScheduledRetry is set if the delivery is pending, is not blocked, and is not due yet.
	HasScheduledRetry bool
	IsDismissed       bool
	Reason            tidings.Reason
}

var selectDeliveryStatuses = sqldb.BuildBulkSelect(`SELECT d.event_seq, d.destination_id, d.reason, d.is_dismissed,
	COALESCE((SELECT z.due_at FROM queue z WHERE z.event_seq = d.event_seq AND z.destination_id = d.destination_id), -1)
	FROM deliveries d WHERE d.event_seq = $1`)

// LoadDeliveryStatuses returns the status of every delivery of events.
func (r Reader) LoadDeliveryStatuses(events []domain.Seq) (map[domain.DeliveryKey]DeliveryStatus, error) {
	statuses, now := map[domain.DeliveryKey]DeliveryStatus{}, r.store.GetTime()
	return statuses, r.withIndexPlan().queryBulk(selectDeliveryStatuses, buildSingleArgRows(events), func(row sqldb.Row) error {
		var key domain.DeliveryKey
		var status DeliveryStatus
		var dueAt time.Time
		err := row.Scan(&key.Event, &key.Destination, &status.Reason, &status.IsDismissed, &dueAt)
		status.IsPending, status.HasScheduledRetry = !dueAt.Before(dueLowPriority), dueAt.After(now) && !dueAt.Equal(dueBlocked)
		statuses[key] = status
		return err
	})
}
