package eventschema

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidings/tidings/internal/contract/profile"
)

// maxReferenceDepth bounds the expansion of schemas that refer to themselves.
const maxReferenceDepth = 8

// resolveReference returns the definition that schema's $ref names, or nil.
func (b *builder) resolveReference(schema Schema) Schema {
	reference, _ := schema["$ref"].(string)
	return b.definitions[strings.TrimPrefix(reference, b.refPrefix)]
}

// listConjuncts returns schema and the schemas that it includes through $ref and allOf.
func (b *builder) listConjuncts(schema any, depth int) []Schema {
	object, _ := schema.(Schema)
	if object == nil || depth > maxReferenceDepth {
		return nil
	}
	conjuncts := append([]Schema{object}, b.listConjuncts(b.resolveReference(object), depth+1)...)
	subschemas, _ := object["allOf"].([]any)
	for _, subschema := range subschemas {
		conjuncts = append(conjuncts, b.listConjuncts(subschema, depth+1)...)
	}
	return conjuncts
}

// selectDataField returns the schema of the member of data at path. A profile renders an absent member as null.
func (b *builder) selectDataField(data Schema, path profile.Path) Schema {
	isNullable := false
	for depth, name := range path {
		var constraints []any
		isRequired, isObject := false, depth == 0
		for _, conjunct := range b.listConjuncts(data, 0) {
			if properties, _ := conjunct["properties"].(Schema); properties[name] != nil {
				constraints = append(constraints, properties[name])
			}
			required, _ := conjunct["required"].([]any)
			isRequired = isRequired || slices.Contains(required, any(name))
			isObject = isObject || conjunct["type"] == "object"
		}
		if constraints == nil {
			return Schema{}
		}
		data, isNullable = intersectSchemas(constraints), isNullable || !isRequired || !isObject
	}
	if isNullable {
		return Schema{"anyOf": []any{data, Schema{"type": "null"}}}
	}
	return data
}

func intersectSchemas(schemas []any) Schema {
	if len(schemas) == 0 {
		return Schema{}
	}
	if schema, ok := schemas[0].(Schema); ok && len(schemas) == 1 {
		return schema
	}
	return Schema{"allOf": schemas}
}

// convertSpreadData returns the constraints of data that still hold when its members share an object with
// profileFields. The result is empty if there are none.
func (b *builder) convertSpreadData(data any, profileFields Schema, depth int) Schema {
	var constraints []any
	for _, conjunct := range b.listConjuncts(data, depth) {
		if members := selectMemberKeywords(conjunct, profileFields); members != nil {
			constraints = append(constraints, members)
		}
		for _, keyword := range []string{"anyOf", "oneOf"} { // a converted alternative is looser, so several can match
			subschemas, _ := conjunct[keyword].([]any)
			var alternatives []any
			for _, subschema := range subschemas {
				alternatives = append(alternatives, b.convertSpreadData(subschema, profileFields, depth+1))
			}
			if alternatives != nil && !slices.ContainsFunc(alternatives, func(s any) bool { return len(s.(Schema)) == 0 }) {
				constraints = append(constraints, Schema{"anyOf": alternatives})
			}
		}
	}
	return intersectSchemas(constraints)
}

// selectMemberKeywords returns schema's constraints on members other than profileFields, or nil if it has none.
func selectMemberKeywords(schema, profileFields Schema) Schema {
	properties, _ := schema["properties"].(Schema)
	if properties == nil && schema["required"] == nil {
		return nil
	}
	selectedProperties := Schema{}
	maps.Copy(selectedProperties, properties)
	selected := Schema{"type": "object", "properties": selectedProperties, "additionalProperties": true}
	isClosed := schema["additionalProperties"] == false && schema["patternProperties"] == nil
	for name := range profileFields {
		if isClosed || properties[name] != nil {
			selectedProperties[name] = Schema{}
		}
	}
	if isClosed {
		selected["additionalProperties"] = false
	}
	if required := schema["required"]; required != nil {
		selected["required"] = required
	}
	return selected
}
