package console

import (
	"encoding/json"
	"encoding/json/jsontext"
	"net/url"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
)

func (rc *requestContext) showEventTypes() error {
	query := tidings.EventTypeQuery{Paging: rc.getPaging(), IncludeArchived: rc.caller.HasPermission(auth.ManageEventTypes)}
	page, err := rc.service.ListEventTypes(rc.getContext(), rc.caller, query)
	if err != nil {
		return err
	}
	return rc.renderPage("event-types", page)
}

func (rc *requestContext) showNewEventTypeForm() error { return rc.renderPage("event-type-form", "") }

func (rc *requestContext) showEditEventTypeForm() error {
	eventType, err := rc.service.GetEventType(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	rc.Form = newEventTypeForm(eventType)
	return rc.renderPage("event-type-form", eventType.Name)
}

func newEventTypeForm(eventType tidings.EventType) *form {
	values := url.Values{"description": {eventType.Description}, "example": {indentJSON(eventType.Example)}, "schema": {indentJSON(eventType.Schema)}}
	for name, isChecked := range map[string]bool{"ignoreSchema": eventType.IgnoreSchema, "archived": eventType.Archived} {
		if isChecked {
			values.Set(name, "on")
		}
	}
	return newEditForm(values)
}

func indentJSON(value json.RawMessage) string {
	indented := value.Clone()
	_ = indented.Indent(jsontext.WithIndent("  ")) // fails only for an empty value, which stays empty
	return string(indented)
}

func (rc *requestContext) createEventType() error {
	name := rc.Form.GetValue("name")
	if _, err := rc.service.GetEventType(rc.getContext(), rc.caller, name); err == nil {
		rc.Form.addFieldError("name", "belongs to another event type")
		return rc.showNewEventTypeForm()
	}
	return rc.submitEventTypeForm(name, rc.showNewEventTypeForm)
}

func (rc *requestContext) updateEventType() error {
	eventType, err := rc.service.GetEventType(rc.getContext(), rc.caller, rc.getPathID())
	if err != nil {
		return err
	}
	renderForm := func() error { return rc.renderPage("event-type-form", eventType.Name) }
	rc.Form.mergeConcurrentChanges(newEventTypeForm(eventType))
	if rc.Form.problem != nil {
		return renderForm()
	}
	return rc.submitEventTypeForm(eventType.Name, renderForm)
}

func (rc *requestContext) submitEventTypeForm(name string, renderForm func() error) error {
	f := rc.Form
	change := tidings.EventTypeChange{Description: new(f.GetValue("description")),
		Example: new(json.RawMessage(f.GetValue("example"))), Schema: new(json.RawMessage(f.GetValue("schema"))),
		IgnoreSchema: new(f.isChecked("ignoreSchema")), Archived: new(f.isChecked("archived"))}
	if _, err := rc.service.SetEventType(rc.getContext(), rc.caller, name, change); err != nil {
		return rc.handleFormError(err, renderForm)
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/event-types"), "saved")
}

func (rc *requestContext) deleteEventType() error {
	if err := rc.service.DeleteEventType(rc.getContext(), rc.caller, rc.getPathID()); err != nil {
		return err
	}
	return rc.redirectWithNotice(rc.BuildScopedURL("/event-types"), "deleted")
}
