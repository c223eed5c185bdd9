package management_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var orderType = tidings.EventTypeChange{Description: new("An order was paid."), Example: new(json.RawMessage(`{"total":12}`)),
	Schema: new(json.RawMessage(`{"type":"object","required":["total"]}`))}

func listTypeNames(t *testing.T, client *tidings.Client, query tidings.EventTypeQuery) string {
	var names []string
	for _, eventType := range testutil.CollectAll(t, client.ListEventTypes(t.Context(), query)) {
		names = append(names, eventType.Name)
	}
	return strings.Join(names, " ")
}

func TestEventTypes_SetAndDeleted_ApplyOnEveryNodeAndAfterRestart(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		peer := s.StartPeer()
		publishInvalidOrder := func(client *tidings.Client) string {
			return describeProblem(client.For("acme").Publish(t.Context(), tidings.Event{Type: "order/paid", Data: []byte(`{}`)}))
		}
		const violation = "schema_violation data.total"
		testutil.RequireValue(s.Client.SetEventType(t.Context(), "order/paid", orderType))(t)
		testutil.AssertEqual(t, "publish on the same node", publishInvalidOrder(acme), violation)
		testutil.WaitUntil(t, "the other node checks the schema", func() bool { return publishInvalidOrder(peer.Client) == violation })

		destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		testutil.RequireValue(peer.Client.For("acme").TestDestination(t.Context(), destination.ID, tidings.Test{EventType: "order/paid"}))(t)
		testutil.AssertEqual(t, "the test sends the example", strings.Contains(string(receiver.WaitForRequest().Body), `{"total":12}`), true)

		s.RestartServer()
		testutil.AssertEqual(t, "publish after a restart", publishInvalidOrder(s.Client), violation)
		testutil.RequireNoError(t, s.Client.DeleteEventType(t.Context(), "order/paid"))
		testutil.AssertEqual(t, "publish after the deletion", publishInvalidOrder(s.Client), "")
		testutil.AssertEqual(t, "second deletion", tidings.HasCode(s.Client.DeleteEventType(t.Context(), "order/paid"), tidings.CodeNotFound), true)
		if s.Config.Database != "" {
			testutil.WaitUntil(t, "the other node no longer checks the schema", func() bool { return publishInvalidOrder(peer.Client) == "" })
		}
	})
}

func TestEventTypes_ArchivedOrCleared_KeepTheOtherFields(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		isInOpenAPI := func() bool { return strings.Contains(s.SendRequest("GET /openapi.json", "").Body, "order.paid") }
		testutil.AssertEqual(t, "in the OpenAPI document at first", isInOpenAPI(), false)
		created := testutil.RequireValue(s.Client.SetEventType(t.Context(), "order.paid", orderType))(t)
		testutil.AssertEqual(t, "in the OpenAPI document", isInOpenAPI(), true)
		testutil.AssertEqual(t, "list", listTypeNames(t, acme, tidings.EventTypeQuery{Limit: 1}), "from.file order.paid")

		archived := testutil.RequireValue(s.Client.SetEventType(t.Context(), "order.paid", tidings.EventTypeChange{Archived: new(true)}))(t)
		testutil.AssertEqual(t, "kept fields", fmt.Sprint(archived.Description, archived.Schema, archived.CreatedAt), fmt.Sprint(created.Description, created.Schema, created.CreatedAt))
		testutil.AssertEqual(t, "list after archiving", listTypeNames(t, acme, tidings.EventTypeQuery{}), "from.file")
		testutil.AssertEqual(t, "list with archived types", listTypeNames(t, acme, tidings.EventTypeQuery{IncludeArchived: true}), "from.file order.paid")
		testutil.AssertEqual(t, "in the OpenAPI document after archiving", isInOpenAPI(), false)
		servertest.PublishEvent(t, acme, tidings.Event{Type: "order.paid", Data: []byte(`{"total":1}`)})

		s.SendRequest("PUT /v1/event-types/order.paid", `{"example":null,"ignoreSchema":true}`)
		cleared := testutil.RequireValue(acme.GetEventType(t.Context(), "order.paid"))(t)
		testutil.AssertEqual(t, "example and schema", string(cleared.Example)+string(cleared.Schema), string(created.Schema))
		servertest.PublishEvent(t, acme, tidings.Event{Type: "order.paid"})
	}, servertest.WithCatalog(t, "eventTypes: {from.file: {description: In the file}}"))
}

func TestSetEventType_InvalidInput_NamesTheField(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t, servertest.WithCatalog(t, "eventTypes: {from.file: {description: In the file}}"))
	newJSON := func(text string) *json.RawMessage { return new(json.RawMessage(text)) }
	for _, test := range []struct {
		name     string
		change   tidings.EventTypeChange
		expected string
	}{
		{"from.file", orderType, "conflict name"},
		{"tidings.failing.firing", orderType, "invalid name"},
		{"with space", orderType, "invalid name"},
		{"a", tidings.EventTypeChange{Schema: newJSON(`{"type":"text"}`)}, "invalid schema"},
		{"a", tidings.EventTypeChange{Schema: newJSON(`{"$ref":"other.json"}`)}, "invalid schema"},
		{"a", tidings.EventTypeChange{Schema: orderType.Schema, Example: newJSON(`{}`)}, "invalid example"},
		{"a", tidings.EventTypeChange{Example: newJSON(`3`)}, "invalid example"},
		{"a", tidings.EventTypeChange{Description: new("\x00")}, "invalid description"},
	} {
		actual := describeProblem(s.Client.SetEventType(t.Context(), test.name, test.change))
		testutil.AssertEqual(t, test.name, actual, strings.Replace(test.expected, "invalid", string(tidings.CodeInvalid), 1))
	}
	testutil.AssertEqual(t, "stored types", listTypeNames(t, s.Client, tidings.EventTypeQuery{}), "from.file")
	testutil.AssertEqual(t, "deleting the file's type", tidings.HasCode(s.Client.DeleteEventType(t.Context(), "from.file"), tidings.CodeConflict), true)
}
