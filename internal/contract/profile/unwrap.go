package profile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/timetext"
)

// ReceivedEvent is a public event and the fields parsed from it. A field that the profile does not send is zero. The byte
// slices alias the input.
type ReceivedEvent struct {
	Event []byte // the public event
	// Key is the deduplication key. It is the same for every copy of an event, by webhook or by feed.
	Key    string
	IsTest bool

	ID, Type   string
	OccurredAt time.Time
	// Data is the event's data. If the profile spreads it, Data also includes the profile's fields.
	Data []byte

	// These are read from the request, so ReadEvent leaves them zero. A header is authenticated only if the profile signs
	// it.
	DeliveryID string
	Attempt    int
}

// UnwrapEvent returns the event in a verified body, after checking the body against header and the profile's required
// fields. Its errors wrap ErrMalformed.
func (p *Profile) UnwrapEvent(header http.Header, body []byte) (ReceivedEvent, error) {
	received, envelope, err := p.parseBody(header, body)
	if err != nil {
		return ReceivedEvent{}, err
	}
	for _, m := range p.Layout.Matches {
		field := envelope.GetValue(m.Field...)
		if field == nil || sanitizeHeaderValue(bytes.Clone(rawjson.ConvertToText(field))) != getHeaderValue(header, m.Header) {
			return ReceivedEvent{}, fmt.Errorf("%w: the %s header does not equal %s in the body", ErrMalformed, m.Header, m.Field)
		}
	}
	for _, constant := range p.Layout.Required {
		if !isEqualScalar(envelope.GetValue(constant.Field...), constant.JSON) {
			return ReceivedEvent{}, fmt.Errorf("%w: %s in the body is not %s", ErrMalformed, constant.Field, constant.JSON)
		}
	}
	if name := p.FindVariableHeader(VarDeliveryID); name != "" && received.DeliveryID == "" {
		received.DeliveryID = getHeaderValue(header, name)
	}
	if name := p.FindVariableHeader(VarAttempt); name != "" {
		received.Attempt, _ = strconv.Atoi(getHeaderValue(header, name)) // informational, so a malformed value is 0
	}
	return received, nil
}

// ReadEvent parses a public event, as returned by the feed. Its errors wrap ErrMalformed.
func (p *Profile) ReadEvent(publicEvent []byte) (ReceivedEvent, error) {
	event, err := parseStrictJSON(publicEvent, p.Event.isSpreadOnly())
	if err != nil {
		return ReceivedEvent{}, err
	}
	return p.extractEventFields(publicEvent, event), nil
}

// FindVariableHeader returns the name of the header whose entire value is v, or "".
func (p *Profile) FindVariableHeader(v Var) string {
	for _, h := range p.Headers {
		if h.Value.GetSingleVariable() == v {
			return h.Name
		}
	}
	return ""
}

// parseStrictJSON returns the members of an object, or none for an array. It rejects duplicate names, which two parsers
// might interpret differently.
func parseStrictJSON(source []byte, allowsArray bool) (rawjson.Object, error) {
	object, err := rawjson.ParseObject(source)
	isAllowedKind := err == nil || allowsArray && jsontext.Value(source).Kind() == jsontext.KindBeginArray
	if !isAllowedKind || !jsontext.Value(source).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, fmt.Errorf("%w: not one JSON object with unique names", ErrMalformed)
	}
	return object, nil
}

func (p *Profile) parseBody(header http.Header, body []byte) (ReceivedEvent, rawjson.Object, error) {
	if p.HasDataBody() {
		return p.parseDataBody(header, body)
	}
	envelope, err := parseStrictJSON(body, p.AllowsArrayBody())
	if err != nil {
		return ReceivedEvent{}, nil, err
	}
	publicEvent, event := body, envelope
	if len(p.Layout.Event) > 0 {
		publicEvent = envelope.GetValue(p.Layout.Event...)
		if event, err = rawjson.ParseObject(publicEvent); err != nil && (!p.Event.isSpreadOnly() || !rawjson.IsArray(publicEvent)) {
			return ReceivedEvent{}, nil, fmt.Errorf("%w: %s in the body is not an object", ErrMalformed, p.Layout.Event)
		}
	}
	received := p.extractEventFields(publicEvent, event)
	received.DeliveryID = getFieldText(envelope, p.Layout.DeliveryID)
	return received, envelope, nil
}

func (p *Profile) extractEventFields(publicEvent []byte, event rawjson.Object) ReceivedEvent {
	l := &p.Layout
	received := ReceivedEvent{
		Event:      publicEvent,
		Key:        l.computeDeduplicationKey(publicEvent, event),
		ID:         getFieldText(event, l.ID),
		Type:       getFieldText(event, l.Type),
		OccurredAt: parseTime(getFieldText(event, l.Time)),
		Data:       event.GetValue(l.Data...),
	}
	if l.Data != nil && len(l.Data) == 0 {
		received.Data = publicEvent
	}
	received.IsTest = received.Type == p.Test.Type || p.hasTestMark(event)
	if received.IsTest && received.Type == "" {
		received.Type = p.Test.Type
	}
	return received
}

func (p *Profile) hasTestMark(object rawjson.Object) bool {
	isMarkMissing := func(m Member) bool { return !isEqualScalar(object.GetValue(m.Name), m.Value.JSON) }
	return len(p.Test.Mark) > 0 && !slices.ContainsFunc(p.Test.Mark, isMarkMissing)
}

// computeDeduplicationKey returns the text of a single key field, or a JSON array of several. If event has none of them, it returns a
// digest of the event.
func (l *Layout) computeDeduplicationKey(publicEvent []byte, event rawjson.Object) string {
	keyArray, hasKeyField := []byte{'['}, false
	for _, field := range l.Key {
		value := event.GetValue(field...)
		switch text := rawjson.ConvertToText(value); {
		case len(text) == 0:
			value = []byte("null")
		case len(l.Key) == 1:
			return string(text)
		default:
			hasKeyField = true
		}
		keyArray = append(append(keyArray, value...), ',')
	}
	if hasKeyField {
		return string(appendClosingBracket(keyArray, ']'))
	}
	sum := sha256.Sum256(publicEvent)
	return "sha256:" + hex.EncodeToString(sum[:])
}

func getFieldText(object rawjson.Object, path Path) string {
	return string(rawjson.ConvertToText(object.GetValue(path...)))
}

func isEqualScalar(value []byte, expected string) bool {
	return len(value) > 0 && value[0] == expected[0] && bytes.Equal(rawjson.ConvertToText(value), rawjson.ConvertToText([]byte(expected)))
}

func parseTime(text string) time.Time {
	if t, err := timetext.ParseTime(text); err == nil {
		return t
	}
	if seconds, err := strconv.ParseInt(text, 10, 48); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Time{}
}
