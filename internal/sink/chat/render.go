package chat

import (
	"encoding/json"
	"net/http"
	"unicode/utf8"

	"github.com/tidings/tidings/internal/contract/catalog"
	"github.com/tidings/tidings/internal/contract/chattemplate"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/condition"
	"github.com/tidings/tidings/internal/sink"
)

const (
	summaryField  = "summary"
	maxTextLength = max(slackMaxTextLength, discordMaxTextLength)

	testLabel     = "🧪 Test: "
	testEventData = `{"summary":"This channel is set up to receive events."}`
)

// Each label has a word as well as a symbol, for readers who cannot distinguish the colours.
var conditionLabels = map[condition.TransitionType]string{
	condition.Opened:   "🔴 Firing: ",
	condition.Changed:  "🟠 Changed: ",
	condition.Reminded: "🔔 Reminder: ",
	condition.Closed:   "✅ Resolved: ",
}

// A content is the provider-independent input of a chat message.
type content struct {
	eventType string
	event     chattemplate.Event
	label     string                 // "" for an event that is neither a test nor a condition transition
	template  *chattemplate.Template // nil if the event type has none
}

func newContent(message *sink.Message, eventCatalog *catalog.Catalog) content {
	event := message.Job.Event
	profileEvent := event.ToProfileEvent()
	if profileEvent.Data == nil {
		profileEvent.Data = []byte(testEventData)
	}
	c := content{
		eventType: event.Type,
		event:     chattemplate.Event{Public: message.Profile.AppendPublicEvent(nil, profileEvent), Data: profileEvent.Data},
		label:     conditionLabels[event.TransitionType],
	}
	if event.Class == domain.ClassTest {
		c.label = testLabel
	}
	if eventType, ok := eventCatalog.GetEventType(event.Type); ok {
		c.template = eventType.Chat
	}
	return c
}

func (c content) renderRequest(p provider) sink.Request {
	return p.renderRequest(c.renderText(), sanitizeLink(c.event.GetFieldText(chattemplate.LinkField)))
}

// renderText returns the unescaped text. It falls back to the summary and then to the event type,
// because both services reject an empty message.
func (c content) renderText() string {
	var text string
	if c.template != nil {
		text = sanitizeText(c.template.RenderText(c.event, utf8.UTFMax*maxTextLength))
	}
	if text == "" {
		text = sanitizeText(c.event.GetFieldText(summaryField))
	}
	if text == "" {
		text = c.eventType
	}
	return c.label + text
}

func newJSONRequest(userAgent string, body any) sink.Request {
	// encoding/json v1 escapes HTML and replaces invalid UTF-8. Strings, numbers and booleans cannot fail to encode.
	encodedBody, _ := json.Marshal(body)
	return sink.Request{Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {userAgent}}, Body: encodedBody}
}
