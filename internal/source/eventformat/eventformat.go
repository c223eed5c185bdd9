// Package eventformat decodes a body and its headers into an event: the JSON of POST /v1/events, a CloudEvent, or a plain payload.
// It preserves the bytes of the data. Its errors are *tidings.Problem values, and it leaves the event's validation to the service.
package eventformat

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/api/httpapi"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/rawjson"
)

// ContentTypeHeader is the name under which Headers has the content type.
const ContentTypeHeader = "content-type"

// Headers maps the lowercase name of each header to its value.
type Headers map[string]string

// A Selector says where one field of an event comes from. At most one of its fields is set.
type Selector struct {
	Value     string
	Header    string   // lowercase
	FieldPath []string // member names, from the root of the body
}

// A Mapping supplies the fields that a message lacks. A nil selector supplies nothing.
type Mapping struct {
	// Type, if not nil, makes the whole body the event's data.
	Type *Selector
	// Tenant also rejects a message that names another tenant.
	Tenant, ID, OrderingKey *Selector
}

// DecodeMessage returns the event in a message. After an error, the event has the fields that were decoded.
func (m Mapping) DecodeMessage(headers Headers, body []byte) (tidings.Event, error) {
	body = trimBody(body)
	if !rawjson.IsValid(body) && (m.Type != nil || !headers.hasAttributes()) {
		return tidings.Event{Tenant: m.Tenant.selectValue(headers, nil)}, newMalformedError()
	}
	object, _ := rawjson.ParseObject(body) // any other value has no field to select
	event, err := m.decodeEnvelope(headers, body, object)
	tenant := m.Tenant.selectValue(headers, object)
	event.Tenant = cmp.Or(event.Tenant, tenant)
	switch {
	case err != nil:
		return event, err
	case event.Tenant == "" && m.Tenant != nil:
		return event, m.Tenant.newMissingError("tenant")
	case tenant != "" && tenant != event.Tenant:
		return event, domain.NewValidationError("tenant", "differs from the tenant that the source's settings select")
	}
	if event.ID == "" {
		event.ID = convertToEventID(m.ID.selectValue(headers, object))
	}
	event.OrderingKey = cmp.Or(event.OrderingKey, m.OrderingKey.selectValue(headers, object))
	return event, nil
}

func (m Mapping) decodeEnvelope(headers Headers, body []byte, object rawjson.Object) (event tidings.Event, err error) {
	switch {
	case m.Type != nil:
		event = tidings.Event{Type: m.Type.selectValue(headers, object), Data: bytes.Clone(body)}
		if event.Type == "" {
			return event, m.Type.newMissingError("type")
		}
		return event, nil
	case IsCloudEventBatch(headers[ContentTypeHeader]):
		return event, domain.NewValidationError("body", "is a batch of CloudEvents: send one event in each message")
	case IsStructuredCloudEvent(headers[ContentTypeHeader]) || headers.hasAttributes():
		return DecodeCloudEvent(headers, body)
	case object.GetValue(specVersionAttribute) != nil:
		return decodeStructuredEvent(body)
	default:
		err = httpapi.DecodeBody(body, &event)
		return event, err
	}
}

func trimBody(body []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))) }

func newMalformedError() error {
	return domain.NewFieldProblem(tidings.CodeMalformed, "body", "must be one JSON value in UTF-8, with no duplicate name in an object")
}

// selectValue returns "" if the value is absent, or is neither a string nor a number.
func (s *Selector) selectValue(headers Headers, object rawjson.Object) string {
	switch {
	case s == nil:
		return ""
	case s.Header != "":
		return headers[s.Header]
	case s.FieldPath != nil:
		value := object.GetValue(s.FieldPath...)
		if len(value) == 0 || !strings.ContainsRune(`"-0123456789`, rune(value[0])) {
			return ""
		}
		return string(rawjson.ConvertToText(value))
	default:
		return s.Value
	}
}

func (s *Selector) newMissingError(field string) error {
	if s.Header != "" {
		return domain.NewValidationError(field, "comes from the header %s, which the message lacks", s.Header)
	}
	return domain.NewValidationError(field, "comes from the field %s, which is absent, empty, or neither a string nor a number", strings.Join(s.FieldPath, "."))
}

// convertToEventID returns id if an event can have it. Otherwise it returns an id that no other input has.
func convertToEventID(id string) string {
	if sanitizeID(id) == id {
		return id
	}
	return qualifyID("", id)
}

// qualifyID returns a readable form of id, followed by a digest of both arguments. Stored ids depend on these bytes.
func qualifyID(scope, id string) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(scope), scope, id))
	return fmt.Sprintf("%s~%x", sanitizeID(id), digest[:12])
}

// sanitizeID truncates id so that a digest can follow it, and replaces the characters that an event id cannot contain.
func sanitizeID(id string) string {
	const maxLength = 160
	return strings.Map(func(c rune) rune {
		if ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9') || strings.ContainsRune(domain.EventIDPunctuation, c) {
			return c
		}
		return '_'
	}, id[:min(len(id), maxLength)])
}
