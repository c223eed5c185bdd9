package ingest

import (
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/store"
)

// A conditionSet holds the conditions that one group reads and changes.
type conditionSet struct {
	byID    map[store.ConditionID]*trackedCondition
	changed []*store.Condition
	// openEventSeqs are those of the conditions that were open when they were read.
	openEventSeqs []domain.Seq
	// storedRecipients are the recipients of openEventSeqs. They are read at the group's first close.
	storedRecipients store.RecipientSet
}

type trackedCondition struct {
	store.Condition
	isChanged   bool
	latestEvent *PendingEvent // nil unless this group emitted it
}

func (w *groupWriter) getConditionID(change *ConditionChange) store.ConditionID {
	return store.ConditionID{Tenant: w.tables[change.Tenant].Key, Kind: change.Kind.Name, Key: change.Key}
}

// loadConditions returns the subject hashes of the changes and of the stored conditions.
func (w *groupWriter) loadConditions(requests []*PublishRequest) (subjects [][]byte, err error) {
	var ids []store.ConditionID
	for _, r := range requests {
		for _, change := range r.Changes {
			ids = append(ids, w.getConditionID(change))
			subjects = append(subjects, change.Subjects...)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	stored, err := w.tx.LoadConditions(ids)
	set := &w.conditions
	set.byID = make(map[store.ConditionID]*trackedCondition, len(ids))
	for _, c := range stored {
		set.byID[store.ConditionID{Tenant: c.TenantKey, Kind: c.Kind, Key: c.Key}] = &trackedCondition{Condition: c}
		subjects = append(subjects, c.Subjects...)
		if c.IsOpen {
			set.openEventSeqs = append(set.openEventSeqs, c.OpenEventSeq)
		}
	}
	return subjects, err
}

func (w *groupWriter) getOrCreateCondition(id store.ConditionID) *trackedCondition {
	c := w.conditions.byID[id]
	if c == nil {
		c = &trackedCondition{Seq: w.batch.AllocateSeq(), TenantKey: id.Tenant, Kind: id.Kind, Key: id.Key}
		w.conditions.byID[id] = c
	}
	return c
}

// applyConditionChange returns the outcome of change, and the event that it emits, if any.
func (w *groupWriter) applyConditionChange(change *ConditionChange) (outcome tidings.Transition, event *PendingEvent, err error) {
	table := w.tables[change.Tenant]
	if change.RequiresExistingTenant && table.IsTenantMissing() {
		return outcome, nil, nil
	}
	c := w.getOrCreateCondition(w.getConditionID(change))
	transition := change.Decide(c.State, w.acceptedAt)
	outcome = tidings.Transition{ID: transition.NextState.ID, Ignored: transition.IgnoredReason}
	if transition.IgnoredReason == tidings.IgnoredStale {
		return outcome, nil, nil
	}
	subjects := slices.Concat(transition.Subjects, transition.NextState.Subjects)
	// This reads nothing unless change.Subjects is incomplete.
	if err := w.tx.LoadSuppressions(w.suppressions, subjects); err != nil {
		return outcome, nil, err
	}
	if _, isErased := w.suppressions.MatchSubjects(table.Key, subjects); isErased {
		return tidings.Transition{ID: c.ID, Ignored: tidings.IgnoredSuppressed}, nil, nil
	}
	if transition.IgnoredReason == "" {
		if event, err = w.addTransitionEvent(change, &c.Condition, transition); err != nil {
			return outcome, nil, err
		}
		outcome.EventID, c.latestEvent = &event.ID, event
	}
	table.EnsureTenant(w.tx)
	c.State = transition.NextState
	if !c.isChanged {
		c.isChanged = true
		w.conditions.changed = append(w.conditions.changed, &c.Condition)
	}
	return outcome, event, nil
}

func (w *groupWriter) addTransitionEvent(change *ConditionChange, c *store.Condition, transition condition.Transition) (_ *PendingEvent, err error) {
	next := transition.NextState
	event := &PendingEvent{Subjects: transition.Subjects, Seq: w.batch.AllocateSeq(), Tenant: change.Tenant, ID: domain.NewID(), Type: next.Type,
		OccurredAt: next.EmittedAt, Traceparent: change.Traceparent, ConditionID: next.ID, TransitionType: transition.Type, Data: transition.Data,
		filterMatch: change.filterMatch}
	if transition.Type == condition.Opened {
		c.OpenEventSeq = event.Seq
	}
	event.OpenEventSeq, c.EventID = c.OpenEventSeq, event.ID
	if change.Kind.IsOrdered {
		event.OrderingHash = domain.HashConditionKey(change.Kind.Name, change.Key)
	}
	if change.IsAlert {
		event.Class = domain.ClassAlert
	} else if next.IsBaseline {
		event.Class = domain.ClassBaseline
	}
	var recipients []domain.DestinationKey
	if transition.Type == condition.Closed {
		if recipients, err = w.listRecipients(c, w.tables[change.Tenant].Destinations); err != nil {
			return nil, err
		}
	}
	w.addEvent(event, recipients)
	return event, nil
}

// listRecipients returns the destinations that were sent an event of c since it opened, before this group or in it.
func (w *groupWriter) listRecipients(c *store.Condition, destinations []*domain.Destination) (recipients []domain.DestinationKey, err error) {
	set := &w.conditions
	if set.storedRecipients == nil {
		if set.storedRecipients, err = w.tx.LoadConditionRecipients(set.openEventSeqs); err != nil {
			return nil, err
		}
	}
	for _, d := range destinations {
		key := domain.DeliveryKey{Event: c.OpenEventSeq, Destination: d.Key}
		if set.storedRecipients[key] || w.batch.GetRecipients()[key] {
			recipients = append(recipients, d.Key)
		}
	}
	return recipients, nil
}
