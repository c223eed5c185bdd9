package svix

import (
	"encoding/json/v2"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
)

// OperationalWebhookFormat renders operator events about applications as Svix's operational webhooks.
var OperationalWebhookFormat = domain.OperatorEventFormat{
	BaseProfile: baseProfile,
	IDPrefix:    "msg_oe",
	TypesByCause: map[string]string{
		tidings.TypeDestinationCreated:  "endpoint.created",
		tidings.TypeDestinationUpdated:  "endpoint.updated",
		tidings.TypeDestinationDeleted:  "endpoint.deleted",
		domain.CauseDestinationDisabled: "endpoint.disabled",
		domain.CauseDeliveryFailing:     "message.attempt.failing",
		domain.CauseDeliveryRecovered:   "message.attempt.recovered",
		tidings.TypeDeliveryExhausted:   "message.attempt.exhausted",
	},
	EncodeData: encodeOperationalWebhook,
}

type operationalWebhook[Data any] struct {
	Type string `json:"type"`
	Data Data   `json:"data"`
}

type endpointReference struct {
	AppID      string  `json:"appId"`
	AppUID     *string `json:"appUid"`
	EndpointID string  `json:"endpointId"`
}

type endpointEventData struct {
	endpointReference
	EndpointUID *string   `json:"endpointUid"`
	FailSince   time.Time `json:"failSince,omitzero"`
}

type attemptEventData struct {
	endpointReference
	MessageID      string         `json:"msgId"`
	MessageEventID *string        `json:"msgEventId"`
	LastAttempt    attemptSummary `json:"lastAttempt"`
}

type attemptSummary struct {
	ID                 string    `json:"id"`
	ResponseStatusCode int       `json:"responseStatusCode"`
	Timestamp          time.Time `json:"timestamp"`
}

func encodeOperationalWebhook(eventType string, details domain.OperatorEventDetails) ([]byte, error) {
	endpoint := endpointReference{AppID: details.Tenant, AppUID: nullIfEmpty(details.TenantAlias), EndpointID: details.DestinationID}
	delivery, isAboutDelivery := domain.ParseDeliveryID(details.DeliveryID)
	if !isAboutDelivery {
		return json.Marshal(operationalWebhook[endpointEventData]{eventType, endpointEventData{endpoint, nullIfEmpty(details.DestinationAlias), details.FailingSince}})
	}
	data := attemptEventData{endpointReference: endpoint, MessageID: details.EventID, MessageEventID: nullIfEmpty(details.EventAlias)}
	if last := details.LastAttempt; last != nil {
		data.LastAttempt = attemptSummary{svixid.FormatAttemptID(domain.NewAttemptKey(delivery, last.StartedAt)), last.Status, last.StartedAt}
	}
	return json.Marshal(operationalWebhook[attemptEventData]{eventType, data})
}
