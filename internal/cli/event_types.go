package cli

import (
	"encoding/json"
	"strings"

	"github.com/tidings/tidings"
)

type eventTypesCommand struct {
	sessionFlags
	List   eventTypesList   `cmd:"" default:"withargs" help:"List event types."`
	Show   eventTypesShow   `cmd:"" help:"Show an event type."`
	Set    eventTypesSet    `cmd:"" help:"Create, update or archive an event type."`
	Delete eventTypesDelete `cmd:"" help:"Delete an event type's definition. Its events and subscriptions are unaffected."`
}

type eventTypeArgument struct {
	Name string `arg:"" help:"The event type, such as order.created."`
}

var eventTypeTable = tableFormat[tidings.EventType]{"NAME STATE DESCRIPTION", func(t tidings.EventType) []string {
	summary, _, _ := strings.Cut(t.Description, "\n")
	return []string{t.Name, joinNonEmpty(getTextIf(t.ReadOnly, "read-only"), getTextIf(t.Archived, "archived")), summary}
}}

type eventTypesList struct {
	listFlags
	IncludeArchived bool `help:"Include archived types."`
}

func (c *eventTypesList) Run(s *session) error {
	return eventTypeTable.printList(s, c.listFlags, s.client.ListEventTypes(s.ctx, tidings.EventTypeQuery{Paging: c.getPaging(), IncludeArchived: c.IncludeArchived}))
}

type eventTypesShow struct{ eventTypeArgument }

func (c *eventTypesShow) Run(s *session) error {
	return s.printResult(s.client.GetEventType(s.ctx, c.Name))
}

type eventTypesSet struct {
	eventTypeArgument
	Description  *string `placeholder:"TEXT" help:"When the event is sent."`
	ExampleFile  string  `placeholder:"FILE" help:"File with the data of a typical event; or none."`
	SchemaFile   string  `placeholder:"FILE" help:"File with the JSON Schema of the data; or none."`
	IgnoreSchema *bool   `negatable:"" help:"Show the schema, but do not check events against it."`
	Archived     *bool   `negatable:"" help:"Hide the type from lists, forms and documentation."`
}

func (c *eventTypesSet) Run(s *session) (err error) {
	change := tidings.EventTypeChange{Description: c.Description, IgnoreSchema: c.IgnoreSchema, Archived: c.Archived}
	if change.Example, err = s.readObjectFlag(c.ExampleFile); err != nil {
		return err
	}
	if change.Schema, err = s.readObjectFlag(c.SchemaFile); err != nil {
		return err
	}
	return s.printResult(s.client.SetEventType(s.ctx, c.Name, change))
}

// readObjectFlag returns nil if path is empty, and a JSON null for the value none.
func (s *session) readObjectFlag(path string) (*json.RawMessage, error) {
	switch path {
	case "":
		return nil, nil
	case "none":
		return new(json.RawMessage("null")), nil
	}
	object, err := s.readObject(s.ctx, path)
	return new(json.RawMessage(object)), err
}

type eventTypesDelete struct{ eventTypeArgument }

func (c *eventTypesDelete) Run(s *session) error {
	return s.printConfirmation("deleted event type "+c.Name, s.client.DeleteEventType(s.ctx, c.Name))
}
