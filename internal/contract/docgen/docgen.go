// Package docgen generates customer-facing webhook documentation from a profile.
package docgen

import (
	"bytes"
	"embed"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

//go:embed templates
var templateFiles embed.FS

// Templates must pass all catalog text through one of the quoting functions.
var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"escapeMarkdown": escapeMarkdown, "formatCode": formatCode, "escapeTableCell": escapeTableCell, "formatCodeBlock": formatCodeBlock,
	"quoteString": strconv.QuoteToASCII, "quoteJSString": quoteJSString, "quotePythonBytes": quotePythonBytes,
	"formatJSValue": formatJSValue, "formatPythonValue": formatPythonValue, "quoteScalarText": quoteScalarText,
	"formatDuration": formatDuration, "joinWithAnd": joinWithAnd, "indentJSON": indentJSON, "toLower": strings.ToLower,
}).ParseFS(templateFiles, "templates/*.tmpl"))

// RenderPage returns the documentation in GitHub Flavored Markdown, with no raw HTML. The output is deterministic.
// If types is empty, the page shows the event types that p's contract defines.
func RenderPage(p *profile.Profile, types []tidings.EventType) []byte {
	if len(types) == 0 {
		types = listContractEventTypes(p)
	}
	return renderTemplate("page.md.tmpl", pageData{Profile: p, Types: types})
}

func renderTemplate[T pageData | verifierData](name string, data T) []byte {
	var output bytes.Buffer
	if err := templates.ExecuteTemplate(&output, name, data); err != nil {
		panic(err) // the templates are embedded, and read only fields that every profile has
	}
	return output.Bytes()
}

// pageData is the input of page.md.tmpl.
type pageData struct {
	*profile.Profile
	Types []tidings.EventType
}

// BuildTestVector signs the catalog's first example.
func (p pageData) BuildTestVector() testVector { return newTestVector(p.Profile, p.getFirstExample()) }

// RenderFeedPage returns a page of the feed that contains the catalog's first example.
func (p pageData) RenderFeedPage() []byte {
	return append(p.AppendPublicEvent([]byte(`{"data":[`), p.getFirstExample()), `],"nextCursor":"CURSOR","hasMore":false}`...)
}

func (p pageData) getFirstExample() profile.Event {
	if i := slices.IndexFunc(p.Types, func(t tidings.EventType) bool { return t.Example != nil }); i >= 0 {
		return newExampleEvent(p.Types[i])
	}
	return profile.NewSampleEvent()
}

// RenderExampleBody returns the request body for an event type's example.
func (p pageData) RenderExampleBody(t tidings.EventType) []byte {
	return p.BuildSample(newExampleEvent(t)).Body
}

// RenderTestBody returns the body of the profile's default test delivery.
func (p pageData) RenderTestBody() []byte {
	event := profile.NewSampleEvent()
	event.Data = nil
	return p.RenderRequest(profile.Message{Event: event, IsTest: true, Attempt: 1, Now: event.OccurredAt,
		DeliveryID: event.ID, DestinationID: "019b76da-a800-7000-8000-000000000003"}, nil).Body
}

func newExampleEvent(t tidings.EventType) profile.Event {
	event := profile.NewSampleEvent()
	event.Type, event.Data = t.Name, t.Example
	return event
}

// A testVector is a sample request, split into the parts that the page shows.
type testVector struct {
	profile.Sample
	Head         string // the request line and headers
	SignedString string
	Signature    string
}

func newTestVector(p *profile.Profile, event profile.Event) testVector {
	v := testVector{Sample: p.BuildSample(event)}
	v.Signature = v.Header[p.Signature.Header][0]
	v.Head = "POST " + v.Target + " HTTP/1.1\n"
	for _, h := range p.Headers {
		v.Head += h.Name + ": " + v.Header[h.Name][0] + "\n"
	}
	v.Head += p.Signature.Header + ": " + v.Signature + "\n"
	signed, _ := p.BuildSignedString(v.Header, v.Target, v.Body) // the profile rendered these headers, so they parse
	v.SignedString = string(signed)
	return v
}
