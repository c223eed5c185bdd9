package catalog

import (
	"maps"
	"slices"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidings/tidings"
)

// A DefinitionError is an invalid field of an event type that is managed at run time.
type DefinitionError struct{ Field, Message string }

func (e *DefinitionError) Error() string { return e.Field + ": " + e.Message }

// ValidateDefinition checks that the schema of definition compiles, and that its example matches. Its error is a *DefinitionError.
func ValidateDefinition(definition tidings.EventType) error {
	for _, version := range slices.Sorted(maps.Keys(definition.OtherSchemas)) {
		if err := validateUnenforcedSchema("otherSchemas."+version, definition.OtherSchemas[version]); err != nil {
			return err
		}
	}
	if definition.Schema == nil {
		return nil
	}
	if definition.IgnoreSchema {
		return validateUnenforcedSchema("schema", definition.Schema)
	}
	schema, _, err := compileSchema(definition.Schema)
	if err != nil {
		return &DefinitionError{"schema", err.Error()}
	}
	if definition.Example != nil {
		if err := validateAgainstSchema(schema, definition.Example); err != nil {
			return &DefinitionError{"example", "does not match the schema: " + err.Error()}
		}
	}
	return nil
}

// validateUnenforcedSchema also accepts draft 7 without $schema, as Svix does.
func validateUnenforcedSchema(field string, source []byte) error {
	if _, _, err := compileSchemaAs(jsonschema.Draft7, source); err == nil {
		return nil
	}
	if _, _, err := compileSchema(source); err != nil {
		return &DefinitionError{field, err.Error()}
	}
	return nil
}

// newStoredType compiles the schema at its first use, so that thousands of types do not delay a start.
func newStoredType(definition tidings.EventType) *EventType {
	t := &EventType{EventType: definition}
	if definition.Schema != nil && !definition.IgnoreSchema {
		t.loadSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
			schema, _, err := compileSchema(definition.Schema)
			return schema, err
		})
	}
	return t
}

// UpdateStoredTypes adds or replaces the types in changed, and removes those in deletedNames. It skips the types of the catalog file.
// Calls must not be concurrent with each other.
func (c *Catalog) UpdateStoredTypes(changed []tidings.EventType, deletedNames []string) {
	types := maps.Clone(*c.types.Load())
	isInFile := func(name string) bool { return types[name] != nil && types[name].ReadOnly }
	for _, name := range deletedNames {
		if !isInFile(name) {
			delete(types, name)
		}
	}
	for _, definition := range changed {
		if !isInFile(definition.Name) {
			types[definition.Name] = newStoredType(definition)
		}
	}
	c.types.Store(&types)
	c.typeRevision.Add(1)
}
