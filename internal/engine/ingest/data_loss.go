package ingest

import (
	"slices"

	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/engine/routing"
)

// A DataLossError means that a profile rejects the data of the event or change at Index.
type DataLossError struct {
	Index int
	*profile.DataLossError
}

// checkDataLoss returns a *DataLossError for the first item of r whose data is rejected by the profile of its tenant,
// or of a destination that it is routed to.
func (w *groupWriter) checkDataLoss(r *PublishRequest) error {
	for i, event := range r.Events {
		table := w.tables[event.Tenant]
		if !w.canRejectData(table) {
			continue
		}
		if _, isDuplicate := w.knownEvents[w.getEventID(event)]; isDuplicate {
			continue
		}
		if loss := w.findDataLoss(table, &event.Event, event.filterMatch, event.ToProfileEvent()); loss != nil {
			return &DataLossError{i, loss}
		}
	}
	for i, change := range r.Changes {
		if table := w.tables[change.Tenant]; change.Data != nil && w.canRejectData(table) {
			// The data is reused by later events of the condition, so it is compared with no id, type or time.
			content := profile.Event{Tenant: change.Tenant, Data: change.Data, MayHaveServerMembers: change.IsFromAlertmanager}
			if loss := w.findDataLoss(table, w.previewEvent(change), change.filterMatch, content); loss != nil {
				return &DataLossError{i, loss}
			}
		}
	}
	return nil
}

func (w *groupWriter) canRejectData(table *routing.Table) bool {
	return slices.ContainsFunc(table.ProfileNames, func(name string) bool {
		p, ok := w.deps.Catalog.GetProfile(name)
		return ok && p.CanRejectData()
	})
}

// findDataLoss checks content against the tenant's profile, and those of the destinations that select routedEvent.
func (w *groupWriter) findDataLoss(table *routing.Table, routedEvent *domain.Event, match *routing.FilterMatch, content profile.Event) *profile.DataLossError {
	for _, name := range table.ProfileNames {
		p, ok := w.deps.Catalog.GetProfile(name)
		if !ok {
			continue
		}
		if loss := p.CheckData(content); loss != nil && (name == table.Profile || w.isRoutedToProfile(table, routedEvent, match, name)) {
			return loss
		}
	}
	return nil
}

func (w *groupWriter) isRoutedToProfile(table *routing.Table, event *domain.Event, match *routing.FilterMatch, profileName string) bool {
	for destination, isMatch := range table.MatchEvent(event, match) {
		if isMatch && destination.Profile == profileName && w.deps.Sinks.GetDescriptor(destination.Kind).IsSigned {
			return true
		}
	}
	return false
}

func (w *groupWriter) previewTransition(change *ConditionChange) condition.Transition {
	var state condition.State
	if c := w.conditions.byID[w.getConditionID(change)]; c != nil {
		state = c.State
	}
	return change.Decide(state, w.acceptedAt)
}

// previewEvent returns the routing fields of the event that change, or a reminder after it, would emit. It changes no state.
func (w *groupWriter) previewEvent(change *ConditionChange) *domain.Event {
	transition := w.previewTransition(change)
	event := &domain.Event{Tenant: change.Tenant, Type: transition.NextState.Type, Data: transition.Data}
	if event.Data == nil {
		event.Data = transition.NextState.Data
	}
	if transition.NextState.IsBaseline {
		event.Class = domain.ClassBaseline
	}
	return event
}
