package profile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

// The limits of a destination's template. Its output is proportional to the data, so that it fits the memory reserved for an attempt.
const (
	maxTemplateBytes      = 16 << 10
	maxTemplateDepth      = 32
	maxOutputFactor       = 3
	maxOutputOverheadSize = 64 << 10
)

var destinationScope = templateScope{variables: slices.Concat(bodyVars, []Var{VarData}), allowsLookups: true}

// A DestinationTemplate replaces the body of a profile's requests. It is safe for concurrent use.
type DestinationTemplate struct{ root *Template }

// ParseDestinationTemplate parses a template that is written as JSON. Its errors are phrased for the template's author.
func ParseDestinationTemplate(source []byte) (*DestinationTemplate, error) {
	switch {
	case len(source) > maxTemplateBytes:
		return nil, fmt.Errorf("is %d bytes, and the limit is %d", len(source), maxTemplateBytes)
	case !rawjson.IsObjectOrArray(source):
		return nil, errors.New(`must be a JSON object or array, such as {"text": "Order $data.number"}`)
	case rawjson.ExceedsDepth(source, maxTemplateDepth):
		return nil, fmt.Errorf("is nested more than %d deep", maxTemplateDepth)
	}
	n, err := yamltree.ParseJSON("template", source)
	if err != nil {
		return nil, err
	}
	root := destinationScope.readTemplate(n)
	if validationErrors, ok := errors.AsType[yamltree.ValidationErrors](n.GetErrors()); ok {
		return nil, errors.New(validationErrors[0].Message)
	}
	return &DestinationTemplate{root}, nil
}

// ListLiterals returns the constant values and text fragments of t, any of which can be a credential.
func (t *DestinationTemplate) ListLiterals() []string { return t.root.appendLiterals(nil) }

// appendLiterals accepts a nil t.
func (t *Template) appendLiterals(literals []string) []string {
	if t == nil {
		return literals
	}
	if t.Shape == ShapeLiteral {
		return append(literals, string(rawjson.ConvertToText([]byte(t.JSON))))
	}
	for _, part := range t.Text {
		literals = append(literals, part.Literal)
	}
	for _, member := range t.Members {
		literals = member.Value.appendLiterals(literals)
	}
	for _, item := range t.Items {
		literals = item.appendLiterals(literals)
	}
	if l := t.lookup; l != nil {
		literals = l.fallback.appendLiterals(l.value.appendLiterals(literals))
		for _, result := range l.resultsByKey {
			literals = result.appendLiterals(literals)
		}
	}
	return literals
}

// RenderTemplate returns the body of m under t, for Message.Body. $data lacks the members that the profile withholds.
func (p *Profile) RenderTemplate(t *DestinationTemplate, m Message) ([]byte, error) {
	m.Event.Data = p.selectTemplateData(m)
	rc := p.newRequestContext(m)
	rc.maxOutputSize = maxOutputFactor*len(rc.Event.Data) + maxOutputOverheadSize
	body := rc.appendJSON(nil, t.root)
	if rc.isOverLimit(body) {
		return nil, fmt.Errorf("the template's output exceeds %d bytes: %d times the data, plus %d", rc.maxOutputSize, maxOutputFactor, maxOutputOverheadSize)
	}
	return body, nil
}

func (p *Profile) selectTemplateData(m Message) []byte {
	if m.Event.Data == nil { // the profile's own test event
		return nil
	}
	return p.SelectSentData(m.Event)
}

// isOverLimit reports whether rendering must stop. The output is then discarded, so it need not be valid.
func (rc *renderContext) isOverLimit(dst []byte) bool {
	rc.hasExceededLimit = rc.hasExceededLimit || (rc.maxOutputSize > 0 && len(dst)+rc.discardedSize > rc.maxOutputSize)
	return rc.hasExceededLimit
}
