package yamltree

import (
	"maps"
	"regexp"
	"slices"
)

var definitionNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// ReadDefinitions reads a section of named definitions. Each may name a parent in `extends`: a built-in, or another
// definition in the section, in any order. build receives the parent, or nil. A definition with errors is omitted from
// the result, as are its descendants. noun names the kind of definition in error messages.
func ReadDefinitions[T any](section *Node, noun string, builtins map[string]*T, build func(field Field, parent *T) *T) map[string]*T {
	fields := map[string]Field{}
	for _, field := range section.ReadFields() {
		if builtins[field.Name] != nil {
			field.Key.ReportError("%s is a built-in %s: choose another name, and write `extends: %[1]s`", field.Name, noun)
			continue
		}
		if !definitionNamePattern.MatchString(field.Name) {
			field.Key.ReportError("invalid %s name %.40q: use up to 64 lowercase letters, digits, dots, dashes and underscores", noun, field.Name)
		}
		fields[field.Name] = field
	}

	definitions, isStarted, isFinished := map[string]*T{}, map[string]bool{}, map[string]bool{}
	var resolveDefinition func(field Field) *T
	resolveDefinition = func(field Field) *T {
		if isStarted[field.Name] {
			return definitions[field.Name]
		}
		isStarted[field.Name] = true
		defer func() { isFinished[field.Name] = true }()
		var parent, definition *T
		if extends := field.Value.GetValue("extends"); extends != nil {
			name := extends.ReadString()
			switch parentField, ok := fields[name]; {
			case isStarted[name] && !isFinished[name]:
				extends.ReportError("%s %s extends itself through %s", noun, field.Name, name)
			case ok:
				parent = resolveDefinition(parentField)
			case builtins[name] != nil:
				parent = builtins[name]
			default:
				extends.ReportError("no %s is named %.40q: extend one that this file defines, or %s", noun, name, FormatChoices(slices.Sorted(maps.Keys(builtins))))
			}
			if parent == nil {
				return nil
			}
		}
		if field.Key.RunWithoutErrors(func() { definition = build(field, parent) }) {
			definitions[field.Name] = definition
		}
		return definitions[field.Name]
	}
	for _, field := range section.fields {
		if _, ok := fields[field.Name]; ok {
			resolveDefinition(field)
		}
	}
	return definitions
}
