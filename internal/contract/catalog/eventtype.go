package catalog

import (
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/chattemplate"
	"github.com/tidings/tidings/internal/platform/yamltree"
)

// reservedPrefix is the name prefix of the condition kinds and event types of account alerts.
const reservedPrefix = "tidings."

// TypeNameRule describes the names that IsTypeName accepts, for error messages.
const TypeNameRule = "at most 200 ASCII letters, digits and characters from _-.:/, and start with a letter, a digit or _"

// IsTypeName reports whether name is a valid event type name. The catalog and the API share this rule.
func IsTypeName(name string) bool {
	for i, c := range []byte(name) {
		isWordCharacter := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isWordCharacter && (i == 0 || strings.IndexByte("-.:/", c) < 0) {
			return false
		}
	}
	return name != "" && len(name) <= 200
}

// An EventType is the catalog's definition of one event type.
type EventType struct {
	tidings.EventType
	Chat *chattemplate.Template // nil: the default text

	loadSchema func() (*jsonschema.Schema, error) // nil if events are not checked
}

func readEventTypes(section *node) map[string]*EventType {
	types := map[string]*EventType{}
	for _, f := range section.ReadFields() {
		t := &EventType{Name: readTypeName(f.Key), ReadOnly: true}
		f.Value.ReadMapping(fieldReaders{
			"description": func(n *node) { t.Description = n.ReadTrimmedString() },
			"example":     func(n *node) { t.Example = readJSONObject(n) },
			"schema":      t.readSchema,
			"chat":        t.readChat,
		})
		if t.Example != nil {
			if violation, ok := errors.AsType[*Violation](t.ValidateData(t.Example)); ok {
				f.Value.GetValue("example").FindNearestNode(violation.location).ReportError("the example of %s does not match its schema: %v", t.Name, violation)
			}
		}
		types[t.Name] = t
	}
	return types
}

func readTypeName(n *node) string {
	var name string
	if n.RunWithoutErrors(func() { name = n.ReadString() }) && !IsTypeName(name) {
		n.ReportError("invalid event type name %.40q: use a dotted name such as order.created", name)
	}
	rejectReservedName(n, name)
	return name
}

func rejectReservedName(n *node, name string) {
	if strings.HasPrefix(name, reservedPrefix) {
		n.ReportError("names that begin with %q are reserved for account alerts: choose another name", reservedPrefix)
	}
}

// readJSONObject returns nil if it records an error.
func readJSONObject(n *node) []byte {
	if n.Kind != yamltree.Map {
		n.ReportError("expected a mapping, found %s", n.Kind)
		return nil
	}
	var object []byte
	if !n.RunWithoutErrors(func() { object = n.AppendJSON(nil) }) {
		return nil
	}
	return object
}

func (t *EventType) readChat(n *node) {
	var source string
	if !n.RunWithoutErrors(func() { source = n.ReadString() }) {
		return
	}
	var err error
	if t.Chat, err = chattemplate.ParseTemplate(source); err != nil {
		n.ReportError("chat: %v", err)
	}
}
