package ingest

import (
	"errors"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/engine/routing"
	"github.com/tidings/tidings/internal/store"
)

// A groupWriter applies the requests of one group in memory, between one bulk read and one bulk write of each table.
type groupWriter struct {
	deps         *Dependencies
	tx           *store.Tx
	batch        *store.EventBatch
	tables       map[string]*routing.Table
	acceptedAt   time.Time
	isOptimistic bool

	knownEvents           map[store.EventID]knownEvent
	idempotencyRecords    map[store.IdempotencyRecordID]store.IdempotencyRecord
	newIdempotencyRecords []store.IdempotencyRecord
	suppressions          store.SuppressionSet
	conditions            conditionSet
	deletedTenants        []string

	eventCount       int
	dispatchableJobs []domain.Job
}

func newGroupWriter(deps *Dependencies, tx *store.Tx, tables map[string]*routing.Table) *groupWriter {
	return &groupWriter{deps: deps, tx: tx, tables: tables,
		knownEvents: map[store.EventID]knownEvent{}, suppressions: store.SuppressionSet{}}
}

func (w *groupWriter) writeRequests(batch *store.EventBatch, requests []*PublishRequest) (err error) {
	w.batch = batch
	if w.acceptedAt, err = w.batch.StartBatch(); err != nil {
		return err
	}
	if err := w.loadState(requests); err != nil {
		return err
	}
	if err := w.applyRequests(requests); err != nil {
		return err
	}
	if w.eventCount == 0 && len(requests) > 0 {
		w.tx.RequireReplication() // the outcomes may depend only on rows that were read
	}
	w.batch.WriteRows()
	w.tx.SaveConditions(w.conditions.changed, w.acceptedAt)
	w.tx.SaveIdempotencyRecords(w.newIdempotencyRecords...)
	return nil
}

// loadState reads every stored row that requests are checked against. listAssumptions must cover the same rows.
func (w *groupWriter) loadState(requests []*PublishRequest) (err error) {
	var eventIDs []store.EventID
	var recordIDs []store.IdempotencyRecordID
	var subjects [][]byte
	for _, r := range requests {
		if r.IdempotencyKey != nil {
			recordIDs = append(recordIDs, w.getRecordID(r.IdempotencyKey))
		}
		for _, event := range r.Events {
			subjects = append(subjects, event.Subjects...)
			if event.HasClientID {
				eventIDs = append(eventIDs, w.getEventID(event))
			}
		}
	}
	if err := w.loadDeletedTenants(); err != nil {
		return err
	}
	if w.idempotencyRecords, err = w.tx.LoadIdempotencyRecords(recordIDs); err != nil {
		return err
	}
	conditionSubjects, err := w.loadConditions(requests)
	if err != nil {
		return err
	}
	if err := w.tx.LoadSuppressions(w.suppressions, append(subjects, conditionSubjects...)); err != nil {
		return err
	}
	return w.loadKnownEvents(eventIDs)
}

func (w *groupWriter) applyRequests(requests []*PublishRequest) error {
	for _, r := range requests {
		r.Outcome, r.Err = Outcome{}, nil
		if err := w.applyRequest(r); err != nil {
			return err
		}
	}
	return nil
}

// applyRequest adds the rows of r, or sets r.Err and adds none. A returned error fails the whole group.
func (w *groupWriter) applyRequest(r *PublishRequest) error {
	if w.resolveWithoutWriting(r) {
		return nil
	}
	if err := w.rejectSubjectConflicts(r); err != nil || r.Err != nil {
		return err
	}
	events := slices.Clip(r.Events)
	for _, event := range r.Events {
		r.Outcome.Receipts = append(r.Outcome.Receipts, w.addEventUnlessDuplicate(event))
	}
	for _, change := range r.Changes {
		transition, event, err := w.applyConditionChange(change)
		if err != nil {
			return err
		}
		r.Outcome.Transitions = append(r.Outcome.Transitions, transition)
		if event != nil {
			events = append(events, event)
		}
	}
	if r.IdempotencyKey == nil {
		return nil
	}
	return w.addIdempotencyRecord(r, events)
}

// resolveWithoutWriting sets the outcome or error of a request that is a repeat or must fail, and reports whether r is one.
func (w *groupWriter) resolveWithoutWriting(r *PublishRequest) bool {
	if r.previous != nil && errors.Is(r.previous.Err, store.ErrUnavailable) {
		r.Err = r.previous.Err
		return true
	}
	if r.Err = w.checkFilterMatches(r); r.Err != nil {
		return true
	}
	if r.IdempotencyKey != nil {
		if record, isRepeat := w.idempotencyRecords[w.getRecordID(r.IdempotencyKey)]; isRepeat {
			r.Err = w.deps.Store.DecodeIdempotentResponse(record, r.IdempotencyKey, &r.Outcome)
			r.Outcome.IsRepeated = true
			return true
		}
	}
	if r.Err = w.checkExpectedTenant(r.ExpectedTenant); r.Err != nil {
		return true
	}
	if r.Err = w.checkDeletedTenants(r); r.Err == nil {
		r.Err = w.checkIDConflicts(r.Events)
	}
	if r.Err == nil {
		r.Err = w.checkDataLoss(r)
	}
	return r.Err != nil
}

func (w *groupWriter) getRecordID(key *store.IdempotencyKey) store.IdempotencyRecordID {
	return key.GetRecordID(w.tables[key.Tenant].Key)
}

// addIdempotencyRecord links the record to the subjects of events, so that an erasure also clears the response.
func (w *groupWriter) addIdempotencyRecord(r *PublishRequest, events []*PendingEvent) error {
	table := w.tables[r.IdempotencyKey.Tenant]
	table.EnsureTenant(w.tx)
	record, err := w.deps.Store.NewIdempotencyRecord(r.IdempotencyKey, table.Key, w.batch.AllocateSeq(), r.Outcome)
	if err != nil {
		return err
	}
	w.idempotencyRecords[record.ID] = record
	w.newIdempotencyRecords = append(w.newIdempotencyRecords, record)
	for _, event := range events {
		w.batch.AddSubjectReferences(record.Seq, w.tables[event.Tenant].Key, event.Subjects)
	}
	return nil
}

// addEvent stores an event that has its Seq, and routes it to the matching destinations and to extraRecipients.
func (w *groupWriter) addEvent(pending *PendingEvent, extraRecipients []domain.DestinationKey) (deliveryCount int) {
	table, event := w.tables[pending.Tenant], &pending.Event
	isSuppressed, isErased := w.suppressions.MatchSubjects(table.Key, pending.Subjects)
	if isErased {
		return 0
	}
	if event.OccurredAt.IsZero() {
		event.OccurredAt = w.acceptedAt
	}
	event.IsSuppressed, event.HasSubjects = isSuppressed, len(pending.Subjects) > 0
	if pending.PublishedOrderingKey != "" && slices.ContainsFunc(table.Destinations, isBrokerDestination) {
		event.OrderingKey = pending.PublishedOrderingKey
	}
	table.EnsureTenant(w.tx)
	w.batch.AddEvent(event, table.Key, pending.Subjects)
	w.eventCount++
	if isSuppressed {
		return 0
	}
	for destination, isMatch := range table.MatchEvent(event, pending.filterMatch) {
		if isMatch || slices.Contains(extraRecipients, destination.Key) {
			w.addDelivery(event, destination)
			deliveryCount++
		}
	}
	return deliveryCount
}

// isBrokerDestination avoids a registry lookup for each event: exactly the broker kinds have a config.
func isBrokerDestination(d *domain.Destination) bool { return len(d.Credentials.Config) > 0 }

func (w *groupWriter) addDelivery(event *domain.Event, destination *domain.Destination) {
	isReady := w.batch.AddDelivery(event, destination, w.deps.Sinks.GetOrderingHash(destination, event))
	// An event with subjects is always read again before dispatch, because one may be suppressed in between.
	if isReady && !event.HasSubjects && w.deps.Node.GetMembership().IsAssigned(destination.Key) {
		w.dispatchableJobs = append(w.dispatchableJobs,
			domain.Job{Event: event, Destination: destination, Generation: event.Seq, AttemptNumber: 1, AttemptSinceReplay: 1})
	} else if destination.State == tidings.Active {
		w.tx.WakeQueue(destination.Key)
	}
}
