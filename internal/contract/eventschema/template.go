package eventschema

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

// eventSchemas holds the schemas of the variables that depend on the event's type.
type eventSchemas struct{ eventType, data Schema }

func newUntypedEvent() eventSchemas {
	return eventSchemas{eventType: Schema{"type": "string"}, data: NewDataSchema()}
}

// NewDataSchema returns the schema of the data of any event.
func NewDataSchema() Schema {
	return Schema{"anyOf": []any{Schema{"type": "object", "additionalProperties": true}, Schema{"type": "array", "items": Schema{}}}}
}

// buildEvent returns the schema of a public event, which is the profile's template with optional novelty.
func (b *builder) buildEvent(event eventSchemas) Schema {
	template := b.profile.Event
	object := b.convertObject(template, event, Schema{"novelty": b.buildNovelty(hasSpread(template))})
	if len(template.Members) == 1 && hasSpread(template) { // the data alone, which can be an array
		return Schema{"anyOf": []any{object, Schema{"type": "array", "items": Schema{}, "allOf": []any{event.data}}}}
	}
	return object
}

func (b *builder) buildNovelty(isDataSpread bool) Schema {
	const description = "The event's first-seen dimensions, if it has any: a list of grain, value and, when one event is read, label."
	switch {
	case isDataSpread: // the data can have its own member of this name
		return Schema{"description": description}
	case b.profile.HasStringNovelty:
		return Schema{"description": description, "type": "string", "contentMediaType": "application/json"}
	}
	return Schema{"description": description, "type": "array", "items": Schema{"type": "object", "required": []any{"grain", "value"},
		"properties": Schema{"grain": Schema{"type": "string"}, "value": Schema{"type": "string"},
			"label": Schema{"type": "string", "enum": []any{tidings.NoveltyFirst, tidings.NoveltyRepeat}}}}}
}

func hasSpread(t *profile.Template) bool {
	return slices.ContainsFunc(t.Members, func(m profile.Member) bool { return m.IsSpread })
}

func (b *builder) convertTemplate(t *profile.Template, event eventSchemas) Schema {
	switch t.Shape {
	case profile.ShapeLiteral:
		return Schema{"const": json.RawMessage(t.JSON)}
	case profile.ShapeVariable:
		return b.convertVariable(t.Text[0], event)
	case profile.ShapeObject:
		return b.convertObject(t, event, Schema{})
	case profile.ShapeArray:
		array := Schema{"type": "array", "minItems": len(t.Items), "maxItems": len(t.Items)}
		var items []any
		for _, item := range t.Items {
			items = append(items, b.convertTemplate(item, event))
			array["prefixItems"] = items
		}
		return array
	default:
		return Schema{"type": "string"}
	}
}

// convertObject returns the schema of an object that has t's members, and may have those in optionalFields.
func (b *builder) convertObject(t *profile.Template, event eventSchemas, optionalFields Schema) Schema {
	fields, required := maps.Clone(optionalFields), []any{}
	for _, m := range t.Members {
		if !m.IsSpread {
			fields[m.Name], required = b.convertTemplate(m.Value, event), append(required, m.Name)
		}
	}
	object := Schema{"type": "object", "properties": fields, "required": required}
	if !hasSpread(t) {
		return object
	}
	object["additionalProperties"] = true
	if members := b.convertSpreadData(event.data, fields, 0); len(members) > 0 {
		return Schema{"allOf": []any{object, members}}
	}
	return object
}

func (b *builder) convertVariable(part profile.Part, event eventSchemas) Schema {
	switch part.Var {
	case profile.VarEvent:
		return Schema{"anyOf": []any{b.newReference(PublicEventName), b.addDefinition(testEventName, b.buildTestEvent())}}
	case profile.VarData:
		return b.selectDataField(event.data, part.Field)
	case profile.VarType:
		return event.eventType
	case profile.VarClassification:
		return Schema{"type": "string", "enum": []any{tidings.Live, tidings.Baseline}}
	case profile.VarOccurredAt, profile.VarOccurredAtMillis:
		return Schema{"type": "string", "format": "date-time"}
	case profile.VarOccurredAtUnix, profile.VarAttempt, profile.VarTimestamp:
		return Schema{"type": "integer"}
	default:
		return Schema{"type": "string"}
	}
}
