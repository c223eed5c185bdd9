package eventformat

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/timetext"
)

const (
	specVersionAttribute = "specversion"
	// percentEncodedPrefix is that of the HTTP and NATS bindings, the only ones that encode values.
	percentEncodedPrefix = "ce-"
)

// attributePrefixes start the headers of binary mode: in HTTP and NATS, in Kafka, and in AMQP's two spellings.
var attributePrefixes = []string{percentEncodedPrefix, "ce_", "cloudevents_", "cloudevents:"}

// IsStructuredCloudEvent reports whether contentType is that of one CloudEvent in JSON.
func IsStructuredCloudEvent(contentType string) bool {
	return strings.EqualFold(getMediaType(contentType), "application/cloudevents+json")
}

// IsCloudEventBatch reports whether contentType is that of a JSON array of CloudEvents.
func IsCloudEventBatch(contentType string) bool {
	return strings.EqualFold(getMediaType(contentType), "application/cloudevents-batch+json")
}

func getMediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.TrimSpace(mediaType)
}

func (h Headers) hasAttributes() bool {
	return len(h) > 0 && h.getAttribute(specVersionAttribute) != ""
}

func (h Headers) getAttribute(name string) string {
	for _, prefix := range attributePrefixes {
		value, isPresent := h[prefix+name]
		if !isPresent {
			continue
		}
		if decoded, err := url.PathUnescape(value); err == nil && prefix == percentEncodedPrefix {
			return decoded
		}
		return value
	}
	return ""
}

// DecodeCloudEvent decodes a CloudEvent in structured mode if the content type says so, and otherwise in binary mode.
func DecodeCloudEvent(headers Headers, body []byte) (tidings.Event, error) {
	body = trimBody(body)
	if IsStructuredCloudEvent(headers[ContentTypeHeader]) {
		if !rawjson.IsValid(body) {
			return tidings.Event{}, newMalformedError()
		}
		return decodeStructuredEvent(body)
	}
	event, err := convertAttributes(headers.getAttribute)
	if err != nil {
		return event, err
	}
	event.Data, err = copyJSONData(body)
	return event, err
}

// DecodeCloudEventBatch decodes a JSON array of CloudEvents. A problem names its event as events[INDEX].
func DecodeCloudEventBatch(body []byte) ([]tidings.Event, error) {
	var items []jsontext.Value
	if err := httpapi.DecodeBody(body, &items); err != nil {
		return nil, err
	}
	events := make([]tidings.Event, len(items))
	for i, item := range items {
		event, err := decodeStructuredEvent(item)
		if problem, ok := errors.AsType[*tidings.Problem](err); ok {
			prefix := fmt.Sprintf("events[%d].", i)
			problem.Field, problem.Detail = prefix+problem.Field, prefix+problem.Detail
		}
		if err != nil {
			return nil, err
		}
		events[i] = event
	}
	return events, nil
}

// decodeStructuredEvent requires body to be valid JSON.
func decodeStructuredEvent(body []byte) (tidings.Event, error) {
	object, err := rawjson.ParseObject(body)
	if err != nil {
		return tidings.Event{}, domain.NewValidationError("body", "must be a JSON object")
	}
	getAttribute := func(name string) string {
		return (&Selector{FieldPath: []string{name}}).selectValue(nil, object)
	}
	event, err := convertAttributes(getAttribute)
	if err != nil {
		return event, err
	}
	data := object.GetValue("data")
	if string(data) == "null" {
		data = nil
	}
	if encoded := getAttribute("data_base64"); encoded != "" {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || data != nil {
			return event, domain.NewValidationError("data_base64", "must be Base64, and cannot be combined with data")
		}
		data = trimBody(decoded)
	}
	event.Data, err = copyJSONData(data)
	return event, err
}

// convertAttributes returns the event without its data.
func convertAttributes(getAttribute func(name string) string) (event tidings.Event, err error) {
	event = tidings.Event{Tenant: getAttribute("tenant"), Type: getAttribute("type"), OrderingKey: getAttribute("partitionkey")}
	source, id := getAttribute("source"), getAttribute("id")
	switch {
	case getAttribute(specVersionAttribute) != "1.0":
		return event, domain.NewValidationError(specVersionAttribute, "must be 1.0")
	case source == "":
		return event, domain.NewValidationError("source", "is required in a CloudEvent")
	case id == "":
		return event, domain.NewValidationError("id", "is required in a CloudEvent")
	}
	event.ID = qualifyID(source, id)
	if text := getAttribute("time"); text != "" {
		if event.OccurredAt, err = timetext.ParseTime(text); err != nil {
			return event, domain.NewValidationError("time", "must be an RFC 3339 time, such as 2026-01-02T15:04:05Z")
		}
	}
	return event, nil
}

// copyJSONData returns an empty object for a CloudEvent with no data. The copy keeps a delivery from retaining the whole body.
func copyJSONData(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return []byte("{}"), nil
	}
	if !rawjson.IsValid(data) {
		return nil, domain.NewValidationError("data", "must be valid JSON, with no duplicate name in an object: no other datacontenttype is supported")
	}
	return bytes.Clone(data), nil
}
