package service

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/store"
)

const (
	maxEventTypeCount            = 10_000
	maxOtherSchemaCount          = 50
	maxEventTypeDescriptionBytes = 16 << 10
	maxEventTypeJSONBytes        = 256 << 10 // of the example, and of the schema
)

// ListEventTypes lists event types by name.
func (s *Service) ListEventTypes(ctx context.Context, caller auth.Caller, query tidings.EventTypeQuery) (page tidings.Page[tidings.EventType], err error) {
	pager, err := newAuthorizedPager("event types", caller, auth.ReadCatalog, query.Paging)
	if err != nil {
		return page, err
	}
	eventTypes, err := s.ListVisibleEventTypes(ctx, caller, query.IncludeArchived)
	if err != nil {
		return page, err
	}
	eventTypes = slices.DeleteFunc(eventTypes, func(eventType tidings.EventType) bool { return eventType.Name <= pager.after.Name })
	return buildPage(pager, eventTypes, func(eventType tidings.EventType) (tidings.EventType, cursorPosition) {
		return eventType, cursorPosition{Name: eventType.Name}
	}), nil
}

// GetEventType returns one event type, which can be archived.
func (s *Service) GetEventType(ctx context.Context, caller auth.Caller, name string) (tidings.EventType, error) {
	if err := caller.RequirePermission(auth.ReadCatalog); err != nil {
		return tidings.EventType{}, err
	}
	if err := s.refreshEventTypes(ctx); err != nil {
		return tidings.EventType{}, err
	}
	eventType, ok := s.catalog.GetEventType(name)
	if !ok {
		return tidings.EventType{}, domain.NewNotFoundError("event type")
	}
	visible, err := s.filterByFeatureFlags(ctx, caller, []tidings.EventType{eventType.EventType})
	if err == nil && len(visible) == 0 {
		return tidings.EventType{}, domain.NewNotFoundError("event type")
	}
	return eventType.EventType, err
}

// SetEventType creates or updates an event type.
func (s *Service) SetEventType(ctx context.Context, caller auth.Caller, name string, change tidings.EventTypeChange) (tidings.EventType, error) {
	return s.setEventTypeIf(ctx, caller, name, change, func(*tidings.EventType) error { return nil })
}

// setEventTypeIf changes nothing if checkCurrent, which receives nil for a new type, returns an error.
func (s *Service) setEventTypeIf(
	ctx context.Context, caller auth.Caller, name string, change tidings.EventTypeChange, checkCurrent func(*tidings.EventType) error,
) (tidings.EventType, error) {
	return s.mutateEventType(ctx, caller, "event_type.set", name, change, func(tx *store.Tx) (tidings.EventType, error) {
		now := s.GetTime().Truncate(time.Millisecond)
		eventType, err := tx.GetEventType(name)
		if store.IsNotFound(err) {
			if eventType, err = (tidings.EventType{Name: name, CreatedAt: now}), checkCurrent(nil); err == nil {
				err = s.checkCanAddEventType()
			}
		} else if err == nil {
			err = checkCurrent(&eventType)
		}
		if err != nil {
			return tidings.EventType{}, err
		}
		eventType.UpdatedAt = now
		if err := s.applyEventTypeChange(&eventType, change); err != nil {
			return tidings.EventType{}, err
		}
		return eventType, tx.SaveEventType(eventType)
	})
}

// DeleteEventType deletes an event type's definition. Its events and subscriptions are unaffected.
func (s *Service) DeleteEventType(ctx context.Context, caller auth.Caller, name string) error {
	_, err := s.mutateEventType(ctx, caller, "event_type.delete", name, tidings.EventTypeChange{}, func(tx *store.Tx) (tidings.EventType, error) {
		eventType, err := tx.GetEventType(name)
		tx.DeleteEventType(name)
		return eventType, err
	})
	return err
}

func (s *Service) mutateEventType(
	ctx context.Context, caller auth.Caller, action, name string, change tidings.EventTypeChange, apply func(*store.Tx) (tidings.EventType, error),
) (tidings.EventType, error) {
	caller.Tenant = "" // event types belong to the installation
	result, err := runMutation(ctx, s, caller, mutation[tidings.EventType]{
		action:     action,
		target:     name,
		input:      change,
		permission: auth.ManageEventTypes,
		validate:   func() error { return s.checkEventTypeWritable(name) },
		locks:      lockScope{includesInstallation: true},
		apply:      apply,
	})
	if err != nil {
		return result, err
	}
	return result, s.refreshEventTypes(ctx)
}

func (s *Service) checkEventTypeWritable(name string) error {
	existing, exists := s.catalog.GetEventType(name)
	switch {
	case !catalog.IsTypeName(name):
		return domain.NewValidationError("name", "must be %s", catalog.TypeNameRule)
	case strings.HasPrefix(name, domain.AlertPrefix):
		return domain.NewValidationError("name", "names that start with %s are reserved for account alerts", domain.AlertPrefix)
	case exists && existing.ReadOnly:
		return domain.NewFieldProblem(tidings.CodeConflict, "name", "is defined in the catalog file: change it there")
	}
	return nil
}

func (s *Service) checkCanAddEventType() error {
	if s.catalog.CountEventTypes() >= maxEventTypeCount {
		return domain.NewProblem(tidings.CodeLimitReached, "there may be %d event types: delete one", maxEventTypeCount)
	}
	return nil
}

func (s *Service) applyEventTypeChange(eventType *tidings.EventType, change tidings.EventTypeChange) error {
	assignIfPresent(&eventType.Description, change.Description)
	assignIfPresent(&eventType.IgnoreSchema, change.IgnoreSchema)
	assignIfPresent(&eventType.Archived, change.Archived)
	if len(eventType.Description) > maxEventTypeDescriptionBytes || !domain.IsStorableText(eventType.Description) {
		return domain.NewValidationError("description", "must be at most %d bytes of text", maxEventTypeDescriptionBytes)
	}
	if err := s.assignJSONObject("example", &eventType.Example, change.Example); err != nil {
		return err
	}
	if err := s.assignJSONObject("schema", &eventType.Schema, change.Schema); err != nil {
		return err
	}
	if err := s.applyEventTypeLabels(eventType, change); err != nil {
		return err
	}
	err := catalog.ValidateDefinition(*eventType)
	if invalid, ok := errors.AsType[*catalog.DefinitionError](err); ok {
		return domain.NewValidationError(invalid.Field, "%s", invalid.Message)
	}
	return err
}

// applyEventTypeLabels applies the fields that do not affect the type's events.
func (s *Service) applyEventTypeLabels(eventType *tidings.EventType, change tidings.EventTypeChange) error {
	assignIfPresent(&eventType.Deprecated, change.Deprecated)
	assignIfPresent(&eventType.Group, change.Group)
	assignIfPresent(&eventType.FeatureFlags, change.FeatureFlags)
	assignIfPresent(&eventType.OtherSchemas, change.OtherSchemas)
	if len(eventType.OtherSchemas) > maxOtherSchemaCount {
		return domain.NewValidationError("otherSchemas", "must be at most %d versions", maxOtherSchemaCount)
	}
	for version, schema := range eventType.OtherSchemas {
		if err := aliasRule.validateRequired("otherSchemas", version); err != nil {
			return err
		}
		if err := s.assignJSONObject("otherSchemas."+version, new(json.RawMessage), &schema); err != nil {
			return err
		}
	}
	if err := validateText("group", eventType.Group); err != nil {
		return err
	}
	return validateFeatureFlags(eventType.FeatureFlags)
}

// assignJSONObject validates *value and stores it in *target. An empty value or null clears *target.
func (s *Service) assignJSONObject(field string, target, value *json.RawMessage) error {
	switch {
	case value == nil:
	case len(*value) == 0 || string(*value) == "null":
		*target = nil
	case len(*value) > maxEventTypeJSONBytes:
		return domain.NewFieldProblem(tidings.CodeTooLarge, field, "is %d bytes, and the limit is %d", len(*value), maxEventTypeJSONBytes)
	case (*value)[0] != '{' || !value.IsValid():
		return domain.NewValidationError(field, "must be a JSON object, with no duplicate name")
	case rawjson.ExceedsDepth(*value, s.Limits.MaxDepth):
		return domain.NewValidationError(field, "is nested more than %d deep", s.Limits.MaxDepth)
	default:
		*target = *value
	}
	return nil
}
