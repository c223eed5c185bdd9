package eventschema

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidings/tidings"
)

// An importer copies one event type's schema into a builder. The target of each $ref becomes a definition.
type importer struct {
	*builder
	root          Schema
	baseName      string
	namesByTarget map[string]string
	// isUnsupported is set by a reference other than a JSON Pointer, or by syntax that draft 2020-12 does not have.
	isUnsupported bool
}

// importDataSchema defines the schema of t's data, and returns a reference to it. It returns false if t has no schema
// that can be embedded in another document.
func (b *builder) importDataSchema(t tidings.EventType) (reference Schema, ok bool) {
	im := importer{builder: b, baseName: "Data_" + convertToPascalCase(t.Name), namesByTarget: map[string]string{}}
	decoder := json.NewDecoder(bytes.NewReader(t.Schema))
	decoder.UseNumber()
	if decoder.Decode(&im.root) != nil {
		return nil, false
	}
	delete(im.root, "$id")
	name := im.importTarget("#")
	if im.isUnsupported {
		for _, name := range im.namesByTarget {
			delete(b.definitions, name)
		}
		return nil, false
	}
	return b.newReference(name), true
}

// importTarget defines the subschema that reference identifies, and returns its name.
func (im *importer) importTarget(reference string) string {
	if name, ok := im.namesByTarget[reference]; ok {
		return name
	}
	name := im.reserveName(im.baseName + convertToPascalCase(path.Base(reference)))
	im.namesByTarget[reference] = name
	target := im.findTarget(reference)
	im.isUnsupported = im.isUnsupported || target == nil
	im.definitions[name] = intersectSchemas([]any{im.copySchema(target)})
	return name
}

// findTarget returns nil unless reference is a JSON Pointer through objects in the same schema.
func (im *importer) findTarget(reference string) any {
	pointer, err := url.PathUnescape(reference)
	tokens := strings.Split(pointer, "/")
	if err != nil || tokens[0] != "#" {
		return nil
	}
	var target any = im.root
	for _, token := range tokens[1:] {
		object, _ := target.(Schema)
		target = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
	}
	return target
}

func (im *importer) copySchema(schema any) any {
	source, ok := schema.(Schema)
	if !ok {
		_, isBoolean := schema.(bool)
		im.isUnsupported = im.isUnsupported || !isBoolean
		return schema
	}
	copied := Schema{}
	for _, keyword := range slices.Sorted(maps.Keys(source)) { // sorted, so that generated names are deterministic
		if !slices.Contains([]string{"$schema", "$defs", "definitions", "$anchor"}, keyword) {
			copied[keyword] = im.copyKeywordValue(keyword, source[keyword])
		}
	}
	return copied
}

func (im *importer) copyKeywordValue(keyword string, value any) any {
	switch keyword {
	case "$ref":
		reference, _ := value.(string)
		return im.refPrefix + im.importTarget(reference)
	case "items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "not", "if", "then", "else":
		return im.copySchema(value)
	case "allOf", "anyOf", "oneOf", "prefixItems":
		subschemas, _ := value.([]any)
		copied := make([]any, len(subschemas))
		for i, subschema := range subschemas {
			copied[i] = im.copySchema(subschema)
		}
		return copied
	case "properties", "patternProperties", "dependentSchemas":
		subschemas, _ := value.(Schema)
		copied := Schema{}
		for _, name := range slices.Sorted(maps.Keys(subschemas)) {
			copied[name] = im.copySchema(subschemas[name])
		}
		return copied
	case "exclusiveMinimum", "exclusiveMaximum":
		_, isDraft4 := value.(bool)
		im.isUnsupported = im.isUnsupported || isDraft4
	case "$id", "$dynamicRef", "$recursiveRef", "dependencies":
		im.isUnsupported = true
	}
	return value
}
