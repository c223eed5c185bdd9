package profile

import (
	"cmp"
	"encoding/binary"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidings/tidings/internal/platform/nameuuid"
)

// envelopeCapacity is the buffer capacity reserved for the fields that the built-in profiles add to the data.
const envelopeCapacity = 384

// A Message is the input for rendering one delivery attempt.
//
// A test with no Event.Data is the profile's default test event, whose id is DeliveryID. A test with data is an
// example of Event.Type, and includes the profile's test mark.
type Message struct {
	Event                     Event
	DeliveryID, DestinationID string
	Attempt                   int // from 1
	IsTest                    bool
	Target                    string // path and query, as sent
	Now                       time.Time
	// Body, if not nil, is sent and signed instead of the profile's body.
	Body []byte
}

// A Request holds the headers and body to POST. Header names have the contract's capitalization, so Header.Get may not
// find them. User-Agent is always canonical, because net/http would otherwise add a second one.
type Request struct {
	Header http.Header
	Body   []byte
}

// RenderRequest renders and signs m. keys holds the current key, followed by previous keys whose overlap has not
// ended.
func (p *Profile) RenderRequest(m Message, keys []Key) Request {
	s := p.newRequestContext(m)
	if m.Body != nil {
		return Request{Header: s.buildHeaders(m.Body, keys), Body: m.Body}
	}
	return s.buildRequest(keys)
}

// newRequestContext is newRenderContext with the event and the template of a test, if m is one.
func (p *Profile) newRequestContext(m Message) renderContext {
	s := p.newRenderContext(m)
	switch {
	case m.IsTest && m.Event.Data == nil:
		s.Event.ID, s.Event.Type = m.DeliveryID, p.Test.Type
		s.Event.Data = s.appendJSON(nil, p.Test.Data)
		s.eventTemplate = p.getDefaultTestTemplate()
	case m.IsTest:
		s.eventTemplate = p.markedEvent
	}
	return s
}

func (p *Profile) getDefaultTestTemplate() *Template {
	switch {
	case p.Test.Event != nil:
		return p.Test.Event
	case p.Layout.Type == nil: // with no type field, only the mark identifies a test
		return p.markedEvent
	default:
		return p.Event
	}
}

// RenderForwardedRequest wraps and signs a public event, as returned by the feed. Values that the event lacks are taken from m.
func (p *Profile) RenderForwardedRequest(publicEvent []byte, m Message, keys []Key) (Request, error) {
	received, err := p.ReadEvent(publicEvent)
	if err != nil {
		return Request{}, err
	}
	s := p.newRenderContext(m)
	s.applyReceivedEvent(received)
	s.renderedEvent = publicEvent
	return s.buildRequest(keys), nil
}

// SignBody returns a signed request for an arbitrary body. If body is valid under this profile, header values are read
// from it; all others are taken from m.
func (p *Profile) SignBody(body []byte, m Message, keys []Key) Request {
	s := p.newRenderContext(m)
	if received, _, err := p.parseBody(nil, body); err == nil {
		s.applyReceivedEvent(received)
	}
	return Request{Header: s.buildHeaders(body, keys), Body: body}
}

func (p *Profile) newRenderContext(m Message) renderContext {
	m.DeliveryID = p.GetRequestID(m.DeliveryID, m.Now)
	return renderContext{Message: m, profile: p, eventTemplate: p.Event}
}

// applyReceivedEvent overrides the variables with the values that r contains.
func (s *renderContext) applyReceivedEvent(received ReceivedEvent) {
	s.Event.ID = cmp.Or(received.ID, s.Event.ID)
	s.Event.Type = cmp.Or(received.Type, s.Event.Type)
	s.Event.OccurredAt = cmp.Or(received.OccurredAt, s.Event.OccurredAt)
	s.DeliveryID = cmp.Or(received.DeliveryID, s.DeliveryID)
	s.IsTest = s.IsTest || received.IsTest
	s.Event.Data = received.Data
	if received.Data == nil {
		s.Event.Data = received.Event // the event consists of selected data fields, usually under their original names
	}
}

func (s *renderContext) buildRequest(keys []Key) Request {
	body := s.appendJSON(make([]byte, 0, max(len(s.Event.Data), len(s.renderedEvent))+envelopeCapacity), s.getBodyTemplate())
	return Request{Header: s.buildHeaders(body, keys), Body: body}
}

func (s *renderContext) buildHeaders(body []byte, keys []Key) http.Header {
	p := s.profile
	header := make(http.Header, len(p.Headers)+1)
	values := make([]string, len(p.Headers)+1) // one allocation for every header's slice
	scratch := make([]byte, 0, 256)
	for i, h := range p.Headers {
		values[i] = s.renderHeaderValue(scratch, h.Value)
		header[h.Name] = values[i : i+1 : i+1]
	}
	if p.Overlap == 0 {
		keys = keys[:min(len(keys), 1)]
	}
	signatureIndex := len(p.Headers)
	values[signatureIndex] = p.Signature.buildHeaderValue(scratch, header, s.Now, s.Target, body, keys)
	header[p.Signature.Header] = values[signatureIndex:]
	return header
}

// renderHeaderValue renders value as a receiver will read it: HTTP forbids control characters and strips surrounding spaces.
func (s *renderContext) renderHeaderValue(scratch []byte, value Text) string {
	if len(value) == 1 && value[0].Var == "" {
		return value[0].Literal
	}
	return sanitizeHeaderValue(s.appendText(scratch, value))
}

func sanitizeHeaderValue(text []byte) string {
	for i, c := range text {
		if c < ' ' || c == 0x7f {
			text[i] = ' '
		}
	}
	return strings.Trim(string(text), " ")
}

// GetRequestID returns the $deliveryId of the attempt that began at startedAt, or "" if the profile sends none. A
// per-attempt id is derived from the arguments, so that it can be displayed later without being stored.
func (p *Profile) GetRequestID(deliveryID string, startedAt time.Time) string {
	switch {
	case !p.sendsDeliveryID:
		return ""
	case !p.HasPerAttemptDeliveryID:
		return deliveryID
	}
	name := binary.BigEndian.AppendUint64([]byte(deliveryID), uint64(startedAt.UnixMicro()))
	return nameuuid.NewV5(name).String()
}

// ListSignatureHeaders returns the names of the headers that contain signatures.
func (p *Profile) ListSignatureHeaders() []string { return []string{p.Signature.Header} }

// OwnsHeader reports whether the profile sets the header name, compared case-insensitively.
func (p *Profile) OwnsHeader(name string) bool {
	return strings.EqualFold(name, p.Signature.Header) || p.findHeaderIndex(name) >= 0
}

func (p *Profile) findHeaderIndex(name string) int {
	return slices.IndexFunc(p.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
}
