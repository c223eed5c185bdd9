package tidings

import (
	"encoding/json"
	"time"
)

// A Report is the current state of an open condition.
type Report struct {
	ID             string          `json:"id,omitzero" doc:"The condition id to assign, if this report opens the condition."`
	OccurredAt     time.Time       `json:"occurredAt,omitzero"`
	ExpiresAt      time.Time       `json:"expiresAt,omitzero" doc:"Time at which the condition closes automatically."`
	Classification Classification  `json:"classification,omitzero" enum:"live,baseline"`
	Subjects       []string        `json:"subjects,omitzero"`
	Data           json.RawMessage `json:"data,omitzero" required:"true" doc:"A JSON object."`
}

// A Closing is a request to close a condition.
type Closing struct {
	OccurredAt time.Time       `json:"occurredAt,omitzero"`
	Data       json.RawMessage `json:"data,omitzero" doc:"Members to merge into the last reported data."`
}

// Ignored is the reason that a report or a close emitted no event.
type Ignored string

// The reasons for emitting no event.
const (
	IgnoredUnchanged  Ignored = "unchanged"
	IgnoredStale      Ignored = "stale"
	IgnoredNotOpen    Ignored = "not_open"
	IgnoredSuppressed Ignored = "suppressed"
)

// A Transition is the outcome of a report or a close.
type Transition struct {
	ID      string  `json:"id" doc:"The id assigned when the condition last opened, if it ever did."`
	EventID *string `json:"eventId" doc:"Null if no event was emitted."`
	Ignored Ignored `json:"ignored,omitzero" enum:"unchanged,stale,not_open,suppressed"`
}

// A ConditionQuery selects open conditions.
type ConditionQuery struct {
	Paging
	ConditionCountQuery
	Kind        string `json:"kind,omitzero"`
	Destination string `json:"destination,omitzero" doc:"Return only the conditions that this destination subscribes to or was notified of, in its profile."`
}

// A ConditionPage is a page of open conditions.
type ConditionPage[T any] struct {
	Page[T]
	FeedCursor string `json:"feedCursor,omitzero" doc:"Feed cursor from which every later change can be read. Identical on every page."`
}

// A ConditionRecord is an open condition in the profile-independent format.
type ConditionRecord struct {
	ID        string          `json:"id"`
	Tenant    string          `json:"tenant"`
	Kind      string          `json:"kind"`
	Key       string          `json:"key"`
	EventID   string          `json:"eventId" doc:"The id of the condition's latest event."`
	OpenedAt  time.Time       `json:"openedAt"`
	EmittedAt time.Time       `json:"emittedAt"`
	ExpiresAt time.Time       `json:"expiresAt,omitzero"`
	Data      json.RawMessage `json:"data,omitzero"`
}
