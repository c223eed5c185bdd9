package svix

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/service"
)

// mainSchemaVersion is the key in schemas of the event type's native schema.
const mainSchemaVersion = "1"

type schemasByVersion = map[string]jsonv1.RawMessage

// eventTypeIn is the body of a PUT and a PATCH.
type eventTypeIn struct {
	Description             patchField[string]           `json:"description"`
	Archived                patchField[bool]             `json:"archived"`
	Deprecated              patchField[bool]             `json:"deprecated"`
	Schemas                 patchField[schemasByVersion] `json:"schemas"`
	GroupName               patchField[string]           `json:"groupName"`
	FeatureFlags            patchField[[]string]         `json:"featureFlags"`
	FeatureFlag             patchField[string]           `json:"featureFlag"` // the deprecated form of featureFlags
	FeatureFlagsQuery       unsupportedField             `json:"featureFlagsQuery"`
	DescriptionTranslations unsupportedField             `json:"descriptionTranslations"`
}

type eventTypeCreateIn struct {
	eventTypeIn
	Name string `json:"name"`
}

// toPatch returns a change of the fields that are present. Svix does not check payloads against a schema, so neither does the result.
func (in eventTypeIn) toPatch() (tidings.EventTypeChange, error) {
	change := tidings.EventTypeChange{Description: in.Description.toChange(), Archived: in.Archived.toChange(), Deprecated: in.Deprecated.toChange(),
		Group: in.GroupName.toChange(), FeatureFlags: in.FeatureFlags.toChange()}
	switch flag := in.FeatureFlag.value; {
	case flag != nil && in.FeatureFlags.value != nil && !slices.Contains(*in.FeatureFlags.value, *flag):
		return change, newFieldError("body.featureFlag", "must be one of featureFlags, if both are set")
	case flag != nil && in.FeatureFlags.value == nil:
		change.FeatureFlags = &[]string{*flag}
	case in.FeatureFlag.isPresent && change.FeatureFlags == nil:
		change.FeatureFlags = new([]string)
	}
	if in.Schemas.isPresent {
		otherSchemas := maps.Clone(in.Schemas.getValue())
		schema, example := otherSchemas[mainSchemaVersion], jsonv1.RawMessage(nil)
		delete(otherSchemas, mainSchemaVersion)
		if examples := listSchemaExamples(schema); len(examples) > 0 && examples[0][0] == '{' {
			example = examples[0]
		}
		change.Schema, change.OtherSchemas, change.Example, change.IgnoreSchema = &schema, &otherSchemas, &example, new(true)
	}
	return change, nil
}

// toReplacement is toPatch, except that an absent field is cleared.
func (in eventTypeIn) toReplacement() (tidings.EventTypeChange, error) {
	if in.Description.value == nil {
		return tidings.EventTypeChange{}, newFieldError("body.description", "is required")
	}
	in.Archived.clearIfAbsent()
	in.Deprecated.clearIfAbsent()
	in.Schemas.clearIfAbsent()
	in.GroupName.clearIfAbsent()
	in.FeatureFlags.clearIfAbsent()
	return in.toPatch()
}

// listSchemaExamples returns the examples keyword of schema, or nil if that is not an array.
func listSchemaExamples(schema jsonv1.RawMessage) []jsonv1.RawMessage {
	var keywords struct {
		Examples []jsonv1.RawMessage `json:"examples"`
	}
	if json.Unmarshal(schema, &keywords) != nil {
		return nil
	}
	return keywords.Examples
}

type eventTypeOut struct {
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Archived     bool              `json:"archived"`
	Deprecated   bool              `json:"deprecated"`
	Schemas      *schemasByVersion `json:"schemas"`
	GroupName    string            `json:"groupName,omitzero"`
	FeatureFlags *[]string         `json:"featureFlags"`
	FeatureFlag  *string           `json:"featureFlag"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`
}

func (out eventTypeOut) getIterator() string { return out.Name }

func toEventTypeOut(t tidings.EventType) eventTypeOut {
	out := eventTypeOut{Name: t.Name, Description: t.Description, Archived: t.Archived, Deprecated: t.Deprecated, GroupName: t.Group,
		FeatureFlags: nullIfNoItems(t.FeatureFlags), CreatedAt: t.CreatedAt, UpdatedAt: t.UpdatedAt}
	if t.CreatedAt.IsZero() { // a type of the catalog file; some SDKs cannot represent the year 1
		out.CreatedAt, out.UpdatedAt = time.Unix(0, 0).UTC(), time.Unix(0, 0).UTC()
	}
	if len(t.FeatureFlags) > 0 {
		out.FeatureFlag = &t.FeatureFlags[0]
	}
	schemas := schemasByVersion{}
	maps.Copy(schemas, t.OtherSchemas)
	if t.Schema != nil {
		schemas[mainSchemaVersion] = t.Schema
	}
	if len(schemas) > 0 {
		out.Schemas = &schemas
	}
	return out
}

type eventTypeListQuery struct {
	orderedPageQuery
	IncludeArchived bool `json:"include_archived"`
	WithContent     bool `json:"with_content"`
}

func (a *adapter) listEventTypes(r *request, query eventTypeListQuery) (listResponse[eventTypeOut], error) {
	return listByName(query.orderedPageQuery, ascendingOrder, func(nameRange service.NameRange) (service.RangePage[tidings.EventType], error) {
		return a.Service.ListEventTypesInRange(r.Context(), r.Caller, nameRange, query.IncludeArchived)
	}, func(eventType tidings.EventType) eventTypeOut {
		out := toEventTypeOut(eventType)
		if !query.WithContent {
			out.Schemas = nil
		}
		return out
	})
}

func (a *adapter) createEventType(r *request, in eventTypeCreateIn) (eventTypeOut, error) {
	if err := validateName("body.name", in.Name, identifierRule); err != nil {
		return eventTypeOut{}, err
	}
	change, err := in.toReplacement()
	if err != nil {
		return eventTypeOut{}, err
	}
	eventType, err := a.Service.CreateEventType(r.Context(), r.Caller, in.Name, change)
	if tidings.HasCode(err, tidings.CodeConflict) {
		return eventTypeOut{}, newAPIError(http.StatusConflict, "event_type_exists", "name: belongs to an event type that is not archived")
	}
	return toEventTypeOut(eventType), err
}

func (a *adapter) getEventType(r *request, _ noInput) (eventTypeOut, error) {
	eventType, err := a.Service.GetEventType(r.Context(), r.Caller, r.PathValue("name"))
	return toEventTypeOut(eventType), err
}

func (a *adapter) upsertEventType(r *request, in eventTypeIn) (eventTypeOut, error) {
	change, err := in.toReplacement()
	if err != nil {
		return eventTypeOut{}, err
	}
	eventType, err := a.Service.UpdateEventType(r.Context(), r.Caller, r.PathValue("name"), change)
	if service.IsNotFound(err) {
		r.SuccessStatus = http.StatusCreated
		eventType, err = a.Service.SetEventType(r.Context(), r.Caller, r.PathValue("name"), change)
	}
	return toEventTypeOut(eventType), err
}

func (a *adapter) patchEventType(r *request, in eventTypeIn) (eventTypeOut, error) {
	change, err := in.toPatch()
	if err != nil {
		return eventTypeOut{}, err
	}
	eventType, err := a.Service.UpdateEventType(r.Context(), r.Caller, r.PathValue("name"), change)
	return toEventTypeOut(eventType), err
}

type eventTypeDeleteQuery struct {
	Expunge bool `json:"expunge"`
}

// deleteEventType archives the type, unless the query asks to expunge it.
func (a *adapter) deleteEventType(r *request, query eventTypeDeleteQuery, _ noInput) (any, error) {
	if query.Expunge {
		return nil, a.Service.DeleteEventType(r.Context(), r.Caller, r.PathValue("name"))
	}
	_, err := a.Service.UpdateEventType(r.Context(), r.Caller, r.PathValue("name"), tidings.EventTypeChange{Archived: new(true)})
	return nil, err
}
