package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestEditForms_ChangedSinceLoad_ShowConflictAndKeepBothChanges(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, client, ctx := s.Client.For("acme"), newOperatorClient(t, s), t.Context()
		d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		path := "/destinations/" + d.ID + "/edit?tenant=acme"
		values, _ := client.getPage(path).parseInputs()
		testutil.RequireValue(acme.ChangeDestination(ctx, d.ID, tidings.DestinationChange{URL: new(receiver.URL + "/moved")}))(t)
		values.Set("description", "Mine")
		values, _ = client.sendRequest("POST "+path, values.Encode()).requireStatus(http.StatusConflict).
			assertContains("Someone else changed", "URL is now "+receiver.URL+"/moved").parseInputs()
		testutil.AssertEqual(t, "description after the conflict", testutil.RequireValue(acme.Destination(ctx, d.ID))(t).Description, "")
		client.submitForm(path, values.Encode())
		d = testutil.RequireValue(acme.Destination(ctx, d.ID))(t)
		testutil.AssertEqual(t, "description and URL", d.Description+" "+d.URL, "Mine "+receiver.URL+"/moved")

		values, _ = client.getPage("/tenants/acme").parseInputs()
		testutil.RequireValue(s.Client.SetTenant(ctx, "acme", tidings.TenantChange{MaxDestinations: new(7)}))(t)
		values.Set("maxDestinations", "9")
		client.sendRequest("POST /tenants/acme", values.Encode()).requireStatus(http.StatusConflict).assertContains("Max destinations is now 7", "Saving replaces that")
	})
}

func TestEventTypeForm_ChangedOrDeletedSinceLoad_UndoesNeither(t *testing.T) {
	s := servertest.StartServer(t)
	client, ctx := newOperatorClient(t, s), t.Context()
	const path = "/event-types/order.paid"
	client.submitForm("/new-event-type", encodeForm("name", "order.paid", "example", `{"total":1}`))
	values, _ := client.getPage(path).parseInputs()
	testutil.RequireValue(s.Client.SetEventType(ctx, "order.paid", tidings.EventTypeChange{Archived: new(true)}))(t)
	values.Set("description", "Mine")
	values, _ = client.sendRequest("POST "+path, values.Encode()).requireStatus(http.StatusConflict).assertContains("Archived is now on").parseInputs()
	client.submitForm(path, values.Encode())
	values, _ = client.getPage(path).parseInputs()
	testutil.AssertEqual(t, "description and archived", values.Get("description")+" "+values.Get("archived"), "Mine on")

	client.submitForm(path+"/delete", "")
	client.sendRequest("POST "+path, values.Encode()).requireStatus(statusNotFound)
}

func TestAlertEmailForm_ChangedSinceLoad_ShowsConflict(t *testing.T) {
	s := servertest.StartServer(t)
	client := newCustomerClient(t, s, "acme")
	values, _ := client.getPage("/alert-email").parseInputs()
	testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{AlertEmails: &[]string{"theirs@acme.example"}}))(t)
	values.Set("alertEmails", "mine@acme.example")
	values, _ = client.sendRequest("POST /alert-email", values.Encode()).requireStatus(http.StatusConflict).
		assertContains("is now theirs@acme.example", "Saving replaces that").parseInputs()
	client.submitForm("/alert-email", values.Encode()).assertContains("Your changes are saved", "mine@acme.example")
}

func TestDestinationForm_ProfileCannotUseSecret_RequiresConfirmation(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client := s.Client.For("acme"), newOperatorClient(t, s)
	d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
	path := "/destinations/" + d.ID + "/edit?tenant=acme"
	client.submitForm(path, encodeForm("url", d.URL, "profile", "svix")).assertContains("Your changes are saved")
	client.submitForm(path, encodeForm("url", d.URL, "profile", "standard"))
	form := encodeForm("url", d.URL, "profile", "standard-ed25519")
	client.sendRequest("POST "+path, form).requireStatus(statusInvalid).assertContains("cannot use the current secret")
	servertest.PublishEvent(t, acme, tidings.Event{})
	testutil.AssertEqual(t, "signed with the first secret", receiver.WaitForRequest().IsSignedWith(d.SigningSecret), true)
	client.sendRequest("POST "+path, form+"&confirmNewSecret=on").requireStatus(statusOK).assertContains("Public key")
}

func TestTenantForm_EmptyMaxDestinations_AppliesServerDefault(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client := newOperatorClient(t, s)
		testutil.RequireValue(s.Client.SetTenant(t.Context(), "acme", tidings.TenantChange{MaxDestinations: new(3)}))(t)
		values, _ := client.getPage("/tenants/acme").parseInputs()
		values.Set("maxDestinations", "")
		values, _ = client.submitForm("/tenants/acme", values.Encode()).parseInputs()
		testutil.AssertEqual(t, "input", values.Get("maxDestinations"), "")
		testutil.AssertEqual(t, "maxDestinations", testutil.RequireValue(s.Client.Tenant(t.Context(), "acme"))(t).MaxDestinations, s.Service.Limits.MaxDestinations)
	})
}

func TestOperatorLists_TenantInView_IncludeRowsForAllTenants(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client, ctx := newOperatorClient(t, s), t.Context()
		servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		testutil.RequireValue(s.Client.For("other").CreateKey(ctx, tidings.NewKey{Role: tidings.RoleReader, Description: "Of another"}))(t)
		key := testutil.RequireValue(s.Client.CreateKey(ctx, tidings.NewKey{Role: tidings.RolePublisher, Description: "Of everybody"}))(t)
		client.getPage("/keys?tenant=acme").assertContains("Of everybody").assertNotContains("Of another")
		client.submitForm("/keys/"+key.ID+"/revoke?tenant=acme", "").assertContains("No keys yet")

		client.submitForm("/suppressions?tenant=acme", "subject=a&allTenants=on&note=first").assertContains("first", "and erase this subject?")
		for range 2 {
			client.submitForm("/suppressions?tenant=acme", "subject=a&allTenants=on&note=second&erase=on&confirm=erase").
				assertContains("data about the subject is", "first; second eras")
		}
		client.submitForm("/suppressions?tenant=acme", "subject=b&tenant=other&note=elsewhere").assertContains("elsewhere")
		client.getPage("/suppressions?tenant=acme").assertNotContains("elsewhere")
	})
}

func TestPortal_ReferenceLimitsAndKeys_ShowOnlyWhatIsTheCustomers(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client, ctx := s.Client.For("acme"), newCustomerClient(t, s, "acme"), t.Context()
	reference := client.getPage("/reference").assertContains("/v1/feed", "/v1/destinations tenant key").
		assertNotContains("/v1/tenants", "/v1/suppressions", "/v1/keys", "Publish an event", "maxDestinations", "allTenants", "Admin only")
	readerKey := regexp.MustCompile(`<div class="secret">.*?<code>([^<]+)`).FindStringSubmatch(client.sendRequest("POST /reader-keys", "description=Sync").Body)[1]
	tenantKey := testutil.RequireValue(acme.CreateKey(ctx, tidings.NewKey{Role: tidings.RoleTenant}))(t).Key
	operations := regexp.MustCompile(`([A-Z]+ /v1/\S+)( tenant key)?`).FindAllStringSubmatch(reference.extractText(), -1)
	testutil.AssertEqual(t, "at least 20 operations", len(operations) >= 20, true)
	for _, operation := range operations {
		key := map[bool]string{true: readerKey, false: tenantKey}[operation[2] == ""]
		line := strings.NewReplacer("{", "", "}", "").Replace(operation[1])
		if status := s.SendRequest(line, "", "Authorization: Bearer "+key).Status; status == statusForbidden || status == statusUnauthorized {
			t.Errorf("the reference lists %s, but its status is %d", operation[0], status)
		}
	}
	for range 2 { // the loop above created a second key
		client.submitForm(client.getPage("/reader-keys").assertContains("Sync").findFormAction("/reader-keys/"), "")
	}
	client.getPage("/reader-keys").assertContains("No keys yet")

	testutil.RequireValue(s.Client.SetTenant(ctx, "acme", tidings.TenantChange{MaxDestinations: new(0), AllowedKinds: &[]tidings.Kind{tidings.Webhook}}))(t)
	for kind, expected := range map[string]string{"webhook": "as many destinations as your plan allows", "slack": "does not include this kind"} {
		client.sendRequest("POST /new-destination", encodeForm("kind", kind, "url", servertest.NewReceiver(t).URL)).requireStatus(statusInvalid).
			assertContains(expected).assertNotContains("maxDestinations", "allowedKinds")
	}
}

func TestDestinationForm_MisspeltEventType_Warns(t *testing.T) {
	s := servertest.StartServer(t, servertest.WithCatalog(t, "eventTypes: {order.paid: {description: Paid.}}"))
	client, url := newCustomerClient(t, s, "acme"), servertest.NewReceiver(t).URL
	servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{Type: "user.created"})
	client.sendRequest("POST /new-destination", encodeForm("id", "main", "url", url, "eventTypes", "order.payed, order.*, usr.*, user.created")).
		assertContains("no recent event matches order.payed , usr.* .")
	client.submitForm("/destinations/main/edit", encodeForm("url", url, "eventTypes", "order.payed")).assertContains("Check the spelling")
	client.submitForm("/destinations/main/edit", encodeForm("url", url, "eventTypes", "order.paid, tidings.*")).assertNotContains("Check the spelling")
}

func TestDestinationPages_SlackWithoutRateLimit_ShowDefaultRate(t *testing.T) {
	client := newCustomerClient(t, servertest.StartServer(t), "acme")
	client.getPage("/new-destination").assertContains("for Slack, 1")
	client.submitForm("/new-destination", encodeForm("id", "chat", "kind", "slack", "url", servertest.NewReceiver(t).URL)).assertContains("at most 1 per second (the default)")
	client.getPage("/destinations/chat/edit").assertContains("Empty means 1.")
}
