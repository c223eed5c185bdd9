package tidings

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"time"
)

// An EventType describes one type of event. It comes from the catalog file, or is managed through the API.
type EventType struct {
	Name         string                     `json:"name"`
	Description  string                     `json:"description,omitzero"`
	Example      json.RawMessage            `json:"example,omitzero"`
	Schema       json.RawMessage            `json:"schema,omitzero"`
	IgnoreSchema bool                       `json:"ignoreSchema,omitzero" doc:"True if the schema is only documentation."`
	Archived     bool                       `json:"archived,omitzero"`
	Deprecated   bool                       `json:"deprecated,omitzero"`
	Group        string                     `json:"group,omitzero"`
	FeatureFlags []string                   `json:"featureFlags,omitempty"`
	OtherSchemas map[string]json.RawMessage `json:"otherSchemas,omitempty"`
	ReadOnly     bool                       `json:"readOnly,omitzero" doc:"True if the catalog file defines the type."`
	CreatedAt    time.Time                  `json:"createdAt,omitzero"`
	UpdatedAt    time.Time                  `json:"updatedAt,omitzero"`
}

// An EventTypeChange updates the fields that are not nil. An empty value, or null in JSON, clears a field.
type EventTypeChange struct {
	Description  *string                     `json:"description,omitzero"`
	Example      *json.RawMessage            `json:"example,omitzero" doc:"The data of a typical event, for documentation and test deliveries."`
	Schema       *json.RawMessage            `json:"schema,omitzero" doc:"A JSON Schema that the data of each published event must match."`
	IgnoreSchema *bool                       `json:"ignoreSchema,omitzero" doc:"Show the schema, but do not check events against it."`
	Archived     *bool                       `json:"archived,omitzero" doc:"Hide the type from lists, forms and documentation. Its events are still accepted."`
	Deprecated   *bool                       `json:"deprecated,omitzero" doc:"A label for your own tools. The type works as before."`
	Group        *string                     `json:"group,omitzero" doc:"A label for your own tools."`
	FeatureFlags *[]string                   `json:"featureFlags,omitzero" doc:"If not empty, customers see the type only with a portal token that has one of these flags."`
	OtherSchemas *map[string]json.RawMessage `json:"otherSchemas,omitzero" doc:"Other versions of the schema, by version. They are never enforced."`
}

// An EventTypeQuery selects event types, ordered by name.
type EventTypeQuery struct {
	Paging
	IncludeArchived bool `json:"includeArchived,omitzero"`
}

// EventTypes iterates over the event types that are not archived.
func (c *Client) EventTypes(ctx context.Context) iter.Seq2[EventType, error] {
	return c.ListEventTypes(ctx, EventTypeQuery{})
}

// ListEventTypes iterates over the event types that query selects.
func (c *Client) ListEventTypes(ctx context.Context, query EventTypeQuery) iter.Seq2[EventType, error] {
	return iteratePages[EventType](ctx, c, "/v1/event-types", query)
}

// GetEventType returns one event type.
func (c *Client) GetEventType(ctx context.Context, name string) (EventType, error) {
	return callAPI[EventType](ctx, c, http.MethodGet, buildPath("/v1/event-types/{}", name), nil)
}

// SetEventType creates or updates an event type.
func (c *Client) SetEventType(ctx context.Context, name string, change EventTypeChange) (EventType, error) {
	return callAPI[EventType](ctx, c, http.MethodPut, buildPath("/v1/event-types/{}", name), change)
}

// DeleteEventType deletes an event type's definition. Its events and subscriptions are unaffected.
func (c *Client) DeleteEventType(ctx context.Context, name string) error {
	return c.deleteResource(ctx, buildPath("/v1/event-types/{}", name))
}
