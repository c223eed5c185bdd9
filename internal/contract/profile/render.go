package profile

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

const (
	noveltyFieldName = "novelty"
	millisLayout     = "2006-01-02T15:04:05.000Z"
)

// A renderContext holds the values of the template variables for one rendering.
type renderContext struct {
	Message
	profile       *Profile
	eventTemplate *Template
	renderedEvent []byte         // if set, the public event, already rendered
	data          rawjson.Object // Event.Data, parsed on first use
	hasDataLoss   bool           // appendDataLossField follows
	// nestedObjects caches the objects of Event.Data by their first byte, so that each is parsed once however many fields are read.
	nestedObjects    map[*byte]rawjson.Object
	maxOutputSize    int // 0 means no limit
	discardedSize    int // of the values that lookups and spreads skipped; it counts as output, which bounds the work
	hasExceededLimit bool
}

// AppendPublicEvent appends the public event. If FindDataLoss rejects e, its last member shows that.
func (p *Profile) AppendPublicEvent(dst []byte, e Event) []byte {
	rc := renderContext{Event: e, profile: p, eventTemplate: p.Event}
	dst = slices.Grow(dst, len(e.Data)+envelopeCapacity)
	if p.FindDataLoss(e) == nil {
		return rc.appendEvent(dst)
	}
	rc.hasDataLoss = true
	return p.appendDataLossField(rc.appendObject(dst, p.Event, e.Novelty), e.Data)
}

func (rc *renderContext) appendEvent(dst []byte) []byte {
	if rc.renderedEvent != nil {
		return append(dst, rc.renderedEvent...)
	}
	if rc.eventTemplate.isSpreadOnly() && len(rc.Event.Novelty) == 0 {
		return append(dst, rc.Event.Data...)
	}
	return rc.appendObject(dst, rc.eventTemplate, rc.Event.Novelty)
}

func (rc *renderContext) appendJSON(dst []byte, t *Template) []byte {
	if rc.isOverLimit(dst) {
		return dst
	}
	switch t.Shape {
	case ShapeLookup:
		return rc.appendLookup(dst, t.lookup)
	case ShapeVariable:
		return rc.appendVariable(dst, t.Text)
	case ShapeText:
		return rc.appendString(dst, t.Text)
	case ShapeObject:
		return rc.appendObject(dst, t, nil)
	case ShapeArray:
		dst = append(dst, '[')
		for _, item := range t.Items {
			dst = append(rc.appendJSON(dst, item), ',')
		}
		return appendClosingBracket(dst, ']')
	default:
		return append(dst, t.JSON...)
	}
}

func (rc *renderContext) appendObject(dst []byte, t *Template, novelty []NoveltyDimension) []byte {
	dst = append(dst, '{')
	for i := range t.Members {
		if m := &t.Members[i]; !m.IsSpread {
			dst = append(rc.appendJSON(append(dst, m.encodedName...), m.Value), ',')
			continue
		}
		_ = rawjson.VisitMembers(rc.Event.Data, func(dataMember rawjson.Member) { // an array has no members
			isReserved := len(novelty) > 0 && string(dataMember.Name) == noveltyFieldName || rc.hasDataLoss && string(dataMember.Name) == completeDataFieldName
			if !isReserved && !t.hasMember(dataMember.Name) {
				dst = append(append(dst, dataMember.Span...), ',')
			} else {
				rc.discardedSize += len(dataMember.Span)
			}
		})
	}
	if len(novelty) > 0 {
		dst = rc.profile.appendNoveltyMember(dst, novelty)
	}
	return appendClosingBracket(dst, '}')
}

func (t *Template) hasMember(name []byte) bool {
	for i := range t.Members {
		if m := &t.Members[i]; m.Name == string(name) && !m.IsSpread {
			return true
		}
	}
	return false
}

// appendClosingBracket ends an object or array, removing the trailing comma after its last element.
func appendClosingBracket(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

func (p *Profile) appendNoveltyMember(dst []byte, dimensions []NoveltyDimension) []byte {
	dst = append(dst, `"`+noveltyFieldName+`":`...)
	if p.HasStringNovelty {
		return yamltree.AppendQuoted(dst, appendNoveltyArray(nil, dimensions))
	}
	return appendNoveltyArray(dst, dimensions)
}

func appendNoveltyArray(dst []byte, dimensions []NoveltyDimension) []byte {
	dst = append(dst, '[')
	for _, dimension := range dimensions {
		dst = yamltree.AppendQuoted(append(dst, `{"grain":`...), dimension.Name)
		dst = yamltree.AppendQuoted(append(dst, `,"value":`...), dimension.Value)
		if dimension.Label != "" {
			dst = yamltree.AppendQuoted(append(dst, `,"label":`...), dimension.Label)
		}
		dst = append(dst, "},"...)
	}
	return appendClosingBracket(dst, ']')
}

func (rc *renderContext) appendVariable(dst []byte, text Text) []byte {
	switch part := &text[0]; part.Var {
	case VarEvent:
		return rc.appendEvent(dst)
	case VarData:
		switch value := rc.getDataField(part.Field); {
		case !isAbsent(value):
			return append(dst, value...)
		case part.hasDefault:
			return yamltree.AppendQuoted(dst, part.Literal)
		}
		return append(dst, "null"...)
	case VarAttempt, VarTimestamp, VarOccurredAtUnix:
		return rc.appendText(dst, text)
	default:
		return rc.appendString(dst, text)
	}
}

func (rc *renderContext) getDataField(field Path) []byte {
	if field == nil {
		return rc.Event.Data
	}
	if rc.data == nil {
		rc.data, _ = rawjson.ParseObject(rc.Event.Data) // an array has no members
	}
	value := rc.data.GetValue(field[0])
	for _, name := range field[1:] {
		value = rc.parseNestedObject(value).GetValue(name)
	}
	return value
}

// parseNestedObject returns the members of value, which is part of Event.Data. It returns nil unless value is an object.
func (rc *renderContext) parseNestedObject(value []byte) rawjson.Object {
	if len(value) == 0 {
		return nil
	}
	object, isCached := rc.nestedObjects[&value[0]]
	if !isCached {
		if rc.nestedObjects == nil {
			rc.nestedObjects = map[*byte]rawjson.Object{}
		}
		object, _ = rawjson.ParseObject(value)
		rc.nestedObjects[&value[0]] = object
	}
	return object
}

// appendString renders directly into dst, and copies the result only in the rare case that it needs escaping.
func (rc *renderContext) appendString(dst []byte, text Text) []byte {
	start := len(dst)
	dst = rc.appendText(append(dst, '"'), text)
	for _, c := range dst[start+1:] {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return yamltree.AppendQuoted(dst[:start], string(dst[start+1:]))
		}
	}
	return append(dst, '"')
}

func (rc *renderContext) appendText(dst []byte, text Text) []byte {
	e := &rc.Event
	for i := range text {
		switch part := &text[i]; part.Var {
		case VarID:
			dst = append(dst, e.ID...)
		case VarType:
			dst = append(dst, e.Type...)
		case VarTenant:
			dst = append(dst, e.Tenant...)
		case VarTenantEscaped:
			dst = append(dst, url.PathEscape(e.Tenant)...)
		case VarClassification:
			dst = append(dst, cmp.Or(e.Classification, tidings.Live)...)
		case VarOccurredAt:
			dst = e.OccurredAt.UTC().AppendFormat(dst, time.RFC3339Nano)
		case VarOccurredAtMillis:
			dst = e.OccurredAt.UTC().AppendFormat(dst, millisLayout)
		case VarOccurredAtUnix:
			dst = strconv.AppendInt(dst, e.OccurredAt.Unix(), 10)
		case VarConditionID:
			dst = append(dst, cmp.Or(e.ConditionID, e.ID)...)
		case VarData:
			if value := rc.getDataField(part.Field); part.hasDefault && isAbsent(value) {
				dst = append(dst, part.Literal...)
			} else if !rc.isOverLimit(dst) {
				dst = append(dst, rawjson.ConvertToText(value)...)
			}
		case VarMessageType:
			dst = append(dst, rc.getMessageType()...)
		case VarDeliveryID:
			dst = append(dst, rc.DeliveryID...)
		case VarDestinationID:
			dst = append(dst, rc.DestinationID...)
		case VarAttempt:
			dst = strconv.AppendInt(dst, int64(rc.Attempt), 10)
		case VarTimestamp:
			dst = strconv.AppendInt(dst, rc.Now.Unix(), 10)
		default:
			dst = append(dst, part.Literal...)
		}
	}
	return dst
}

func (rc *renderContext) getMessageType() string {
	if rc.IsTest {
		return rc.profile.Test.Type
	}
	return rc.Event.Type
}
