package contracts

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	collidingData = `{"id":"order-4711","total":12}`
	surrogateData = `{"text": "cut \ud83d"}`
)

var adminCaller = auth.NewSystemCaller("")

func newOrderEvent(data string) tidings.Event {
	return tidings.Event{Type: "order.created", Data: []byte(data)}
}

func (c *customer) readFeed() []tidings.PublicEvent {
	c.t.Helper()
	return testutil.RequireValue(c.Feed(c.t.Context(), tidings.FeedQuery{}))(c.t).Data
}

func assertContains(t *testing.T, label, actual, expected string) {
	t.Helper()
	if !strings.Contains(actual, expected) {
		t.Errorf("%s=%s, expected it to contain %s", label, actual, expected)
	}
}

func TestPublish_ProfileWouldDropMember_RejectsAtEachEntryPoint(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		_, err := c.Publish(t.Context(), newOrderEvent(collidingData))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data.id")
		_, err = c.Publish(t.Context(), newOrderEvent(`[]`))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data")

		for _, request := range []struct{ line, body, expectedField string }{
			{"POST /v1/events/batch", `{"events":[{"type":"a.b","data":{}},{"type":"a.b","data":` + collidingData + `}]}`, "events[1].data.id"},
			{"PUT /v1/conditions/coverage/k", `{"data":{"status":"lagging","type":"coverage.health_changed"}}`, "data.type"},
			{"PUT /v1/conditions/coverage/k", `{"data":[]}`, "data"},
			{"POST /v1/conditions/coverage/k/close", `{"data":{"object":"order"}}`, "data.object"},
		} {
			response := s.SendRequest(request.line+"?tenant=mosaic", request.body)
			testutil.AssertEqual(t, request.line, response.Status, http.StatusUnprocessableEntity)
			testutil.AssertEqual(t, request.line, getJSONString(t, []byte(response.Body), "field"), request.expectedField)
		}
		testutil.AssertEqual(t, "stored event count", len(c.readFeed()), 0)

		errs := s.Service.PublishEach(t.Context(), adminCaller, []tidings.Event{
			{Tenant: "mosaic", ID: "e1", Type: "a.b", Data: []byte(collidingData)},
			{Tenant: "mosaic", ID: "order-4711", Type: "a.b", Data: []byte(collidingData)},
		})
		assertProblem(t, errs[0], 422, tidings.CodeInvalid, "data.id")
		testutil.RequireNoError(t, errs[1])
		testutil.AssertEqual(t, "id", getJSONString(t, c.receiver.WaitForRequest().Body, "data.id"), "order-4711")
	})
}

func TestPublish_DestinationProfileWouldDropMember_RejectsOnlyRoutedEvents(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "standard")
		c.applyChange(tidings.DestinationChange{Profile: new("mosaic"), EventTypes: &[]string{"order.*", "coverage.*"}})
		_, err := c.Publish(t.Context(), newOrderEvent(collidingData))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data.id")
		report := s.SendRequest("PUT /v1/conditions/coverage/k?tenant=standard", `{"data":{"status":"lagging","id":1}}`)
		testutil.AssertEqual(t, "status of the report", report.Status, http.StatusUnprocessableEntity)
		c.publishEvent(tidings.Event{Type: "user.created", Data: []byte(collidingData)})
	})
}

func TestPublish_DefaultProfileWouldDropMember_RejectsFirstEventOfTenant(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		s.Config.Profile = "mosaic"
		s.RestartServer()
		_, err := s.Client.For("new").Publish(t.Context(), newOrderEvent(collidingData))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data.id")
	})
}

func TestStoredEvent_ProfileChangeWouldDropMember_FailsDeliveryAndKeepsDataInFeed(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "standard")
		c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
		event := newOrderEvent(collidingData)
		event.ID = "e1"
		c.publishEvent(event)

		testutil.RequireValue(s.Client.SetTenant(t.Context(), "standard", tidings.TenantChange{Profile: new("mosaic")}))(t)
		_, err := c.Publish(t.Context(), newOrderEvent(collidingData))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data.id")
		testutil.AssertEqual(t, "repeat is a duplicate", testutil.RequireValue(c.Publish(t.Context(), event))(t).Duplicate, true)
		assertContains(t, "feed event", string(c.readFeed()[0]), `"tidingsData":`+collidingData)

		c.applyChange(tidings.DestinationChange{Profile: new("mosaic"), State: new(tidings.Active)})
		failed := c.waitForFailure("e1")
		testutil.AssertEqual(t, "reason", failed.Reason, tidings.ProfileMismatch)
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 0)

		c.applyChange(tidings.DestinationChange{Profile: new("standard")})
		s.SendRequest("POST /v1/deliveries/"+failed.ID+"/replay?tenant=standard", "")
		assertContains(t, "replayed body", string(c.receiver.WaitForRequest().Body), collidingData)
	})
}

func TestSvix_Delivery_BodyIsDataAloneAndFeedHasIDAndType(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "svix")
		const data = `{"invoiceId": "in_1"}`
		id := c.publishEvent(newOrderEvent(data))
		request := c.assertSigned(c.receiver.WaitForRequest())
		testutil.AssertEqual(t, "body", string(request.Body), data)
		testutil.AssertEqual(t, "svix-id", request.Header.Get("svix-id"), id)
		testutil.AssertEqual(t, "id in the feed", getJSONString(t, c.readFeed()[0], "id"), id)
		testutil.AssertEqual(t, "type in the feed", getJSONString(t, c.readFeed()[0], "type"), "order.created")

		c.sendTestDelivery(tidings.Test{})
		testutil.AssertEqual(t, "test body", string(c.receiver.WaitForRequest().Body), `{"destinationId":"`+c.ID+`","webhook_test":true}`)
	})
}

func TestPublish_UnpairedSurrogateInData_PreservesBytesAtEachEntryPoint(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "standard")
		const escape = `"cut \ud83d"`
		for _, request := range []struct{ line, body, expected string }{
			{"POST /v1/events", `{"id":"e1","type":"a.b","subjects":["u"],"data":` + surrogateData + `}`, surrogateData},
			{"POST /v1/events/batch", `{"events":[{"data":[` + escape + `],"type":"a.b"}]}`, "[" + escape + "]"},
			{"PUT /v1/conditions/exposure/k", `{"data":{"customer_address_ref":"a","evidence_ref":"e","stage":` + escape + `}}`, escape},
			{"PUT /v1/conditions/exposure/k", `{"data":{"customer_address_ref":"a","evidence_ref":"e","stage":"cut \ud83e"}}`, `"cut \ud83e"`},
			{"POST /v1/conditions/exposure/k/close", `{"data":{"note":` + escape + `}}`, escape},
		} {
			if response := s.SendRequest(request.line+"?tenant=standard", request.body); response.Status/100 != 2 {
				t.Fatalf("%s: response=%v, expected 2xx", request.line, response)
			}
			assertContains(t, request.line, string(c.receiver.WaitForRequest().Body), request.expected)
		}
		errs := s.Service.PublishEach(t.Context(), adminCaller, []tidings.Event{{Tenant: "standard", Type: "a.b", Data: []byte(surrogateData)}})
		testutil.RequireNoError(t, errs[0])
		assertContains(t, "body from a source", string(c.receiver.WaitForRequest().Body), surrogateData)

		for _, path := range []string{"/v1/events/e1", "/v1/events", "/v1/feed"} {
			assertContains(t, path, s.SendRequest("GET "+path+"?tenant=standard", "").Body, surrogateData)
		}
	})
}

func TestPublish_UnpairedSurrogateOutsideDataOrInvalidUTF8_IsMalformed(t *testing.T) {
	s := st.StartServer(t)
	for body, expectedField := range map[string]string{
		`{"type":"a.b","data":` + surrogateData + `,"subjects":["\ud83d"]}`: "subjects[0]",
		`{"type":"a.b","data":{},"novelty":{"data":"\ud83d"}}`:              "novelty.data",
		`{"type":"a.b","data":{"a":"\ud83d","a":1}}`:                        "data.a",
		`{"type":"a.b","data":{"a":"` + "\xff" + `"}}`:                      "data.a",
	} {
		response := s.SendRequest("POST /v1/events?tenant=acme", body)
		testutil.AssertEqual(t, body, getJSONString(t, []byte(response.Body), "code"), string(tidings.CodeMalformed))
		testutil.AssertEqual(t, body, getJSONString(t, []byte(response.Body), "field"), expectedField)
	}
}
