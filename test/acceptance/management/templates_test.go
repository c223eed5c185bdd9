package management_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var orderTemplate = json.RawMessage(`{"text": "Order $data.number paid", "total": "$data.total"}`)

func TestTemplate_Saved_ShapesSignedBodyUntilCleared(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		const expectedBody = `{"text":"Order A-1 paid","total":19.90}`
		order := tidings.Event{Data: []byte(`{"number":"A-1","total":19.90}`)}
		destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Template: &orderTemplate})
		servertest.PublishEvent(t, acme, order)
		request := receiver.WaitForRequest()
		testutil.AssertEqual(t, "body", string(request.Body), expectedBody)
		testutil.AssertEqual(t, "the signature covers the body", request.IsSignedWith(destination.SigningSecret), true)
		testutil.AssertEqual(t, "preview", testutil.RequireValue(acme.DryRun(t.Context(), tidings.DryRun{Template: orderTemplate}))(t).Events[0].Body, expectedBody)

		viewer := s.NewClientWithKey(testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleViewer}))(t).Key).For("acme")
		testutil.AssertEqual(t, "a viewer's copy", string(testutil.RequireValue(viewer.Destination(t.Context(), destination.ID))(t).Template), `"********"`)

		s.SendRequest("PATCH /v1/destinations/"+destination.ID+"?tenant=acme", `{"template":null}`)
		order.ID = "plain"
		servertest.PublishEvent(t, acme, order)
		testutil.AssertEqual(t, "body without the template", string(receiver.WaitForRequest().Body[:13]), `{"id":"plain"`)
	})
}

func TestTemplate_OutputOverLimit_FailsOnlyThatDeliveryAndCanBeReplayed(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *servertest.Server, acme *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, acme,
			tidings.DestinationChange{Template: new(json.RawMessage(`["$data","$data","$data","$data","$data"]`))})
		servertest.PublishEvent(t, acme, tidings.Event{Data: fmt.Appendf(nil, `{"number":1,"pad":"%*s"}`, 100<<10, "")})
		failed := servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{State: tidings.Failed}, 1)
		testutil.AssertEqual(t, "reason", failed.Reason, tidings.TemplateFailed)
		servertest.PublishEvent(t, acme, tidings.Event{})
		testutil.AssertEqual(t, "the first request", string(receiver.WaitForRequest().Body), `[{},{},{},{},{}]`)

		testutil.RequireValue(acme.ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{Template: &orderTemplate}))(t)
		testutil.RequireValue(acme.ReplayDelivery(t.Context(), failed.ID))(t)
		testutil.AssertEqual(t, "replayed body", string(receiver.WaitForRequest().Body), `{"text":"Order 1 paid","total":null}`)
	})
}

func TestTemplate_Profiles_AllowItOnlyExplicitlyAndHideOmittedMembers(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t, servertest.WithCatalog(t, `profiles:
  derived: {extends: standard}
  selective: {extends: standard, templates: true, event: {id: $id, number: $data.number}, omit: [total]}`))
	acme := s.Client.For("acme")
	destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Template: &orderTemplate})
	for _, name := range []string{"mosaic", "foreshock", "mosaicdeck", "svix", "derived"} {
		testutil.AssertEqual(t, name, describeProblem(acme.ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{Profile: &name})),
			string(tidings.CodeInvalid)+" template")
	}
	testutil.RequireValue(acme.ChangeDestination(t.Context(), destination.ID, tidings.DestinationChange{Profile: new("selective")}))(t)
	servertest.PublishEvent(t, acme, tidings.Event{Data: []byte(`{"number":1,"total":5}`)})
	testutil.AssertEqual(t, "body", string(receiver.WaitForRequest().Body), `{"text":"Order 1 paid","total":null}`)
}

func TestTemplatePreview_CustomerNamesAnotherProfile_RevealsNoOmittedMember(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t, servertest.WithCatalog(t, `profiles:
  selective: {extends: standard, templates: true, event: {id: $id, number: $data.number}, omit: [total]}`))
	acme := s.Client.For("acme")
	testutil.RequireValue(acme.SetTenant(t.Context(), "acme", tidings.TenantChange{Profile: new("selective")}))(t)
	servertest.PublishEvent(t, acme, tidings.Event{Data: []byte(`{"number":1,"total":5}`)})
	customer := s.NewClientWithKey(testutil.RequireValue(acme.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key)

	ownProfile, otherProfile := tidings.DryRun{Template: orderTemplate, Profile: "selective"}, tidings.DryRun{Template: orderTemplate, Profile: "standard"}
	testutil.AssertEqual(t, "own profile", testutil.RequireValue(customer.DryRun(t.Context(), ownProfile))(t).Events[0].Body, `{"text":"Order 1 paid","total":null}`)
	testutil.AssertEqual(t, "other profile", testutil.RequireValue(customer.DryRun(t.Context(), otherProfile))(t).Events[0].Body, `{"text":"Order 1 paid","total":null}`)
	testutil.AssertEqual(t, "operator", testutil.RequireValue(acme.DryRun(t.Context(), otherProfile))(t).Events[0].Body, `{"text":"Order 1 paid","total":5}`)
}

func TestTemplate_ReceiverEchoesItsKey_IsMaskedForViewer(t *testing.T) {
	t.Parallel()
	s := servertest.StartServer(t)
	acme := s.Client.For("acme")
	_, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: servertest.NewRetrySchedule(),
		Template: new(json.RawMessage(`{"key":"canary-1","text":["Order $data.number, key canary-2"],"n":{"$value":"$type","$map":{},"$default":"canary-3"}}`))})
	receiver.SetHandler(func(w http.ResponseWriter, r servertest.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, "invalid request %s", r.Body)
	})
	servertest.PublishEvent(t, acme, tidings.Event{Data: []byte(`{"number":1}`)})
	failed := servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{State: tidings.Failed}, 1)
	testutil.AssertEqual(t, "keys that an admin sees", strings.Count(failed.Attempts[0].Response, "canary"), 3)

	viewer := s.NewClientWithKey(testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleViewer}))(t).Key).For("acme")
	testutil.AssertEqual(t, "response that a viewer sees", testutil.RequireValue(viewer.Delivery(t.Context(), failed.ID))(t).Attempts[0].Response,
		`invalid request {"key":"********","text":["********1********"],"n":"********"}`)
}
