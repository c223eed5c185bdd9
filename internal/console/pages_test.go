package console_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestOverview_TenantScope_CountsOnlyThatTenant(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, other := s.Client.For("acme"), s.Client.For("other")
		deadLetter, receiver := createDeadLetter(t, acme, tidings.Event{})
		createDeadLetter(t, other, tidings.Event{})
		s.AdvanceClock(3 * time.Hour)
		receiver.SetStatus(http.StatusOK)
		for range 3 {
			servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: servertest.PublishEvent(t, acme, tidings.Event{}), State: tidings.Succeeded}, 1)
		}
		servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Paused), Description: new("Paused destination")})
		testutil.RequireValue(acme.ChangeDestination(t.Context(), deadLetter.DestinationID, tidings.DestinationChange{EventTypes: &[]string{"none"}, Description: new("Broken")}))(t)
		servertest.PublishEvent(t, acme, tidings.Event{})
		s.AdvanceClock(5 * time.Minute)

		client := newCustomerClient(t, s, "acme")
		testutil.WaitUntil(t, "the alert opens", func() bool { return strings.Contains(client.getPage("/").extractText(), "of acme has dead letters") })
		for _, period := range []string{"", "7d", "30d"} {
			client.getPage("/?period="+period).assertContains("Delivered 3 1 attempt failed", "Success rate 75%", "Backlog 1 oldest 5 minutes", "Dead letters 1 ", "Broken").
				assertNotContains("Paused destination", "of other")
		}
		client.getPage("/?period=1h").assertContains("Delivered 3 0 attempts failed", "Success rate 100%")
		client.getPage("/destinations").assertContains("Active 75% 0 1", "Paused – 1 0")
		client.getPage("/destinations/"+deadLetter.DestinationID).assertContains("Success rate 75%", "Backlog 0 ")
		newOperatorClient(t, s).getPage("/").assertContains("Delivered 3 2 attempts failed", "Backlog 1 ", "Dead letters 2 ")
		newOperatorClient(t, s).getPage("/tenants").assertContains("acme standard profile 2 75% 1 1", "other standard profile 1 0% 0 1")
	})
}

func TestLists_LargeBacklog_CapCountAndPaginate(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme := s.Client.For("acme")
		servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Paused)})
		events := make([]tidings.Event, 501)
		for i := range events {
			events[i] = tidings.Event{Type: "a", ID: fmt.Sprintf("e%d-", i), Data: []byte(`{}`)}
		}
		testutil.RequireValue(acme.PublishBatch(t.Context(), events))(t)
		client := newCustomerClient(t, s, "acme")
		client.getPage("/destinations").assertContains("500+")
		client.getPage("/").assertContains("Backlog 501 ")
		next := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(client.getPage("/events").assertContains("e500-", "e476-").assertNotContains("e475-").Body)
		client.getPage(strings.ReplaceAll(next[1], "&amp;", "&")).assertContains("e475-", "First page").assertNotContains("e476-")
	})
}

func TestDeliveryPage_Request_MatchesSentBytesOrReportsChange(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, client := s.Client.For("acme"), newCustomerClient(t, s, "acme")
		d, receiver := createDeadLetter(t, acme, tidings.Event{Data: []byte(`{"z": 9007199254740995,"a":1.10,"e":"\u00e9"}`), Novelty: map[string]string{"g": "v"}})
		s.AdvanceClock(time.Hour)
		testutil.RequireValue(acme.ReplayDelivery(t.Context(), d.ID))(t)
		servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: d.EventID}, 2)
		var signature string
		for attempt := 1; attempt <= 2; attempt++ {
			sent := receiver.WaitForRequest()
			signature = sent.Header.Get("Webhook-Signature")
			client.getPage(fmt.Sprintf("/deliveries/%s?attempt=%d", d.ID, attempt)).
				assertContains(string(sent.Body), "webhook-signature: "+signature, `"z": 9007199254740995 ,`, `"a": 1.10 ,`).assertNotContains("changed after")
		}
		path := "/destinations/" + d.DestinationID
		edited, _ := client.getPage(path + "/edit").parseInputs()
		edited.Set("description", "Renamed")
		client.submitForm(path+"/edit", edited.Encode())
		client.submitForm(path+"/state", "state=paused")
		client.getPage("/deliveries/" + d.ID).assertContains(signature).assertNotContains("changed after")
		for _, change := range []*tidings.DestinationChange{nil, {URL: new(receiver.URL + "/moved")}, {Headers: &map[string]string{"X-Team": "a"}},
			{Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "a"}}, {Profile: new("standard-ed25519")}} {
			testDeliveryPath := "/deliveries/" + testutil.RequireValue(acme.TestDestination(t.Context(), d.DestinationID, tidings.Test{}))(t).ID
			signature = receiver.WaitForRequest().Header.Get("Webhook-Signature")
			client.getPage(testDeliveryPath).assertContains(signature).assertNotContains("changed after")
			if change == nil {
				client.sendRequest("POST "+path+"/rotate", "").requireStatus(statusOK)
			} else {
				testutil.RequireValue(acme.ChangeDestination(t.Context(), d.DestinationID, *change))(t)
			}
			client.getPage(testDeliveryPath).assertContains("changed after this attempt", "webhook-signature: ********").assertNotContains(signature)
		}
		testutil.RequireNoError(t, acme.DeleteDestination(t.Context(), d.DestinationID))
		client.getPage("/deliveries/" + d.ID).assertContains("because its destination was deleted")
	})
}

func TestDestinationPages_ChatURL_IsNeverShown(t *testing.T) {
	s := servertest.StartServer(t)
	client, receiver := newCustomerClient(t, s, "acme"), servertest.NewReceiver(t)
	client.submitForm("/new-destination", encodeForm("id", "chat", "kind", "slack", "url", receiver.URL+"/services/T0/B0/CANARY")).assertContains("is added").assertNotContains("CANARY")
	unmodifiedValues, _ := client.getPage("/destinations/chat/edit").assertNotContains("CANARY", "signingSecret").parseInputs()
	client.submitForm("/destinations/chat/edit", unmodifiedValues.Encode())
	client.submitForm("/destinations/chat/test", "").assertContains(receiver.URL + "/********").assertNotContains("CANARY")
	if target := receiver.WaitForRequest().Target; !strings.Contains(target, "CANARY") {
		t.Errorf("request target=%s, expected the stored URL with CANARY", target)
	}
}

func TestPages_UntrustedMarkup_IsEscaped(t *testing.T) {
	const markup = `"><img src=x></textarea></pre>`
	s := servertest.StartServer(t)
	acme, client := s.Client.For("acme"), newOperatorClient(t, s)
	d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Description: new(markup), Retry: servertest.NewRetrySchedule(), Filter: &tidings.Filter{Path: "a" + markup, Exists: new(false)}})
	receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		w.Header().Set("Location", markup)
		w.WriteHeader(http.StatusFound)
		_, _ = io.WriteString(w, markup+"\xff\x00\xe2")
	})
	data := fmt.Appendf(nil, `{"rule":%q,"summary":%[1]q,"url":%[1]q,%[1]q:1}`, markup)
	smallEventID := *testutil.RequireValue(acme.Report(t.Context(), "alert", "key", tidings.Report{Data: data}))(t).EventID
	largeEventID := servertest.PublishEvent(t, acme, tidings.Event{Data: fmt.Appendf(nil, `{"a":%q}`, strings.Repeat(markup, 1000))})
	delivery := servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: smallEventID}, 1)
	testutil.RequireValue(acme.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader, Description: markup}))(t)
	testutil.RequireValue(acme.Suppress(t.Context(), tidings.NewSuppression{Subject: "a", Note: markup}))(t)
	for _, path := range []string{"/?", "/destinations?", "/destinations/" + d.ID + "?", "/destinations/" + d.ID + "/edit?", "/events/" + smallEventID + "?",
		"/events/" + largeEventID + "?", "/deliveries?", "/deliveries/" + delivery.ID + "?", "/dead-letters?", "/conditions?", "/keys?", "/suppressions?",
		"/events?" + encodeForm("q", markup) + "&"} {
		if response := client.getPage(path + "tenant=acme"); strings.Contains(response.Body, "<img src=x") || !strings.Contains(response.extractText(), "<img src=x>") {
			t.Errorf("%s does not contain the markup as escaped text", path)
		}
	}
}

func TestDeliveryPage_BlockedOrFailedDelivery_ShowsCause(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client := s.Client.For("acme"), newCustomerClient(t, s, "acme")
	d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Ordered: new(true), Retry: &tidings.Retry{Delays: []tidings.Duration{4500e9}}})
	receiver.SetHandler(func(w http.ResponseWriter, _ servertest.Request) {
		w.Header().Set("Location", "/moved/")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	createDelivery := func(attemptCount int) string {
		return "/deliveries/" + servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: servertest.PublishEvent(t, acme, tidings.Event{})}, attemptCount).ID
	}
	headPath, blockedPath := createDelivery(1), createDelivery(0)
	client.getPage(headPath).assertContains("Retrying", "responded with a redirect", "It redirected to /moved/", "Next attempt", "in 1 hour")
	if !strings.Contains(client.getPage(blockedPath).assertContains("Waiting behind another delivery", "No request was made").Body, headPath) {
		t.Error("the blocked delivery has no link to the head of its queue")
	}
	client.submitForm("/destinations/"+d.ID+"/state", "state=disabled")
	client.getPage(createDelivery(0)).assertContains("The destination was disabled")
}

func TestReplayButton_DisabledOrDeletedDestination_IsHidden(t *testing.T) {
	s := servertest.StartServer(t)
	client := newCustomerClient(t, s, "acme")
	d, _ := createDeadLetter(t, s.Client.For("acme"), tidings.Event{})
	replayPath := "/deliveries/" + d.ID + "/replay"
	if !strings.Contains(client.getPage("/dead-letters").Body, replayPath) {
		t.Error("the dead letter of an active destination has no replay button")
	}
	client.submitForm("/destinations/"+d.DestinationID+"/state", "state=disabled")
	client.getPage("/dead-letters").assertContains("Enable first").assertNotContains(replayPath)
	client.getPage("/deliveries/" + d.ID).assertContains("Its destination is disabled").assertNotContains(replayPath)
	client.submitForm("/destinations/"+d.DestinationID+"/delete", "")
	client.getPage("/dead-letters").assertContains(d.DestinationID).assertNotContains(replayPath, "Enable first")
}

func TestDestinationPages_LongURL_IsTruncatedExceptInSettings(t *testing.T) {
	s := servertest.StartServer(t)
	client, longURL := newCustomerClient(t, s, "acme"), servertest.NewReceiver(t).URL+"/"+strings.Repeat("a", 300)
	client.sendRequest("POST /new-destination", encodeForm("id", "long", "url", longURL)).requireStatus(statusOK).assertNotContains(longURL)
	client.submitForm("/destinations/long/test", "")
	client.getPage("/destinations").assertContains("aaa…").assertNotContains(longURL)
	client.getPage("/deliveries").assertContains("aaa…").assertNotContains(longURL)
	client.getPage("/destinations/long").assertContains("URL " + longURL)
}

func TestSignOut_EachRole_AsksOnlyOperatorForKey(t *testing.T) {
	s := servertest.StartServer(t)
	newCustomerClient(t, s, "acme").submitForm("/sign-out", "").assertContains("You are signed out").assertNotContains("Admin key")
	newOperatorClient(t, s).submitForm("/sign-out", "").assertContains("You are signed out", "Admin key")
}

func TestEventPages_SuppressedEvent_IsHiddenFromTenant(t *testing.T) {
	s := servertest.StartServer(t)
	d, _ := createDeadLetter(t, s.Client.For("acme"), tidings.Event{Subjects: []string{"someone"}, Data: []byte(`{"name":"CANARY"}`)})
	client, operator := newCustomerClient(t, s, "acme"), newOperatorClient(t, s)
	operator.submitForm("/suppressions", "subject=someone&allTenants=on&tenant=ignored").assertContains("suppression is active")
	client.sendRequest("GET /events/"+d.EventID, "").requireStatus(statusNotFound)
	client.sendRequest("GET /deliveries/"+d.ID, "").requireStatus(statusNotFound)
	client.findText(d.EventID).assertContains("Nothing matches")
	operator.getPage("/events/"+d.EventID+"?tenant=acme").assertContains("Withheld", "CANARY")
	operator.submitForm("/suppressions", "subject=someone&allTenants=on&erase=on&confirm=erase")
	testutil.WaitUntil(t, "the payload is erased", func() bool {
		return !strings.Contains(operator.sendRequest("GET /deliveries/"+d.ID, "").Body, "CANARY")
	})
}

func TestBulkReplay_StartedTwiceAfterDryRun_RunsOnce(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		_, receiver := createDeadLetter(t, s.Client.For("acme"), tidings.Event{})
		createDeadLetter(t, s.Client.For("other"), tidings.Event{})
		receiver.SetStatus(http.StatusOK)
		client := newOperatorClient(t, s)
		runDryRun := func(query string) pageResponse {
			defaults, _ := client.getPage("/new-replay" + query).parseInputs()
			dryRunPath := client.sendRequest("POST /new-replay"+query, defaults.Encode()).requireStatus(statusRedirect).Header.Get("Location")
			testutil.WaitUntil(t, "the dry run finishes", func() bool { return !strings.Contains(client.getPage(dryRunPath).extractText(), "Counting") })
			return client.getPage(dryRunPath)
		}
		runDryRun("").assertContains("Replay 2 deliveries?")
		runDryRun("?reason=gone").assertContains("No delivery is covered")
		dryRunPage := runDryRun("?tenant=acme").assertContains("Replay 1 delivery?")
		if sent := len(receiver.ListRequests()); sent != 1 {
			t.Fatalf("after the dry runs, request count=%d, expected 1", sent)
		}
		startRequestLine := "POST " + strings.Replace(strings.TrimPrefix(dryRunPage.requestLine, "GET "), "?", "/start?", 1)
		startForm, _ := dryRunPage.parseInputs()
		replayPath := client.sendRequest(startRequestLine, startForm.Encode()).requireStatus(statusRedirect).Header.Get("Location")
		if repeatedPath := client.sendRequest(startRequestLine, startForm.Encode()).requireStatus(statusRedirect).Header.Get("Location"); repeatedPath != replayPath {
			t.Errorf("one dry run started the replays %s and %s, expected one replay", replayPath, repeatedPath)
		}
		servertest.WaitForDelivery(t, s.Client.For("acme"), tidings.DeliveryQuery{State: tidings.Succeeded}, 2)
		client.getPage(replayPath).assertContains("1 delivery")
		client.getPage("/dead-letters?tenant=acme").assertContains("No dead letters", "Recent bulk replays")
	})
}

func TestSearchByID_EachResourceType_FindsOnlyAccessibleMatches(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		d, _ := createDeadLetter(t, s.Client.For("acme"), tidings.Event{ID: "a+b|c"})
		servertest.PublishEvent(t, s.Client.For("other"), tidings.Event{ID: "a+b|c"})
		client, operator := newCustomerClient(t, s, "acme"), newOperatorClient(t, s)
		client.findText(" a+b|c\n").assertContains("Event a+b|c")
		client.findText(d.ID).assertContains("Delivery " + d.ID)
		client.findText(d.DestinationID).assertContains("Signing secret")
		operator.findText("other").assertContains("Maximum destinations")
		operator.getPage("/find?"+encodeForm("id", "a+b|c")).assertContains("Event acme", "Event other")
		newCustomerClient(t, s, "other").findText(d.ID).assertContains("Nothing matches")
		client.findText("other").assertContains("Nothing matches")
	})
}

func TestAPIReference_EveryOperation_IsListed(t *testing.T) {
	s := servertest.StartServer(t)
	summaries := regexp.MustCompile(`"summary":"([^"\\]+)"`).FindAllStringSubmatch(s.SendRequest("GET /openapi.json", "").Body, -1)
	if len(summaries) < 30 {
		t.Fatalf("operation count=%d, expected at least 30", len(summaries))
	}
	reference := newOperatorClient(t, s).getPage("/reference").assertContains("orderingKey string", "list of Attempt")
	text := reference.extractText()
	for _, summary := range summaries {
		if !strings.Contains(text, summary[1]) {
			t.Errorf("the reference page lacks the summary %q", summary[1])
		}
	}
}
