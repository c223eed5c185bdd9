package store

import (
	"github.com/tidings/tidings/internal/domain"
)

// isWithheldClose tests whether e closes a condition, was withheld from a destination or the feed, and has not been emitted again.
// Step 4 is condition.Closed. The additions keep the planner from choosing events_closing.
const isWithheldClose = `e.condition_step + 0 = 4 AND e.open_event_seq + 0 <> 0 AND (e.is_suppressed OR ` + hasSuppressedDelivery + `)`

const (
	hasSuppressedDelivery   = `(SELECT count(*) FROM deliveries d WHERE d.event_seq = e.seq AND d.reason || '' = 'suppressed') > 0`
	conditionRecipientCount = `(SELECT count(*) FROM condition_recipients r WHERE r.open_event_seq = e.open_event_seq)`
)

// A WithheldEvent is an event of a condition that a suppression withheld.
type WithheldEvent struct {
	Event
	Subjects [][]byte
}

// ListWithheldCloses returns the close events that s withheld and that no remaining suppression covers, so s must be deleted first.
// It omits a condition that was never visible, because it both opened and closed during s.
func (r Reader) ListWithheldCloses(s Suppression) ([]domain.Seq, error) {
	var b queryBuilder
	b.forceIndexPrefix("s.subject_hash", s.Subject)
	b.filterByTenant("s.tenant_id", s.TenantKey)
	b.addPredicate(`e.seq = s.seq AND t.id = e.tenant_id AND NOT t.is_deleted AND ` + isWithheldClose + ` AND NOT ` + hasSuppressedSubject)
	b.addPredicate(`(e.open_event_seq + 0 < ? OR `+conditionRecipientCount+` > 0
		OR (SELECT count(*) FROM events o WHERE o.seq = e.open_event_seq AND o.is_suppressed) = 0)`, domain.GetFirstSeqAt(s.CreatedAt))
	sql := `SELECT s.seq FROM subject_references s CROSS JOIN events e CROSS JOIN tenants t` + b.buildOrderedClauses(ascending, "s.tenant_id", "s.seq")
	return collectRows(r.withIndexPlan(), sql, b.args, scanValue[domain.Seq])
}

// GetWithheldClose returns one of the events of ListWithheldCloses.
func (r Reader) GetWithheldClose(seq domain.Seq) (WithheldEvent, error) {
	event, err := r.GetEventBySeq(seq)
	if err != nil {
		return WithheldEvent{}, err
	}
	id := EventID{event.TenantKey, event.ID}
	subjectsByID, err := r.withIndexPlan().LoadEventSubjects([]EventID{id})
	return WithheldEvent{event, subjectsByID[id]}, err
}

// ReemitClose stores a copy of a withheld close of a locked tenant, with a new id, and queues it for the keys of orderingHashes.
// The copy replaces the original as the close of its condition.
func (tx *Tx) ReemitClose(withheld WithheldEvent, orderingHashes OrderingHashes) error {
	if _, err := tx.addEventCopy(withheld, orderingHashes); err != nil {
		return err
	}
	tx.bufferWrite(`UPDATE events SET open_event_seq = 0 WHERE seq = $1`, withheld.Seq)
	return nil
}

// OrderingHashes holds the destinations of an event, each with the event's ordering hash at that destination.
type OrderingHashes = map[*domain.Destination]domain.OrderingHash

func (tx *Tx) addEventCopy(withheld WithheldEvent, orderingHashes OrderingHashes) (eventID string, err error) {
	batch := tx.NewEventBatch()
	if _, err := batch.StartBatch(); err != nil {
		return "", err
	}
	event := *withheld.Event.Event
	event.Seq, event.ID, event.IsSuppressed = batch.AllocateSeq(), domain.NewID(), false
	batch.AddEvent(&event, withheld.TenantKey, withheld.Subjects)
	// As for a replay, a generation of its own starts the retry window now rather than at OccurredAt.
	generation := batch.AllocateSeq()
	for destination, orderingHash := range orderingHashes {
		batch.deliveries.addDelivery(&event, destination, orderingHash, generation)
		tx.WakeQueue(destination.Key)
	}
	batch.WriteRows()
	return event.ID, nil
}
