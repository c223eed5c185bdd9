// Package eventschema derives JSON Schemas (draft 2020-12) for a profile's public events and request bodies from its
// templates and the catalog's event types. A constraint on the data that cannot be translated is omitted, so a schema
// never rejects an event whose data matches its type's schema.
package eventschema

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
)

// The names of the schemas that every profile has.
const (
	PublicEventName = "PublicEvent"
	WebhookBodyName = "WebhookBody"

	testEventName  = "TestEvent"
	otherEventName = "OtherEvent"
)

// A Schema is a JSON Schema object.
type Schema = map[string]any

var wordPattern = regexp.MustCompile(`[A-Za-z0-9]+`)

// A builder collects named schemas that refer to each other.
type builder struct {
	profile     *profile.Profile
	refPrefix   string
	definitions map[string]Schema
}

// BuildDefinitions returns the schemas of p by name. Each $ref in them is refPrefix followed by a name. The names that
// derive from an event type contain an underscore, as in Event_OrderPaid and Data_OrderPaid.
func BuildDefinitions(p *profile.Profile, types []tidings.EventType, refPrefix string) map[string]Schema {
	b := &builder{profile: p, refPrefix: refPrefix, definitions: map[string]Schema{}}
	b.definitions[PublicEventName] = b.buildPublicEvent(types)
	b.definitions[WebhookBodyName] = b.convertTemplate(p.Body, newUntypedEvent())
	return b.definitions
}

// BuildDocument returns a self-contained schema of p's request bodies.
func BuildDocument(p *profile.Profile, types []tidings.EventType) Schema {
	const refPrefix = "#/$defs/"
	return Schema{"$schema": "https://json-schema.org/draft/2020-12/schema", "$ref": refPrefix + WebhookBodyName,
		"$defs": BuildDefinitions(p, types, refPrefix)}
}

// buildPublicEvent returns one alternative for each type that has a schema, and one for all other types.
func (b *builder) buildPublicEvent(types []tidings.EventType) Schema {
	var alternatives, typeNames []any
	for _, t := range types {
		data, ok := b.importDataSchema(t)
		if !ok {
			continue
		}
		event := b.buildEvent(eventSchemas{eventType: Schema{"type": "string", "const": t.Name}, data: data})
		if t.Description != "" {
			event["description"] = t.Description
		}
		alternatives = append(alternatives, b.addDefinition(b.reserveName("Event_"+convertToPascalCase(t.Name)), event))
		typeNames = append(typeNames, t.Name)
	}
	other := newUntypedEvent()
	if alternatives == nil {
		return b.buildEvent(other)
	}
	other.eventType["not"] = Schema{"enum": typeNames}
	return Schema{"anyOf": append(alternatives, b.addDefinition(otherEventName, b.buildEvent(other)))}
}

// buildTestEvent returns the schema of the events that only test deliveries contain.
func (b *builder) buildTestEvent() Schema {
	var alternatives []any
	for _, template := range b.profile.ListTestTemplates() {
		alternatives = append(alternatives, b.convertTemplate(template, newUntypedEvent()))
	}
	return Schema{"description": "The event of a test delivery.", "anyOf": alternatives}
}

func (b *builder) addDefinition(name string, schema Schema) (reference Schema) {
	b.definitions[name] = schema
	return b.newReference(name)
}

func (b *builder) newReference(name string) Schema { return Schema{"$ref": b.refPrefix + name} }

// reserveName returns baseName, with a numeric suffix if it is already defined.
func (b *builder) reserveName(baseName string) string {
	name := baseName
	for suffix := 2; b.definitions[name] != nil; suffix++ {
		name = baseName + strconv.Itoa(suffix)
	}
	b.definitions[name] = Schema{}
	return name
}

func convertToPascalCase(text string) string {
	var name strings.Builder
	for _, word := range wordPattern.FindAllString(text, -1) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
