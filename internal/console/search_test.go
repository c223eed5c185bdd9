package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/domain/svixid"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// findText submits the search box, and returns the page to which it redirects.
func (c *testClient) findText(text string) pageResponse {
	return c.getPage(c.sendRequest("GET /find?"+encodeForm("id", text), "").requireStatus(statusRedirect).Header.Get("Location"))
}

func TestSearchByID_IDsWithoutIndex_AreFoundWithinTenant(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme := s.Client.For("acme")
		servertest.PublishEvent(t, s.Client.For("other"), tidings.Event{})
		_, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Profile: new("foreshock")})
		servertest.PublishEvent(t, acme, tidings.Event{})
		attemptID := receiver.WaitForRequest().Header.Get("Foreshock-Delivery-Id")
		delivery := servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 1)
		report := tidings.Report{Data: []byte(`{"rule":"disk","summary":"The disk is full","url":"https://example.com/disk"}`)}
		eventID := *testutil.RequireValue(acme.Report(t.Context(), "alert", "disk", report))(t).EventID
		conditionID := testutil.RequireValue(acme.EventRecord(t.Context(), eventID))(t).ConditionID

		for _, client := range []*testClient{newCustomerClient(t, s, "acme"), newOperatorClient(t, s)} {
			client.findText(strings.ToUpper(attemptID)).assertContains("Delivery " + delivery.ID)
			client.findText(conditionID).assertContains("Event " + eventID)
		}
		otherCustomer := newCustomerClient(t, s, "other")
		otherCustomer.findText(attemptID).assertContains("Nothing matches")
		otherCustomer.findText(conditionID).assertContains("Nothing matches")
	})
}

func TestLists_SearchText_IsMarkedEscapedAndExported(t *testing.T) {
	s := servertest.StartServer(t)
	createDeadLetter(t, s.Client.For("acme"), tidings.Event{ID: "match", Data: []byte(`{"note":"<i>\u003cB>1234</b>"}`)})
	servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "unrelated"})
	client := newCustomerClient(t, s, "acme")
	for _, path := range []string{"/events?", "/deliveries?", "/dead-letters?"} {
		target := path + encodeForm("q", "<b>1234")
		page := client.getPage(target).assertContains("match", "The search is complete").assertNotContains("unrelated", "Replay in bulk")
		if expected := `&lt;i&gt;<mark>&lt;B&gt;1234</mark>`; !strings.Contains(page.Body, expected) {
			t.Errorf("%s: expected %s in %s", target, expected, page.Body)
		}
		if file := client.getPage(target + "&export=csv"); strings.Count(file.Body, "\n") != 2 || !strings.Contains(file.Body, "match,") {
			t.Errorf("%s: export=%s, expected the header and one row", target, file.Body)
		}
		client.sendRequest("GET "+target+"&export=csv&since=x", "").requireStatus(http.StatusUnprocessableEntity)
	}
}

func TestSearchByID_SvixIDsAndAliases_AreFoundWithinTenant(t *testing.T) {
	s := servertest.StartServer(t)
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "app_1", tidings.TenantChange{Alias: new("shop")}))(t)
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "other", tidings.TenantChange{}))(t)
	const messageID = "msg_000007mYf0Dlfqvz9s6QVpsnNCR" // of the eventId order-1
	delivery, _ := createDeadLetter(t, s.Client.For("app_1"), tidings.Event{ID: messageID})
	testutil.RequireValue(s.Client.For("app_1").ChangeDestination(t.Context(), delivery.DestinationID, tidings.DestinationChange{Alias: new("main")}))(t)
	key, _ := domain.ParseDeliveryID(delivery.ID)
	attemptID := svixid.Bits{1, uint64(key.Destination) >> 1, uint64(key.Destination)<<63 | uint64(key.Event)}.FormatID(svixid.AttemptPrefix)

	customer, otherCustomer := newCustomerClient(t, s, "app_1"), newCustomerClient(t, s, "other")
	for id, expected := range map[string]string{messageID: "Event " + messageID, "order-1": "Event " + messageID,
		attemptID: "Delivery " + delivery.ID, "main": "Signing secret"} {
		customer.findText(id).assertContains(expected)
		otherCustomer.findText(id).assertContains("Nothing matches")
	}
	newOperatorClient(t, s).findText("shop").assertContains("app_1", "Maximum destinations")
}
