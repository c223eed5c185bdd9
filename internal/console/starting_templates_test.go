package console_test

import (
	"encoding/json/v2"
	"net/http"
	"os"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestDestinationForm_StartingTemplates_ArePreviewedAndSaved(t *testing.T) {
	s := servertest.StartServer(t)
	acme, receiver := s.Client.For("acme"), servertest.NewReceiver(t)
	servertest.PublishEvent(t, acme, tidings.Event{Data: []byte(`{"summary":"Disk <full>","state":"resolved"}`)})
	customer := newCustomerClient(t, s, "acme")
	for name, expectedText := range map[string]string{"teams": "AdaptiveCard", "google-chat": "cardsV2", "pagerduty": "routing_key"} {
		source := string(testutil.RequireValue(os.ReadFile("starting_templates/" + name + ".json"))(t))
		customer.sendRequest("POST /new-destination", encodeForm("startingTemplate", name)).requireStatus(http.StatusOK).assertContains(expectedText)
		customer.sendRequest("POST /new-destination", encodeForm("template", source, "dryRun", "on")).assertContains("Disk <full>")
		customer.sendRequest("POST /new-destination", encodeForm("id", name, "url", receiver.URL, "template", source)).assertContains("Destination added")
	}
	customer.sendRequest("POST /new-destination", encodeForm("url", receiver.URL, "template", `{"a":"$nope"}`)).assertContains("$nope is not a variable")

	testutil.RequireValue(acme.TestDestination(t.Context(), "pagerduty", tidings.Test{}))(t)
	var sent struct {
		Action  string `json:"event_action"`
		Payload struct {
			Summary  string `json:"summary"`
			Severity string `json:"severity"`
		} `json:"payload"`
	}
	testutil.RequireNoError(t, json.Unmarshal(receiver.WaitForRequest().Body, &sent))
	testutil.AssertEqual(t, "required fields of a test", sent.Action+" "+sent.Payload.Summary+" "+sent.Payload.Severity, "trigger webhook.test error")
}

func TestDestinationForm_ProfileWithoutTemplates_OffersNoneToCustomers(t *testing.T) {
	s := servertest.StartServer(t)
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{Profile: new("mosaic")}))(t)
	newCustomerClient(t, s, "acme").getPage("/new-destination").assertNotContains("PagerDuty")
}
