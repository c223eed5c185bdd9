package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func (c *testClient) waitForPageText(target, text string) (page pageResponse) {
	c.t.Helper()
	testutil.WaitUntil(c.t, target+" contains "+text, func() bool {
		page = c.getPage(target)
		return strings.Contains(page.extractText(), text)
	})
	return page
}

// submitPageForm submits the inputs of p, and then extraForm, to the first form whose action starts with prefix. It returns the redirect target.
func (c *testClient) submitPageForm(p pageResponse, prefix, extraForm string) string {
	c.t.Helper()
	values, _ := p.parseInputs()
	return c.sendRequest("POST "+p.findFormAction(prefix), values.Encode()+"&"+extraForm).requireStatus(statusRedirect).Header.Get("Location")
}

func publishEvents(t *testing.T, client *tidings.Client, eventType string, eventCount int) {
	events := make([]tidings.Event, eventCount)
	for i := range events {
		events[i] = tidings.Event{Type: eventType, Data: []byte(`{}`)}
	}
	testutil.RequireValue(client.PublishBatch(t.Context(), events))(t)
}

func TestBulkReplay_FailsAgainAndIsRepeated_ShowsEachOutcome(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, client := s.Client.For("acme"), newCustomerClient(t, s, "acme")
		dismissed, receiver := createDeadLetter(t, acme, tidings.Event{})
		testutil.RequireValue(acme.DismissDelivery(t.Context(), dismissed.ID))(t)
		publishEvents(t, acme, "a", 2)
		servertest.WaitForEmptyQueue(t, acme)
		client.waitForPageText(client.submitPageForm(client.getPage("/new-replay"), "/new-replay", "includeDismissed=on"), "Replay 3 deliveries?")
		countPath := client.submitPageForm(client.getPage("/new-replay"), "/new-replay", "")
		startReplay := func() string {
			return client.submitPageForm(client.waitForPageText(countPath, "Replay 2 deliveries?"), "/replays/", "")
		}
		client.waitForPageText(startReplay(), "2 of 2 deliveries failed").assertContains("Succeeded 0 Failed 2 Pending 0")
		receiver.SetStatus(http.StatusOK)
		client.waitForPageText(startReplay(), "Delivered 2 deliveries").assertContains("Succeeded 2 Failed 0 Pending 0")
		client.getPage("/dead-letters").assertContains("0 dead letters", "Succeeded acme 2 2 0 0", "Failed acme 2 0 2 0")
		client.waitForPageText(startReplay(), "No delivery is covered").assertContains("Nothing was changed")
	})
}

func TestReplayButton_StaleRow_SendsNoDuplicate(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client := s.Client.For("acme"), newCustomerClient(t, s, "acme")
	d, receiver := createDeadLetter(t, acme, tidings.Event{})
	stalePage := client.getPage("/dead-letters")
	pressReplay := func(p pageResponse) pageResponse {
		return client.getPage(client.submitPageForm(p, "/deliveries/"+d.ID+"/replay", ""))
	}
	receiver.SetStatus(http.StatusOK)
	release := receiver.BlockResponses()
	pressReplay(stalePage).assertContains("queued again")
	pressReplay(stalePage).assertContains("already queued")
	release()
	servertest.WaitForEmptyQueue(t, acme)
	pressReplay(stalePage).assertContains("Already delivered")
	servertest.WaitForEmptyQueue(t, acme)
	testutil.AssertEqual(t, "request count", len(receiver.ListRequests()), 2)
	pressReplay(client.getPage("/deliveries/" + d.ID)).assertContains("queued again")
}

func TestDestinationPage_RetriesPending_RetriesThemInBulk(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client := s.Client.For("acme"), newCustomerClient(t, s, "acme")
	d, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: servertest.NewRetrySchedule(5 * time.Hour)})
	receiver.SetStatus(http.StatusInternalServerError)
	servertest.WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: servertest.PublishEvent(t, acme, tidings.Event{})}, 1)
	receiver.SetStatus(http.StatusOK)
	client.getPage("/destinations/" + d.ID).assertContains("Retry now")
	countPath := client.submitPageForm(client.getPage("/new-replay?include=pending&destination="+d.ID), "/new-replay", "")
	client.waitForPageText(client.submitPageForm(client.waitForPageText(countPath, "Retry 1 delivery?"), "/replays/", ""), "Delivered 1 delivery")
}

func TestResumeButton_StalePage_ClaimsNoRetry(t *testing.T) {
	s := servertest.StartServer(t)
	d, _ := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{State: new(tidings.Paused)})
	client, path := newCustomerClient(t, s, "acme"), "/destinations/"+d.ID+"/state"
	client.submitForm(path, "state=active").assertContains("no longer wait")
	client.submitForm(path, "state=active").assertContains("was already active").assertNotContains("no longer wait")
}

func TestDeadLetters_BehindManyDismissedAndDryRuns_AreCountedAndListed(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme, ctx := s.Client.For("acme"), t.Context()
		servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Disabled)})
		publishEvents(t, acme, "old.event", 2)
		s.AdvanceClock(time.Hour)
		since := s.Service.GetTime().Add(-time.Minute)
		publishEvents(t, acme, "dismissed.event", 600)
		dismissal := testutil.RequireValue(acme.StartReplay(ctx, tidings.ReplayRange{Since: since, Dismiss: true}))(t)
		for range 26 {
			testutil.RequireValue(acme.StartReplay(ctx, tidings.ReplayRange{Since: s.Service.GetTime().Add(-time.Microsecond), DryRun: true}))(t)
		}
		for _, client := range []*testClient{newCustomerClient(t, s, "acme"), newOperatorClient(t, s)} {
			client.waitForPageText("/replays/"+dismissal.ID, "Dismissed 600")
			page := client.getPage("/dead-letters").assertContains("2 dead letters", "old.event", "dismissal").assertNotContains("dismissed.event", "Next page")
			testutil.AssertEqual(t, "the list is live", strings.Contains(page.Body, "data-poll-seconds"), true)
			client.getPage("/dead-letters?reason=gone").assertContains("0 dead letters")
		}
	})
}

func TestConditions_ManyOpenAndSuppressed_AreCountedAndRanked(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme := s.Client.For("acme")
		reportAlert := func(key, severity string, subjects ...string) {
			data := fmt.Appendf(nil, `{"rule":"r","summary":%q,"url":"u","severity":%q}`, key, severity)
			testutil.RequireValue(acme.Report(t.Context(), "alert", key, tidings.Report{Data: data, Subjects: subjects}))(t)
		}
		for i := range 25 {
			reportAlert(fmt.Sprint("hidden-", i), "critical", "someone")
		}
		for i := range 7 {
			reportAlert(fmt.Sprint("minor-", i), "warning")
		}
		reportAlert("worst", "critical")
		testutil.RequireValue(acme.Suppress(t.Context(), tidings.NewSuppression{Subject: "someone"}))(t)
		client := newCustomerClient(t, s, "acme")
		client.getPage("/").assertContains("Open alerts worst 6 of 8", "All conditions (8)", "Open for worst ")
		client.getPage("/conditions").assertContains("8 open conditions", "minor-0").assertNotContains("hidden-", "Next page", "exposure")
	})
}

func TestOverview_ManyUnhealthyDestinations_ShowsTotalAndWorstFirst(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		acme := s.Client.For("acme")
		for i := range 9 {
			name := fmt.Sprint("type", i)
			servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{State: new(tidings.Disabled), Description: &name, EventTypes: &[]string{name}})
			publishEvents(t, acme, name, i+1)
		}
		_, table, _ := strings.Cut(newCustomerClient(t, s, "acme").getPage("/").assertContains("worst 6 of 9").extractText(), "Needs attention")
		table, _, _ = strings.Cut(table, "Open alerts")
		for i := 3; i < 8; i++ {
			if worseIndex := strings.Index(table, fmt.Sprint("type", i+1)); worseIndex < 0 || worseIndex > strings.Index(table, fmt.Sprint("type", i)) {
				t.Errorf("expected type%d before type%d: %s", i+1, i, table)
			}
		}
	})
}

func TestPages_ReplayIsImpossible_GiveTrueReasonAndNoReplay(t *testing.T) {
	s := servertest.StartServer(t)
	acme, client, ctx := s.Client.For("acme"), newOperatorClient(t, s), t.Context()
	getEventPage := func(event tidings.Event) pageResponse {
		return client.getPage("/events/" + servertest.PublishEvent(t, acme, event) + "?tenant=acme").assertNotContains("can still send it")
	}
	getEventPage(tidings.Event{Classification: tidings.Baseline}).assertContains("No destination takes this baseline event")
	testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "first"}))(t)
	getEventPage(tidings.Event{Subjects: []string{"first"}}).assertContains("cannot be replayed")

	withheld, _ := createDeadLetter(t, acme, tidings.Event{Subjects: []string{"second"}})
	testutil.RequireValue(acme.Suppress(ctx, tidings.NewSuppression{Subject: "second"}))(t)
	client.getPage("/deliveries/"+withheld.ID).assertContains("cannot be replayed").assertNotContains("/replay?", "replay it")

	d, receiver := createDeadLetter(t, acme, tidings.Event{})
	testutil.RequireNoError(t, acme.DeleteDestination(ctx, d.DestinationID))
	testutil.RequireValue(acme.CreateDestination(ctx, tidings.NewDestination{ID: d.DestinationID, URL: &receiver.URL, Description: new("Successor")}))(t)
	client.getPage("/deliveries/"+d.ID).assertContains("(deleted)", "has since been deleted").assertNotContains("/replay?", "replay it", "Successor")
	client.getPage("/deliveries").assertContains(d.DestinationID + " deleted").assertNotContains("Successor")

	receiver.SetStatus(http.StatusNotModified)
	client.submitForm("/destinations/"+d.DestinationID+"/test?tenant=acme", "").assertContains("responded with 304 Not Modified").assertNotContains("redirect")
}
