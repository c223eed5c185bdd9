package svix

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/service"
)

// maxRetentionDays is also Svix's default, which some SDKs send. It leaves the payload to the server's retention.
const maxRetentionDays = 90

type messageIn struct {
	EventID                *string          `json:"eventId"`
	EventType              string           `json:"eventType"`
	Payload                json.RawMessage  `json:"payload"`
	Data                   json.RawMessage  `json:"data"` // the deprecated name of payload
	Channels               []string         `json:"channels"`
	PayloadRetentionPeriod *int             `json:"payloadRetentionPeriod"`
	PayloadRetentionHours  *int             `json:"payloadRetentionHours"`
	TransformationsParams  *rawPayloadIn    `json:"transformationsParams"`
	Application            *applicationIn   `json:"application"`
	Tags                   unsupportedField `json:"tags"`
	DeliverAt              unsupportedField `json:"deliverAt"`
}

// rawPayloadIn is what the SDKs' messageInRaw sends.
type rawPayloadIn struct {
	RawPayload *string           `json:"rawPayload"`
	Headers    map[string]string `json:"headers"`
}

func isAbsent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

func (in *messageIn) selectPayload() (json.RawMessage, error) {
	payload := in.Payload
	switch {
	case len(in.Data) > 0 && len(payload) > 0:
		return nil, newFieldError("body.data", "is the deprecated name of payload: send only one of them")
	case len(in.Data) > 0:
		payload = in.Data
	}
	if len(payload) == 0 || payload[0] != '{' {
		return nil, newFieldError("body.payload", "must be a JSON object")
	}
	if in.TransformationsParams == nil {
		return payload, nil
	}
	for name, value := range in.TransformationsParams.Headers {
		if !strings.EqualFold(name, "Content-Type") || value != "application/json" {
			return nil, newFieldError("body.transformationsParams.headers", "can only set content-type to application/json")
		}
	}
	raw := in.TransformationsParams.RawPayload
	if raw == nil {
		return payload, nil
	}
	if payload = []byte(*raw); !rawjson.IsObjectOrArray(payload) || !rawjson.IsValid(payload) || *raw != strings.TrimSpace(*raw) {
		return nil, newFieldError("body.transformationsParams.rawPayload", "must be a JSON object or array, with no whitespace around it")
	}
	return payload, nil
}

// computeRetentionHours returns 0 for the server's retention.
func (in *messageIn) computeRetentionHours() (int, error) {
	if err := validateRange("body.payloadRetentionPeriod", in.PayloadRetentionPeriod, 1, maxRetentionDays); err != nil {
		return 0, err
	}
	if err := validateRange("body.payloadRetentionHours", in.PayloadRetentionHours, 1, maxRetentionDays*24); err != nil {
		return 0, err
	}
	hasPeriod := in.PayloadRetentionPeriod != nil && *in.PayloadRetentionPeriod != maxRetentionDays
	switch {
	case hasPeriod && in.PayloadRetentionHours != nil:
		return 0, newFieldError("body.payloadRetentionHours", "cannot be combined with payloadRetentionPeriod")
	case hasPeriod:
		return *in.PayloadRetentionPeriod * 24, nil
	case in.PayloadRetentionHours != nil:
		return *in.PayloadRetentionHours, nil
	}
	return 0, nil
}

func (in *messageIn) toUniqueEvent() (event service.UniqueEvent, err error) {
	if err := validateName("body.eventType", in.EventType, identifierRule); err != nil {
		return event, err
	}
	if err := validateUID("body.eventId", in.EventID, messagePrefix); err != nil {
		return event, err
	}
	if err := validateNameList("body.channels", in.Channels, maxChannelCount, channelRule); err != nil {
		return event, err
	}
	event.Event = tidings.Event{Type: in.EventType, Channels: in.Channels}
	if in.EventID != nil {
		event.Alias = *in.EventID
	}
	if event.Data, err = in.selectPayload(); err != nil {
		return event, err
	}
	event.DataRetentionHours, err = in.computeRetentionHours()
	return event, err
}

func (a *adapter) buildMessageID(applicationID, eventID string) string {
	if eventID != "" {
		return svixid.DeriveMessageID(applicationID, eventID)
	}
	return generateID(messagePrefix, a.Service.GetTime())
}

const contentParameter = "with_content"

// parseContentParameter reports whether the response should include the payload.
func parseContentParameter(r *request) (bool, error) {
	switch r.URL.RawQuery {
	case "":
		return true, nil
	case contentParameter + "=false": // what the current SDKs send
		return false, nil
	}
	includesContent, err := strconv.ParseBool(cmp.Or(r.URL.Query().Get(contentParameter), "true"))
	if err != nil {
		return false, newAPIError(http.StatusBadRequest, "generic_error", contentParameter+": must be true or false")
	}
	return includesContent, nil
}

func (a *adapter) createMessage(r *request, in messageIn) (messageOut, error) {
	includesContent, err := parseContentParameter(r)
	if err != nil {
		return messageOut{}, err
	}
	event, err := in.toUniqueEvent()
	if err != nil {
		return messageOut{}, err
	}
	event.BuildID = a.buildMessageID
	stored, err := runWithApplication(a, r, in.Application, func(reference string) (*domain.Event, error) {
		return a.applications.PublishEvent(r.Context(), r.Caller, reference, event)
	})
	if err != nil {
		return messageOut{}, err
	}
	return toMessageOut(stored, includesContent), nil
}
