package maintenance

import (
	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/store"
)

// reemitStates emits the current state of each open condition about the subject of the deleted suppression whose latest event was withheld.
func (r *Runner) reemitStates(tx *store.Tx, suppression store.Suppression) error {
	ids, err := tx.ListOpenConditionIDs(suppression)
	if err != nil {
		return err
	}
	for _, id := range ids {
		conditions, err := tx.LoadConditions([]store.ConditionID{id})
		if err != nil {
			return err
		}
		if len(conditions) == 0 || conditions[0].IsSuppressed {
			continue
		}
		if err := r.reemitState(tx, &conditions[0]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) reemitState(tx *store.Tx, c *store.Condition) error {
	event, err := r.findWithheldLatestEvent(tx, c)
	if err != nil || event == nil {
		return err
	}
	event.Data, event.HasSubjects = c.Data, true
	recipients, err := tx.LoadConditionRecipients([]domain.Seq{c.OpenEventSeq})
	if err != nil {
		return err
	}
	if len(recipients) == 0 {
		event.TransitionType = condition.Opened
	}
	withheld := store.WithheldEvent{Event: store.Event{Event: event, TenantKey: c.TenantKey}, Subjects: c.Subjects}
	orderingHashes, err := r.routeWithheldEvent(tx, event, nil)
	if err != nil {
		return err
	}
	return tx.ReemitState(c, withheld, orderingHashes)
}

// findWithheldLatestEvent returns the latest event of c, or nil if it was not withheld.
// A pruned event may have been withheld, so it is rebuilt from c as a reminder.
func (r *Runner) findWithheldLatestEvent(tx *store.Tx, c *store.Condition) (*domain.Event, error) {
	seqs, err := tx.FindEventSeqs(c.TenantKey, c.EventID)
	if err != nil {
		return nil, err
	}
	if len(seqs) == 0 {
		return r.buildReminderEvent(c), nil
	}
	stored, err := tx.GetEventBySeq(seqs[0])
	if err != nil || stored.IsSuppressed {
		return stored.Event, err
	}
	statuses, err := tx.LoadDeliveryStatuses(seqs)
	for _, status := range statuses {
		if status.Reason == tidings.Suppressed {
			return stored.Event, err
		}
	}
	return nil, err
}

func (r *Runner) buildReminderEvent(c *store.Condition) *domain.Event {
	event := &domain.Event{Tenant: c.Tenant, Type: c.Type, OccurredAt: c.EmittedAt,
		ConditionID: c.ID, OpenEventSeq: c.OpenEventSeq, TransitionType: condition.Reminded}
	if kind, ok := r.config.Catalog.GetConditionKind(c.Kind); ok && kind.IsOrdered {
		event.OrderingHash = domain.HashConditionKey(c.Kind, c.Key)
	}
	if c.IsBaseline {
		event.Class = domain.ClassBaseline
	}
	return event
}
