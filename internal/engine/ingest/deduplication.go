package ingest

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
)

// A knownEvent has a client-chosen id, and is stored or earlier in the group.
type knownEvent struct {
	contentHash   [sha256.Size]byte
	metadata      eventMetadata
	subjects      [][]byte
	deliveryCount int
	// isErased means that contentHash covers only the type.
	isErased bool
}

func (k knownEvent) hasSameContent(event *PendingEvent) bool {
	if k.isErased {
		return k.contentHash == hashContent(event.Type, nil)
	}
	return k.contentHash == hashContent(event.Type, event.Data)
}

// eventMetadata holds the fields, other than type and data, that determine where and in which order an event is delivered.
type eventMetadata struct {
	class        domain.EventClass
	orderingHash domain.OrderingHash
	channels     domain.ChannelSet
}

func (e *PendingEvent) getMetadata() eventMetadata {
	return eventMetadata{e.Class, e.OrderingHash, e.Channels}
}

func hashContent(eventType string, data []byte) (digest [sha256.Size]byte) {
	hash := sha256.New()
	hash.Write([]byte(eventType))
	hash.Write(data)
	return [sha256.Size]byte(hash.Sum(digest[:0]))
}

func (w *groupWriter) getEventID(event *PendingEvent) store.EventID {
	return store.EventID{Tenant: w.tables[event.Tenant].Key, ID: event.ID}
}

func (w *groupWriter) loadKnownEvents(ids []store.EventID) error {
	var idsWithSubjects []store.EventID
	err := w.tx.VisitExistingEvents(ids, func(id store.EventID, event store.ExistingEvent) {
		w.knownEvents[id] = knownEvent{contentHash: hashContent(event.Type, event.Data),
			metadata: eventMetadata{event.Class, event.OrderingHash, event.Channels}, deliveryCount: event.DeliveryCount, isErased: len(event.Data) == 0}
		if event.HasSubjects {
			idsWithSubjects = append(idsWithSubjects, id)
		}
	})
	if err != nil || len(idsWithSubjects) == 0 {
		return err
	}
	subjectsByID, err := w.tx.LoadEventSubjects(idsWithSubjects)
	for id, subjects := range subjectsByID {
		known := w.knownEvents[id]
		known.subjects = subjects
		w.knownEvents[id] = known
	}
	return err
}

// isSameSubjectSet ignores order and repetition.
func isSameSubjectSet(a, b [][]byte) bool {
	return slices.EqualFunc(sortUniqueSubjects(a), sortUniqueSubjects(b), bytes.Equal)
}

func sortUniqueSubjects(subjects [][]byte) [][]byte {
	sorted := slices.Clone(subjects)
	slices.SortFunc(sorted, bytes.Compare)
	return slices.CompactFunc(sorted, bytes.Equal)
}

// checkIDConflicts returns an *IDConflictError for the first event whose id is used with other content, in the store or in events.
func (w *groupWriter) checkIDConflicts(events []*PendingEvent) error {
	var earlierEvents map[store.EventID]*PendingEvent
	for i, event := range events {
		if !event.HasClientID {
			continue
		}
		id := w.getEventID(event)
		if known, ok := w.knownEvents[id]; ok &&
			(!known.hasSameContent(event) || known.metadata != event.getMetadata() || !isSameSubjectSet(known.subjects, event.Subjects)) {
			return &IDConflictError{i}
		}
		if earlier := earlierEvents[id]; earlier != nil &&
			(earlier.Type != event.Type || !bytes.Equal(earlier.Data, event.Data) ||
				earlier.getMetadata() != event.getMetadata() || !isSameSubjectSet(earlier.Subjects, event.Subjects)) {
			return &IDConflictError{i}
		}
		if earlierEvents == nil {
			earlierEvents = map[store.EventID]*PendingEvent{}
		}
		earlierEvents[id] = event
	}
	return nil
}

func (w *groupWriter) addEventUnlessDuplicate(event *PendingEvent) tidings.Receipt {
	id := w.getEventID(event)
	if known, ok := w.knownEvents[id]; ok {
		return tidings.Receipt{ID: event.ID, Duplicate: true, Deliveries: known.deliveryCount}
	}
	event.Seq = w.batch.AllocateSeq()
	deliveryCount := w.addEvent(event, nil)
	if event.HasClientID {
		w.knownEvents[id] = knownEvent{contentHash: hashContent(event.Type, event.Data), metadata: event.getMetadata(), subjects: event.Subjects, deliveryCount: deliveryCount}
	}
	return tidings.Receipt{ID: event.ID, Deliveries: deliveryCount}
}
