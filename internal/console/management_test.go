package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestEventTypeForm_CreateAndArchive_ChangesWhatCustomersSee(t *testing.T) {
	s := servertest.StartServer(t)
	operator, customer := newOperatorClient(t, s), newCustomerClient(t, s, "acme")
	operator.sendRequest("POST /new-event-type", encodeForm("name", "order/paid", "example", `{"total":`)).assertContains("must be a JSON object")
	operator.sendRequest("POST /new-event-type", encodeForm("name", "order/paid", "description", "It was <paid>.", "example", "{\"total\": 1}\r\n")).requireStatus(http.StatusSeeOther)
	operator.sendRequest("POST /new-event-type", encodeForm("name", "order/paid")).assertContains("belongs to another event type")
	customer.getPage("/event-types").assertContains("It was <paid>.").assertNotContains("Add event type")
	operator.getPage("/event-types/order%2Fpaid").assertContains(`"total": 1`)
	operator.sendRequest("POST /event-types/order%2Fpaid", encodeForm("archived", "on")).requireStatus(http.StatusSeeOther)
	customer.getPage("/event-types").assertNotContains("order/paid")
	operator.getPage("/event-types").assertContains("order/paid", "archived")
}

func TestTenantForm_DisplayNameAndMetadata_AreShownAndSearchable(t *testing.T) {
	s := servertest.StartServer(t)
	operator := newOperatorClient(t, s)
	operator.sendRequest("POST /new-tenant", encodeForm("name", "t1", "metadata", `{"seats": 3}`)).assertContains("must be a JSON object of strings")
	operator.sendRequest("POST /new-tenant", encodeForm("name", "t1", "displayName", "Tea <House>", "metadata", `{"plan": "business"}`)).requireStatus(http.StatusSeeOther)
	operator.sendRequest("POST /new-tenant", encodeForm("name", "other-tenant")).requireStatus(http.StatusSeeOther)
	operator.getPage("/tenants?q=BUSINESS").assertContains("Tea <House>", "plan: business").assertNotContains("other-tenant")
	portalPage := newCustomerClient(t, s, "t1").getPage("/destinations")
	testutil.AssertEqual(t, "the portal shows the display name", strings.Contains(portalPage.Body, "Tea &lt;House&gt;"), true)
}

func TestDestinationForm_ChannelsAndMetadata_AreSavedAndShown(t *testing.T) {
	s := servertest.StartServer(t)
	acme := s.Client.For("acme")
	destination, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Alias: new("main")})
	customer, path := newCustomerClient(t, s, "acme"), "/destinations/"+destination.ID
	customer.sendRequest("POST "+path+"/edit", encodeForm("url", receiver.URL, "channels", "eu, uk", "metadata", `{"team": "billing"}`)).requireStatus(http.StatusSeeOther)
	saved := testutil.RequireValue(acme.Destination(t.Context(), destination.ID))(t)
	testutil.AssertEqual(t, "saved fields", fmt.Sprint(saved.Alias, saved.Channels, saved.Metadata), "main[eu uk] map[team:billing]")
	servertest.PublishEvent(t, acme, tidings.Event{ID: "order-1", Channels: []string{"eu"}})
	servertest.WaitForEmptyQueue(t, acme)
	customer.getPage(path).assertContains("billing", "1 succeeded, 0 failed, 0 pending")
	customer.getPage("/attempts?destination="+destination.ID).assertContains("order-1", "200 OK")
}

func TestEventPage_ErasedData_ShowsOnlyTheHistory(t *testing.T) {
	s := servertest.StartServer(t)
	delivery, _ := createDeadLetter(t, s.Client.For("acme"), tidings.Event{Data: []byte(`{"name":"CANARY"}`)})
	operator, path := newOperatorClient(t, s), "/events/"+delivery.EventID
	operator.getPage(path+"?tenant=acme").assertContains("CANARY", "Erase data")
	operator.sendRequest("POST "+path+"/erase?tenant=acme", "").requireStatus(http.StatusSeeOther)
	operator.getPage(path+"?tenant=acme").assertContains("The data was erased").assertNotContains("CANARY", "Erase data")
	operator.getPage("/deliveries/" + delivery.ID + "?tenant=acme").assertNotContains("CANARY")
}
