package svix

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/tidings/tidings"
)

const (
	// maxClockSkew lets a client compute the start of the longest range with its own clock.
	maxClockSkew  = 5 * time.Minute
	maxStatsRange = 28 * 24 * time.Hour

	pingEventType = "svix.ping"
	pingPayload   = `{"success": true}`
)

type statsOut struct {
	Success  int64 `json:"success"`
	Pending  int64 `json:"pending"`
	Sending  int64 `json:"sending"`
	Fail     int64 `json:"fail"`
	Canceled int64 `json:"canceled"`
}

func (a *adapter) getEndpointStats(r *request, query tidings.TimeRange) (statsOut, error) {
	now := a.Service.GetTime()
	until := cmp.Or(query.Until, now)
	query.Since = cmp.Or(query.Since, until.Add(-maxStatsRange))
	switch {
	case until.After(now.Add(maxClockSkew)):
		return statsOut{}, newAPIError(http.StatusBadRequest, "invalid_range", "until: must not be in the future")
	case until.Sub(query.Since) > maxStatsRange+maxClockSkew:
		return statsOut{}, newAPIError(http.StatusBadRequest, "invalid_range", "since: must be at most 28 days before until")
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return statsOut{}, err
	}
	counts, err := a.Service.CountDeliveries(r.Context(), r.Caller, id, query)
	if !counts.TruncatedSince.IsZero() {
		return statsOut{}, newAPIError(http.StatusBadRequest, "invalid_range",
			"since: the range has too many messages to count: use a time after "+counts.TruncatedSince.Format(time.RFC3339Nano))
	}
	return statsOut{Success: counts.Succeeded, Pending: counts.Pending, Fail: counts.Failed}, err
}

type exampleIn struct {
	EventType    string          `json:"eventType"`
	ExampleIndex int             `json:"exampleIndex"`
	Payload      json.RawMessage `json:"payload"`
}

func (a *adapter) sendExample(r *request, in exampleIn) (messageOut, error) {
	if err := validateName("body.eventType", in.EventType, identifierRule); err != nil {
		return messageOut{}, err
	}
	id, err := a.resolveEndpointID(r)
	if err != nil {
		return messageOut{}, err
	}
	payload, err := a.selectExamplePayload(r, in)
	if err != nil {
		return messageOut{}, err
	}
	event, err := a.Service.PublishToDestination(r.Context(), r.Caller, id,
		tidings.Event{ID: generateID(messagePrefix, a.Service.GetTime()), Type: in.EventType, Data: payload})
	if err != nil {
		return messageOut{}, err
	}
	return toMessageOut(event.Event, false), nil
}

func (a *adapter) selectExamplePayload(r *request, in exampleIn) (json.RawMessage, error) {
	if !isAbsent(in.Payload) {
		return in.Payload, nil
	}
	examples := []json.RawMessage{json.RawMessage(pingPayload)}
	if in.EventType != pingEventType {
		eventType, err := a.Service.GetEventType(r.Context(), r.Caller, in.EventType)
		if err != nil {
			return nil, err
		}
		if examples = listSchemaExamples(eventType.Schema); len(examples) == 0 && eventType.Example != nil {
			examples = []json.RawMessage{eventType.Example}
		}
	}
	if in.ExampleIndex < 0 || in.ExampleIndex >= len(examples) {
		return nil, newAPIError(http.StatusBadRequest, "invalid_scheme", "version 1 of the event type's schemas has no such item in its examples")
	}
	return examples[in.ExampleIndex], nil
}
