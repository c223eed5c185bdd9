package tidings

import "time"

// The types of operator events. A destination of OperatorTenant receives one only if its eventTypes
// has the name, or the pattern tidings.destination.* or tidings.delivery.*.
const (
	TypeDestinationCreated = "tidings.destination.created"
	TypeDestinationUpdated = "tidings.destination.updated"
	TypeDestinationDeleted = "tidings.destination.deleted"
	TypeDeliveryExhausted  = "tidings.delivery.exhausted"
)

// OperatorEventData is the data of an operator event.
type OperatorEventData struct {
	Tenant           string `json:"tenant"`
	TenantAlias      string `json:"tenantAlias,omitzero"`
	DestinationID    string `json:"destinationId"`
	DestinationAlias string `json:"destinationAlias,omitzero"`

	// The remaining fields are set for TypeDeliveryExhausted. EventID and EventAlias are omitted for an event with subjects.
	DeliveryID  string          `json:"deliveryId,omitzero"`
	EventID     string          `json:"eventId,omitzero"`
	EventAlias  string          `json:"eventAlias,omitzero"`
	EventType   string          `json:"eventType,omitzero"`
	LastAttempt *AttemptSummary `json:"lastAttempt,omitzero"`
}

// An AttemptSummary is an attempt without its response.
type AttemptSummary struct {
	Number    int       `json:"number"`
	StartedAt time.Time `json:"startedAt"`
	Status    int       `json:"status"`
	Failure   Failure   `json:"failure,omitzero"`
}
