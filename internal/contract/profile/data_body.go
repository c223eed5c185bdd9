package profile

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
)

// HasDataBody reports whether the body is the event's data alone, so that only the feed shows the rest of the public event.
func (p *Profile) HasDataBody() bool { return p.Body.Text.GetSingleVariable() == VarData }

// AllowsArrayBody reports whether a body can be an array.
func (p *Profile) AllowsArrayBody() bool {
	return p.HasDataBody() || len(p.Layout.Event) == 0 && p.Event.isSpreadOnly()
}

// getBodyTemplate returns the template of the body. The test mark goes in the data if the body contains nothing else.
func (rc *renderContext) getBodyTemplate() *Template {
	if p := rc.profile; rc.IsTest && p.HasDataBody() {
		return newSpreadTemplate().mergeMembers(p.Test.Mark)
	}
	return rc.profile.Body
}

// parseDataBody rebuilds the public event from a body that is the data alone, so that ReadEvent can parse a stored copy.
// The result has only the fields that the request determines.
func (p *Profile) parseDataBody(header http.Header, body []byte) (ReceivedEvent, rawjson.Object, error) {
	data, err := parseStrictJSON(body, true)
	if err != nil {
		return ReceivedEvent{}, nil, err
	}
	template := &Template{Shape: ShapeObject, Members: slices.DeleteFunc(slices.Clone(p.Event.Members), func(m Member) bool {
		return slices.ContainsFunc(metadataVars, func(v Var) bool { return v != VarID && m.Value.usesVariable(v) })
	})}
	if p.hasTestMark(data) {
		template = template.mergeMembers(p.Test.Mark)
	}
	rc := renderContext{profile: p, eventTemplate: template,
		Event: Event{ID: getHeaderValue(header, p.FindVariableHeader(VarID)), Data: body}}
	received, err := p.ReadEvent(rc.appendEvent(make([]byte, 0, len(body)+envelopeCapacity)))
	if err != nil {
		return ReceivedEvent{}, nil, fmt.Errorf("rebuild the public event: %w", err)
	}
	return received, data, nil
}
