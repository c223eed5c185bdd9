package recovery_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func newEventWithSubjects(id string, subjects ...string) tidings.Event {
	return tidings.Event{ID: id, Type: "order.created", Subjects: subjects, Data: []byte(`{}`)}
}

// assertVisibleEvents checks that every read endpoint returns exactly the expected event ids (oldest first), and 404 for hiddenID.
func assertVisibleEvents(t *testing.T, tenantClient *tidings.Client, hiddenID string, expected ...string) {
	t.Helper()
	assertFeed(t, tenantClient, tidings.FeedQuery{Baseline: true}, expected...)
	expected = slices.Clone(expected)
	slices.Reverse(expected)
	assertIDs(t, "events", parseEventIDs(testutil.CollectAll(t, tenantClient.Events(t.Context(), tidings.EventQuery{}))), expected...)
	assertIDs(t, "deliveries", slices.Compact(getEventIDs(listDeliveries(t, tenantClient, tidings.DeliveryQuery{}))), expected...)
	records, dryRun := testutil.CollectAll(t, tenantClient.EventRecords(t.Context(), tidings.EventQuery{})), testutil.RequireValue(tenantClient.DryRun(t.Context(), tidings.DryRun{}))(t)
	if len(records) != len(expected) || len(dryRun.Events) != len(expected) {
		t.Errorf("%d records and %d events in a dry run, expected %d", len(records), len(dryRun.Events), len(expected))
	}
	assertProblem(t, getError(tenantClient.Event(t.Context(), hiddenID, "")), 404, tidings.CodeNotFound)
	assertProblem(t, getError(tenantClient.EventRecord(t.Context(), hiddenID)), 404, tidings.CodeNotFound)
}

func TestSuppression_EveryDestinationKind_FailsPendingDeliveries(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		receiver := NewReceiver(t)
		var destinations []tidings.Destination
		for _, kind := range []tidings.Kind{tidings.Webhook, tidings.Slack, tidings.Discord} {
			destinations = append(destinations, testutil.RequireValue(acme.CreateDestination(t.Context(), tidings.NewDestination{Kind: kind,
				URL: &receiver.URL, State: new(tidings.Paused), Ordered: new(true)}))(t))
		}
		PublishEvent(t, acme, newEventWithSubjects("hidden", "bob", "ann"))
		PublishEvent(t, acme, newEventWithSubjects("shown", "bob"))
		if suppression := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann"}); suppression.Events != 1 {
			t.Errorf("suppression.Events=%d, expected 1", suppression.Events)
		}
		if receipt := testutil.RequireValue(acme.Publish(t.Context(), newEventWithSubjects("later", "ann")))(t); receipt.Deliveries != 0 {
			t.Errorf("receipt of a suppressed event=%+v, expected no deliveries", receipt)
		}
		tenantClient := newClientWithRole(t, s, "acme", tidings.RoleTenant)
		suppressedDeliveries := listDeliveries(t, acme, tidings.DeliveryQuery{Reason: tidings.Suppressed})
		assertIDs(t, "suppressed deliveries", getEventIDs(suppressedDeliveries), "hidden", "hidden", "hidden")
		for _, d := range suppressedDeliveries {
			assertDelivery(t, testutil.RequireValue(acme.Delivery(t.Context(), d.ID))(t), tidings.Failed, tidings.Suppressed)
			assertProblem(t, getError(acme.ReplayDelivery(t.Context(), d.ID)), 409, tidings.CodeConflict)
			assertProblem(t, getError(tenantClient.Delivery(t.Context(), d.ID)), 404, tidings.CodeNotFound)
		}
		for _, d := range destinations {
			changeDestination(t, acme, d, activeSettings)
		}
		WaitForEmptyQueue(t, acme)
		if requestCount := len(receiver.ListRequests()); requestCount != 3 {
			t.Errorf("%d requests, expected one for each destination", requestCount)
		}
		assertVisibleEvents(t, tenantClient, "hidden", "shown")
		if !testutil.RequireValue(acme.EventRecord(t.Context(), "later"))(t).Withheld {
			t.Error("the admin's event record has Withheld=false, expected true")
		}
	})
}

func TestSuppression_BeforeSweep_AlreadyApplies(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		d, receiver := CreateReceiverDestination(t, acme, pausedSettings)
		PublishEvent(t, acme, newEventWithSubjects("hidden", "ann"))
		publishWithIDs(t, acme, "shown")
		testutil.RequireValue(acme.Report(t.Context(), "coverage", "k", tidings.Report{Subjects: []string{"ann"}, Data: []byte(`{"status":"lagging"}`)}))(t)
		CreateReceiverDestination(t, acme, pausedSettings)
		id := saveSuppression(t, s, "acme", tidings.NewSuppression{Subject: "ann"})
		assertVisibleEvents(t, newClientWithRole(t, s, "acme", tidings.RoleTenant), "hidden", "shown")
		if openConditions := testutil.RequireValue(acme.Conditions(t.Context(), tidings.ConditionQuery{}))(t).Data; len(openConditions) > 0 {
			t.Errorf("open conditions=%s, expected none", openConditions)
		}
		if r := testutil.RequireValue(acme.StartReplay(t.Context(), tidings.ReplayRange{Since: distantPast, Include: tidings.IncludeAll}))(t); r.Count != 1 {
			t.Errorf("replay.Count=%d, expected 1: the missing delivery of the unsuppressed event", r.Count)
		}
		// With the sweep marked as done, only the check at dispatch can stop the deliveries.
		testutil.RequireValue(openDatabase(t, s).Exec(`UPDATE suppressions SET state = 'done' WHERE public_id = $1`, id))(t)
		changeDestination(t, acme, d, activeSettings)
		s.RestartServer()
		acme = s.Client.For("acme")
		testutil.WaitUntil(t, "the destination has no pending delivery", func() bool {
			return len(listDeliveries(t, acme, tidings.DeliveryQuery{Destination: d.ID, State: tidings.Pending})) == 0
		})
		assertIDs(t, "sent", listReceivedIDs(receiver), "shown")
		assertDelivery(t, waitForFinalDelivery(t, acme, "hidden"), tidings.Failed, tidings.Suppressed)
	})
}

func TestSuppression_AttemptInFlight_IsNotRetried(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: NewRetrySchedule(time.Millisecond)})
		release := blockThenFail(t, receiver, "")
		PublishEvent(t, acme, newEventWithSubjects("e", "ann"))
		receiver.WaitForRequest()
		runSuppression(t, s.StartPeer().Client.For("acme"), tidings.NewSuppression{Subject: "ann"})
		release()
		assertDelivery(t, WaitForDelivery(t, acme, tidings.DeliveryQuery{}, 1), tidings.Failed, tidings.Suppressed, 500)
	})
}

// blockThenFail makes receiver block until release is called, and then respond with 500 and body.
func blockThenFail(t *testing.T, receiver *Receiver, body string) (release func()) {
	released := make(chan struct{})
	receiver.SetHandler(func(w http.ResponseWriter, _ Request) {
		select {
		case <-released:
		case <-t.Context().Done():
		}
		http.Error(w, body, http.StatusInternalServerError)
	})
	return func() { close(released) }
}

func TestSuppression_Reversed_EarlierEventsStayWithheld(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		CreateReceiverDestination(t, acme, pausedSettings)
		earlyIDs := publishCopies(t, acme, 450, newEventWithSubjects("early", "ann"))
		id := saveSuppression(t, s, "acme", tidings.NewSuppression{Subject: "ann"})
		PublishEvent(t, acme, newEventWithSubjects("during", "ann"))
		testutil.RequireNoError(t, acme.ReverseSuppression(t.Context(), id))
		PublishEvent(t, acme, newEventWithSubjects("after", "ann"))

		assertVisibleEvents(t, newClientWithRole(t, s, "acme", tidings.RoleTenant), earlyIDs[449], "after")
		if repeated := testutil.RequireValue(acme.Publish(t.Context(), newEventWithSubjects("during", "ann")))(t); !repeated.Duplicate || repeated.Deliveries != 0 {
			t.Errorf("receipt of a republished withheld event=%+v, expected a duplicate with no deliveries", repeated)
		}
		s.RestartServer()
		acme = s.Client.For("acme")
		if r := runReplay(t, acme, tidings.ReplayRange{Include: tidings.IncludeAll}); r.Count != 0 {
			t.Errorf("%d withheld deliveries were replayed, expected 0", r.Count)
		}
		assertIDs(t, "pending", getEventIDs(listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Pending})), "after")
		assertProblem(t, getError(acme.Suppression(t.Context(), id)), 404, tidings.CodeNotFound)
	})
}

func TestSuppression_TenantOrGlobalScope_AppliesOnlyToThatScope(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		other, newTenant := s.Client.For("other"), s.Client.For("new-tenant")
		for _, tenant := range []*tidings.Client{acme, other} {
			PublishEvent(t, tenant, newEventWithSubjects("ann", "ann"))
			publishCopies(t, tenant, 150, newEventWithSubjects("bob", "bob"))
		}
		tenantSuppression := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann"})
		globalSuppression := runSuppression(t, s.Client, tidings.NewSuppression{Subject: "bob", AllTenants: true})
		PublishEvent(t, newTenant, newEventWithSubjects("bob", "bob"))
		if repeated := runSuppression(t, acme, tidings.NewSuppression{Subject: "ann"}); repeated.ID != tenantSuppression.ID || globalSuppression.Events != 300 {
			t.Errorf("first=%+v repeated=%+v allTenants=%+v, expected first and repeated to share an id, and allTenants.Events=300", tenantSuppression, repeated, globalSuppression)
		}
		// Reversing one of two suppressions of a subject leaves the other active.
		testutil.RequireNoError(t, acme.ReverseSuppression(t.Context(), runSuppression(t, acme, tidings.NewSuppression{Subject: "bob"}).ID))
		PublishEvent(t, acme, newEventWithSubjects("after-reversal", "bob"))
		assertFeed(t, acme, tidings.FeedQuery{})
		assertFeed(t, other, tidings.FeedQuery{}, "ann")
		assertFeed(t, newTenant, tidings.FeedQuery{})

		if list := testutil.CollectAll(t, s.Client.Suppressions(t.Context(), tidings.Paging{Limit: 1})); len(list) != 2 || list[0].ID != globalSuppression.ID {
			t.Errorf("suppressions=%+v, expected 2, starting with %s", list, globalSuppression.ID)
		}
		assertProblem(t, getError(s.Client.Suppress(t.Context(), tidings.NewSuppression{Subject: "x"})), 422, tidings.CodeInvalid)
		assertProblem(t, getError(acme.Suppress(t.Context(), tidings.NewSuppression{})), 422, tidings.CodeInvalid)
		assertProblem(t, newClientWithRole(t, s, "acme", tidings.RoleTenant).ReverseSuppression(t.Context(), tenantSuppression.ID), 403, tidings.CodeForbidden)
	})
}

func TestSuppression_IdempotentDryRunResponse_OmitsSuppressedEvents(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		publishWithIDs(t, acme, "shown")
		PublishEvent(t, acme, newEventWithSubjects("hidden", "ann"))
		sendDryRun := func() string {
			return s.SendRequest("POST /v1/destinations/dry-run?tenant=acme", `{}`, "Idempotency-Key: k").Body
		}
		first := sendDryRun()
		publishWithIDs(t, acme, "later")
		if repeated := sendDryRun(); repeated != first || !strings.Contains(first, "hidden") {
			t.Errorf("first response=%s repeated response=%s, expected them to be equal and to contain the event hidden", first, repeated)
		}
		runSuppression(t, acme, tidings.NewSuppression{Subject: "ann"})
		if repeated := sendDryRun(); strings.Contains(repeated, "hidden") || !strings.Contains(repeated, "shown") {
			t.Errorf("response after the suppression=%s, expected the event shown and not the event hidden", repeated)
		}
	})
}
