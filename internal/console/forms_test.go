package console_test

import (
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const statusInvalid = http.StatusUnprocessableEntity

// parseInputs returns the values that a browser would submit, and the name of the input that is marked invalid.
func (p pageResponse) parseInputs() (values url.Values, invalidInputName string) {
	values = url.Values{}
	_, source, _ := strings.Cut(p.Body, "<main")
	for node := range testutil.RequireValue(html.Parse(strings.NewReader("<main" + source)))(p.t).Descendants() {
		attributes := map[string]string{}
		for _, attribute := range node.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		_, isChecked := attributes["checked"]
		if attributes["aria-invalid"] == "true" {
			invalidInputName = attributes["name"]
		}
		switch _, isSelected := attributes["selected"]; {
		case node.Data == "option" && isSelected:
			nameIndex := slices.IndexFunc(node.Parent.Attr, func(attribute html.Attribute) bool { return attribute.Key == "name" })
			values.Add(node.Parent.Attr[nameIndex].Val, attributes["value"])
		case node.Data == "textarea" && node.FirstChild != nil:
			values.Add(attributes["name"], strings.ReplaceAll(node.FirstChild.Data, "\n", "\r\n"))
		case attributes["type"] == "checkbox" && isChecked && attributes["value"] == "":
			values.Add(attributes["name"], "on")
		case node.Data == "input" && (isChecked || (attributes["type"] != "checkbox" && attributes["type"] != "radio")):
			values.Add(attributes["name"], attributes["value"])
		}
	}
	return values, invalidInputName
}

var secretPattern = regexp.MustCompile(`whsec_\S+`)

func TestDestinationForm_ResubmittedUnmodified_PreservesEveryOption(t *testing.T) {
	s := servertest.StartServer(t, servertest.WithCatalog(t, "eventTypes: {order.paid: {description: Paid.}}"))
	acme, receiver := s.Client.For("acme"), servertest.NewReceiver(t)
	newOperatorClient(t, s).sendRequest("POST /new-destination", encodeForm("tenant", "acme", "id", "new", "kind", "webhook", "url", " "+receiver.URL+"/in\t", "description", "Ours",
		"catalogTypes", "order.paid", "eventTypes", "user.*,  a.b\r\n", "baseline", "on", "filter", "\ufeff{\"path\": \"id\",\r\n \"equal\": 9007199254740995}\r\n",
		"ordered", "on", "rateLimit", "0.5", "maxInFlight", "64", "timeout", "45s", "retry", "30s, 1h30m", "profile", "cloudevents",
		"headers", "X-Team: a: b\r\n\r\nX-Key:CANARY\r\n", "auth.type", "basic", "auth.username", "me", "auth.password", "CANARY", "auth.token", "unused",
	)).requireStatus(statusOK).assertContains("Copy it now")
	created := testutil.RequireValue(acme.Destination(t.Context(), "new"))(t)
	expected := tidings.Destination{ID: "new", Tenant: "acme", Kind: tidings.Webhook, URL: receiver.URL + "/in", Host: created.Host, Description: "Ours",
		Profile: "cloudevents", State: tidings.Active, EventTypes: []string{"user.*", "a.b", "order.paid"}, Baseline: true,
		Filter: &tidings.Filter{Path: "id", Equal: []byte("9007199254740995")}, Ordered: true, RateLimit: 0.5, MaxInFlight: 64,
		Timeout: tidings.Duration(45 * time.Second), Retry: &tidings.Retry{Delays: []tidings.Duration{30e9, 5400e9}},
		Headers: map[string]string{"X-Team": tidings.Masked, "X-Key": tidings.Masked},
		Auth:    &tidings.Auth{Type: tidings.AuthBasic, Username: "me", Password: tidings.Masked}, CreatedAt: created.CreatedAt}

	for _, client := range []*testClient{newOperatorClient(t, s), newCustomerClient(t, s, "acme")} {
		unmodifiedValues, _ := client.getPage("/destinations/new/edit?tenant=acme").assertNotContains("CANARY").parseInputs()
		client.submitForm("/destinations/new/edit?tenant=acme", unmodifiedValues.Encode()).assertContains("Your changes are saved").assertNotContains("CANARY")
		actual := testutil.RequireValue(acme.Destination(t.Context(), "new"))(t)
		actual.UpdatedAt, actual.ETag = time.Time{}, ""
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("destination:\n  actual: %+v\nexpected: %+v", actual, expected)
		}
		client.submitForm("/destinations/new/test?tenant=acme", "").assertContains("200 OK", "X-Key: ********", "Authorization: ********").assertNotContains("CANARY", "bWU6Q0FOQVJZ")
		if header := receiver.WaitForRequest().Header; header.Get("X-Team") != "a: b" || header.Get("X-Key") != "CANARY" || header.Get("Authorization") != "Basic bWU6Q0FOQVJZ" {
			t.Errorf("received headers=%v, expected the configured X-Team, X-Key and Authorization", header)
		}
	}

	newOperatorClient(t, s).submitForm("/destinations/new/edit?tenant=acme", encodeForm("url", expected.URL, "retry", "None"))
	cleared := testutil.RequireValue(acme.Destination(t.Context(), "new"))(t)
	if cleared.Filter != nil || cleared.Auth != nil || len(cleared.Headers)+len(cleared.EventTypes) > 0 || cleared.Ordered || cleared.Timeout != 0 ||
		cleared.Retry == nil || len(cleared.Retry.Delays) > 0 {
		t.Errorf("after clearing the inputs, destination=%+v, expected default options", cleared)
	}
}

func TestForms_InvalidInput_MarkFieldAndPreserveValues(t *testing.T) {
	s := servertest.StartServer(t)
	client, receiver := newOperatorClient(t, s), servertest.NewReceiver(t)
	destination := encodeForm("tenant", "acme", "url", receiver.URL, "description", `Kept "as" typed`)
	for _, testCase := range []struct{ target, form, field, value string }{
		{"/new-destination", destination, "url", "ftp://example.com"},
		{"/new-destination", destination, "tenant", ""},
		{"/new-destination", destination, "tenant", "no spaces"},
		{"/new-destination", destination, "id", "a/b"},
		{"/new-destination", destination, "eventTypes", "order.*.paid"},
		{"/new-destination", destination, "filter", `{"path": "a",`},
		{"/new-destination", destination, "filter", `{"path": "a", "equals": 1}`},
		{"/new-destination", destination, "filter", `{"path": "a"}`},
		{"/new-destination", destination, "rateLimit", "1,5"},
		{"/new-destination", destination, "rateLimit", "NaN"},
		{"/new-destination", destination, "maxInFlight", "99999"},
		{"/new-destination", destination, "timeout", "30"},
		{"/new-destination", destination, "retry", "1s, soon"},
		{"/new-destination", destination, "retry", "-1s"},
		{"/new-destination", destination, "headers", "no colon"},
		{"/new-destination", destination, "headers", "Webhook-Id: mine"},
		{"/new-destination", destination, "auth.ca", "not PEM"},
		{"/new-destination", destination + "&auth.type=bearer", "auth.token", ""},
		{"/new-destination", destination, "signingSecret", "short"},
		{"/new-tenant", "", "name", "no spaces"},
		{"/new-tenant", "name=b", "maxDestinations", "many"},
		{"/keys", "role=reader", "tenant", ""},
		{"/keys", "role=admin", "expiresAt", "2001-02-03T04:05"},
		{"/suppressions", "tenant=acme", "subject", ""},
		{"/suppressions", "subject=a", "tenant", ""},
		{"/suppressions", "subject=a&tenant=acme&erase=on", "confirm", "yes"},
		{"/new-replay", "", "since", "2999-01-01T00:00"},
	} {
		submittedValues := testutil.RequireValue(url.ParseQuery(testCase.form))(t)
		submittedValues.Set(testCase.field, testCase.value)
		renderedValues, invalidInputName := client.sendRequest("POST "+testCase.target, submittedValues.Encode()).requireStatus(statusInvalid).parseInputs()
		if invalidInputName != testCase.field || renderedValues.Get(testCase.field) != testCase.value || renderedValues.Get("description") != submittedValues.Get("description") {
			t.Errorf("%s with %s=%q marked input %q and rendered %v, expected that field marked and the submitted values preserved", testCase.target, testCase.field, testCase.value, invalidInputName, renderedValues)
		}
	}
	if stored := testutil.CollectAll(t, s.Client.Tenants(t.Context(), tidings.TenantQuery{})); len(stored) > 0 {
		t.Errorf("rejected forms created tenants=%+v, expected none", stored)
	}
}

func TestPages_MalformedRequest_IsRejected(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client := newOperatorClient(t, s)
		for _, target := range []string{"/events/a%00?tenant=a", "/destinations/%ff?tenant=a", "/find?id=%00", "/events?cursor=x", "/events?since=x",
			"/events?type=a+b", "/deliveries?state=x", "/deliveries?destination=x&tenant=a", "/conditions?kind=x", "/?tenant=a+b", "/?a=%zz"} {
			client.sendRequest("GET "+target, "").requireStatus(statusInvalid)
		}
		client.sendRequest("POST /keys", "description="+strings.Repeat("a", 513<<10)).requireStatus(http.StatusRequestEntityTooLarge)
	})
}

func TestSecretForms_SubmittedTwice_AreIdempotentAndShowSecretOnlyInResponse(t *testing.T) {
	s := servertest.StartServer(t)
	client, form := newCustomerClient(t, s, "acme"), encodeForm("idempotencyKey", "1", "url", servertest.NewReceiver(t).URL)
	extractSecret := func(line, form string) string {
		actual := client.sendRequest(line, form).requireStatus(statusOK)
		if actual.Header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: expected Cache-Control: no-store", line)
		}
		return secretPattern.FindString(actual.extractText())
	}
	first := extractSecret("POST /new-destination", form)
	if repeated := extractSecret("POST /new-destination", form); first == "" || repeated != first {
		t.Errorf("first secret=%q, repeated secret=%q, expected the same nonempty value", first, repeated)
	}
	destinations := testutil.CollectAll(t, s.Client.Destinations(t.Context(), tidings.Paging{}))
	if len(destinations) != 1 {
		t.Fatalf("destination count=%d, expected 1", len(destinations))
	}
	path := "/destinations/" + destinations[0].ID
	rotated := extractSecret("POST "+path+"/rotate", "idempotencyKey=2")
	if repeated := extractSecret("POST "+path+"/rotate", "idempotencyKey=2"); rotated == first || repeated != rotated {
		t.Errorf("original secret=%q, rotated=%q, repeated=%q, expected exactly one rotation", first, rotated, repeated)
	}
	client.getPage(path).assertContains("The previous secret also signs").assertNotContains(first, rotated)
	client.getPage(path+"/edit").assertNotContains(first, rotated)
}

func TestDestinationForm_DryRun_SavesNothing(t *testing.T) {
	s := servertest.StartServer(t)
	acme := s.Client.For("acme")
	servertest.PublishEvent(t, acme, tidings.Event{Type: "order.paid"})
	servertest.PublishEvent(t, acme, tidings.Event{Type: "user.created"})
	newCustomerClient(t, s, "acme").sendRequest("POST /new-destination", encodeForm("dryRun", "on", "eventTypes", "order.*", "url", servertest.NewReceiver(t).URL)).
		requireStatus(statusOK).assertContains("It would receive 1 of the last 2 events")
	if destinations := testutil.CollectAll(t, acme.Destinations(t.Context(), tidings.Paging{})); len(destinations) > 0 {
		t.Errorf("the dry run created destinations=%+v, expected none", destinations)
	}
}

func TestForms_DestructiveEdit_RequiresConfirmation(t *testing.T) {
	s := servertest.StartServer(t)
	client, acme := newOperatorClient(t, s), s.Client.For("acme")
	d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
	assertRequiresConfirmation := func(target, form, checkboxName string, isApplied func() bool) {
		renderedValues, invalidInputName := client.sendRequest("POST "+target, form).requireStatus(statusInvalid).parseInputs()
		if invalidInputName != checkboxName || isApplied() {
			t.Errorf("%s: marked input=%q, expected %q and no change before confirmation", target, invalidInputName, checkboxName)
		}
		renderedValues.Set(checkboxName, "on")
		client.sendRequest("POST "+target, renderedValues.Encode())
		if !isApplied() {
			t.Errorf("%s had no effect after confirmation", target)
		}
	}
	secret := "whsec_" + strings.Repeat("abcd", 8)
	assertRequiresConfirmation("/destinations/"+d.ID+"/edit?tenant=acme", encodeForm("url", d.URL, "signingSecret", secret), "replaceSecret", func() bool {
		servertest.PublishEvent(t, acme, tidings.Event{})
		return receiver.WaitForRequest().IsSignedWith(secret)
	})
	assertRequiresConfirmation("/tenants/acme", "allowedKinds=slack", "confirmKindRemoval", func() bool {
		return testutil.RequireValue(acme.Destination(t.Context(), d.ID))(t).State == tidings.Disabled
	})
	client.submitForm("/tenants/acme", "allowedKinds=slack&allowedKinds=webhook").assertContains("Your changes are saved")
}

func TestDeleteTenant_WrongConfirmationName_KeepsTenant(t *testing.T) {
	s := servertest.StartServer(t)
	client := newOperatorClient(t, s)
	client.submitForm("/new-tenant", "name=acme&profile=cloudevents&allowedKinds=slack&maxDestinations=3")
	client.sendRequest("POST /new-tenant", "name=acme").requireStatus(statusInvalid).assertContains("belongs to another tenant")
	client.sendRequest("POST /tenants/acme/delete", "confirm=other").requireStatus(statusInvalid)
	actual := testutil.RequireValue(s.Client.Tenant(t.Context(), "acme"))(t)
	if actual.Profile != "cloudevents" || actual.MaxDestinations != 3 || !slices.Equal(actual.AllowedKinds, []tidings.Kind{tidings.Slack}) {
		t.Errorf("tenant=%+v, expected the submitted settings", actual)
	}
	client.submitForm("/tenants/acme/delete", "confirm=acme").assertContains("No tenants yet")
}
