package tidings

import (
	"encoding/json"
	"time"
)

// A Classification distinguishes new occurrences from initial state.
type Classification string

// Baseline events describe initial state. They are stored and can be queried, but are not delivered by default.
const (
	Live     Classification = "live"
	Baseline Classification = "baseline"
)

// The labels that first-seen detection assigns to each novelty dimension (grain) of an event.
const (
	NoveltyFirst  = "first"
	NoveltyRepeat = "repeat"
)

// An Event is an event to publish.
type Event struct {
	Tenant         string            `json:"tenant,omitzero" doc:"Overrides the request's tenant."`
	Type           string            `json:"type" doc:"Dot-separated name, such as order.created."`
	ID             string            `json:"id,omitzero" doc:"Unique within the tenant. Default: a UUID."`
	OccurredAt     time.Time         `json:"occurredAt,omitzero" doc:"Default: the time of acceptance."`
	Classification Classification    `json:"classification,omitzero" enum:"live,baseline"`
	OrderingKey    string            `json:"orderingKey,omitzero" doc:"Events with the same key are delivered to each destination sequentially, in order."`
	Channels       []string          `json:"channels,omitzero" doc:"A destination that has channels receives only the events that share one."`
	Subjects       []string          `json:"subjects,omitzero" doc:"Identifiers of the data subjects that the event refers to. Stored only as keyed hashes."`
	Novelty        map[string]string `json:"novelty,omitzero" doc:"A value for each dimension (grain) of first-seen detection. Each is labelled first or repeat."`
	Data           json.RawMessage   `json:"data,omitzero" required:"true" doc:"A JSON object, or an array if the profile nests the data or sends it alone. Its bytes are preserved exactly."`
}

// A Batch is up to 1,000 events, stored atomically.
type Batch struct {
	Events []Event `json:"events"`
}

// A Receipt confirms that an event is stored.
type Receipt struct {
	ID         string `json:"id"`
	Duplicate  bool   `json:"duplicate" doc:"True if the event was already stored for the tenant."`
	Deliveries int    `json:"deliveries" doc:"Number of destinations that the event was routed to."`
}

// A PublicEvent is an event in a profile's format.
type PublicEvent = json.RawMessage

// An EventRecord is an event in the profile-independent format.
type EventRecord struct {
	ID             string          `json:"id"`
	Tenant         string          `json:"tenant"`
	Type           string          `json:"type"`
	Classification Classification  `json:"classification" enum:"live,baseline"`
	OccurredAt     time.Time       `json:"occurredAt"`
	AcceptedAt     time.Time       `json:"acceptedAt"`
	Channels       []string        `json:"channels,omitempty"`
	ConditionID    string          `json:"conditionId,omitzero"`
	Withheld       bool            `json:"withheld,omitzero" doc:"True if the event refers to a suppressed subject. Such events are visible only to admins."`
	Preview        *Preview        `json:"preview,omitzero" doc:"Only in a list that was requested with q or preview."`
	Erased         bool            `json:"erased,omitzero" doc:"True if the event's data was erased. Such an event is in no list."`
	Data           json.RawMessage `json:"data,omitzero"`
}

// An EventQuery selects events, newest first.
type EventQuery struct {
	Paging
	Type           string         `json:"type,omitzero"`
	Classification Classification `json:"classification,omitzero" enum:"live,baseline"`
	Since          time.Time      `json:"since,omitzero" doc:"Accepted at or after this time."`
	Until          time.Time      `json:"until,omitzero" doc:"Accepted before this time."`
	Alerts         bool           `json:"alerts,omitzero" doc:"Include account alerts."`
	Text           string         `json:"q,omitzero" doc:"Text that the event's data contains, in any letter case."`
	Preview        bool           `json:"preview,omitzero" doc:"Include a preview of the data in each event record. q implies this."`
}

// A FeedQuery selects a tenant's events in commit order.
type FeedQuery struct {
	Paging
	From        string   `json:"from,omitzero" doc:"Start position if there is no cursor: oldest (the default), now, or an RFC 3339 time."`
	Destination string   `json:"destination,omitzero" doc:"Return only the events that this destination subscribes to, in its profile."`
	Wait        Duration `json:"wait,omitzero" doc:"Long-poll timeout if no event is available, up to 60s."`
	Baseline    bool     `json:"baseline,omitzero" doc:"Include baseline events."`
	Alerts      bool     `json:"alerts,omitzero" doc:"Include account alerts."`
}
