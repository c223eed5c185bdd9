package service

import (
	"context"
	"slices"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/domain"
)

// CreateEventType is SetEventType, but returns a conflict if the type exists and is not archived.
func (s *Service) CreateEventType(ctx context.Context, caller auth.Caller, name string, change tidings.EventTypeChange) (tidings.EventType, error) {
	return s.setEventTypeIf(ctx, caller, name, change, func(current *tidings.EventType) error {
		if current != nil && !current.Archived {
			return domain.NewFieldProblem(tidings.CodeConflict, "name", "belongs to another event type")
		}
		return nil
	})
}

// UpdateEventType is SetEventType for a type that must exist.
func (s *Service) UpdateEventType(ctx context.Context, caller auth.Caller, name string, change tidings.EventTypeChange) (tidings.EventType, error) {
	return s.setEventTypeIf(ctx, caller, name, change, func(current *tidings.EventType) error {
		if current == nil {
			return domain.NewNotFoundError("event type")
		}
		return nil
	})
}

// ListEventTypesInRange lists event types by name, in either direction.
func (s *Service) ListEventTypesInRange(ctx context.Context, caller auth.Caller, nameRange NameRange, includesArchived bool) (RangePage[tidings.EventType], error) {
	eventTypes, err := s.ListVisibleEventTypes(ctx, caller, includesArchived)
	return selectNameRange(eventTypes, nameRange, func(eventType tidings.EventType) string { return eventType.Name }), err
}

// RequireEventTypes returns a validation error in eventTypes unless each of names is visible to caller and not archived.
func (s *Service) RequireEventTypes(ctx context.Context, caller auth.Caller, names []string) error {
	if len(names) == 0 {
		return nil
	}
	eventTypes, err := s.ListVisibleEventTypes(ctx, caller, false)
	if err != nil {
		return err
	}
	unknownNames := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(eventTypes, func(eventType tidings.EventType) bool { return eventType.Name == name })
	})
	if len(unknownNames) > 0 {
		return domain.NewValidationError("eventTypes", "these event types do not exist, or are archived: %s", strings.Join(unknownNames, ", "))
	}
	return nil
}
