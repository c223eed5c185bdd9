package recovery_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

// createFailedDeliveries publishes count events to a new, disabled destination, and then applies finalSettings to it.
func createFailedDeliveries(t *testing.T, client *tidings.Client, count int, finalSettings tidings.DestinationChange) (tidings.Destination, *Receiver, []string) {
	t.Helper()
	d, receiver := CreateReceiverDestination(t, client, disabledSettings)
	ids := publishCopies(t, client, count, tidings.Event{ID: "failed"})
	changeDestination(t, client, d, finalSettings)
	return d, receiver, ids
}

func TestRangeReplay_IncludeParameter_SelectsDeliveries(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, _ *tidings.Client) {
		for include, expected := range map[tidings.Include][]string{
			"": {"failed"}, tidings.IncludeMissing: {"missing"}, tidings.IncludeAll: {"failed", "missing", "succeeded"},
		} {
			client := s.Client.For("t" + string(include))
			publishWithIDs(t, client, "before")
			since := s.Service.GetTime()
			publishWithIDs(t, client, "missing")
			PublishEvent(t, client, tidings.Event{ID: "unsubscribed", Type: "user.created"})
			d, receiver := CreateReceiverDestination(t, client, tidings.DestinationChange{State: new(tidings.Disabled), EventTypes: &[]string{"order.*"}})
			publishWithIDs(t, client, "failed")
			changeDestination(t, client, d, activeSettings)
			publishWithIDs(t, client, "succeeded")
			testutil.RequireValue(client.TestDestination(t.Context(), d.ID, tidings.Test{}))(t)
			WaitForEmptyQueue(t, client)
			changeDestination(t, client, d, pausedSettings)
			publishWithIDs(t, client, "pending")
			replayRange := tidings.ReplayRange{Since: since, Until: s.Service.GetTime(), Include: include, DryRun: true}
			publishWithIDs(t, client, "after")

			dryRun := runReplay(t, client, replayRange)
			assertIDs(t, "pending after a dry run", getEventIDs(listDeliveries(t, client, tidings.DeliveryQuery{State: tidings.Pending})), "after", "pending")
			replayRange.DryRun = false
			if replay := runReplay(t, client, replayRange); int(dryRun.Count) != len(expected) || replay.Count != dryRun.Count || replay.Progress != 1 {
				t.Errorf("include=%q: dry run=%+v replay=%+v, expected Count=%d in both and Progress=1", include, dryRun, replay, len(expected))
			}
			if repeated := runReplay(t, client, replayRange); repeated.Count != 0 {
				t.Errorf("include=%q: a second replay queued %d deliveries, expected 0", include, repeated.Count)
			}
			previousIDs := listReceivedIDs(receiver)
			changeDestination(t, client, d, activeSettings)
			WaitForEmptyQueue(t, client)
			assertIDs(t, "sent", listReceivedIDs(receiver), slices.Sorted(slices.Values(slices.Concat(previousIDs, expected, []string{"after", "pending"})))...)
		}
	})
}

func TestRangeReplay_DestinationOrTenantScope_QueuesOnlyThatScope(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		second, _ := CreateReceiverDestination(t, acme, disabledSettings)
		CreateReceiverDestination(t, acme, disabledSettings)
		first, _, _ := createFailedDeliveries(t, acme, 2, pausedSettings)
		changeDestination(t, acme, second, pausedSettings)
		createFailedDeliveries(t, s.Client.For("other"), 3, pausedSettings)
		createFailedDeliveries(t, s.Client.For("third"), 4, pausedSettings)
		tenantClient, otherTenantClient := newClientWithRole(t, s, "acme", tidings.RoleTenant), newClientWithRole(t, s, "other", tidings.RoleTenant)
		destinationReplay := runReplay(t, tenantClient, tidings.ReplayRange{Destination: first.ID})
		tenantReplay := runReplay(t, tenantClient, tidings.ReplayRange{})
		globalReplay := runReplay(t, s.Client, tidings.ReplayRange{AllTenants: true})
		if pending := listDeliveries(t, s.Client, tidings.DeliveryQuery{State: tidings.Pending}); destinationReplay.Count != 2 || tenantReplay.Count != 2 || globalReplay.Count != 7 || len(pending) != 11 {
			t.Errorf("replay counts=%d, %d, %d with %d pending, expected 2, 2, 7 with 11 pending", destinationReplay.Count, tenantReplay.Count, globalReplay.Count, len(pending))
		}
		assertProblem(t, getError(otherTenantClient.Replay(t.Context(), destinationReplay.ID)), 404, tidings.CodeNotFound)
		assertProblem(t, getError(otherTenantClient.CancelReplay(t.Context(), globalReplay.ID)), 404, tidings.CodeNotFound)
		assertProblem(t, getError(tenantClient.StartReplay(t.Context(), tidings.ReplayRange{Since: distantPast, AllTenants: true})), 403, tidings.CodeForbidden)
		if list := testutil.CollectAll(t, tenantClient.Replays(t.Context(), tidings.Paging{Limit: 1})); len(list) != 2 || list[0].ID != tenantReplay.ID {
			t.Errorf("tenant's replays=%+v, expected 2, starting with %s", list, tenantReplay.ID)
		}
	})
}

func TestRangeReplay_InvalidRange_Returns422(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, _ *tidings.Client) {
		const since = `{"since":"2020-01-01T00:00:00Z"`
		for _, c := range []struct{ query, body, expectedField string }{
			{"?tenant=acme", `{}`, "since"},
			{"?tenant=acme", since + `,"until":"2019-01-01T00:00:00Z"}`, "since"},
			{"?tenant=acme", since + `,"include":"some"}`, "include"},
			{"?tenant=acme", since + `,"reason":"unknown_reason"}`, "reason"},
			{"?tenant=acme", since + `,"include":"all","reason":"gone"}`, "reason"},
			{"?tenant=acme", since + `,"allTenants":true}`, "allTenants"},
			{"", since + `}`, "tenant"},
			{"", since + `,"allTenants":true,"destination":"d"}`, "tenant"},
		} {
			if response := s.SendRequest("POST /v1/replays"+c.query, c.body); response.Status != 422 || !strings.Contains(response.Body, `"field":"`+c.expectedField+`"`) {
				t.Errorf("query=%s body=%s: status=%d response=%s, expected 422 for field %s", c.query, c.body, response.Status, response.Body, c.expectedField)
			}
		}
	})
}

func TestRangeReplay_RestartAfterOneStep_ReportsProgressAndResumes(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		_, receiver, ids := createFailedDeliveries(t, acme, 450, activeSettings)
		s.AdvanceClock(time.Second)
		id := saveReplay(t, s, "acme", tidings.ReplayRange{Include: tidings.IncludeAll})
		testutil.RequireValue(s.Maintenance.AdvanceReplays(t.Context()))(t)
		// The range starts years before its first event, and that empty interval must not count as progress.
		if r := testutil.RequireValue(acme.Replay(t.Context(), id))(t); r.State != tidings.Running || r.Count == 0 || r.Count >= 450 || r.Progress <= 0 || r.Progress > 0.5 {
			t.Fatalf("replay after one step=%+v, expected state running, 0 < Count < 450 and 0 < Progress <= 0.5", r)
		}
		s.RestartServer()
		s.StartPeer()
		acme = s.Client.For("acme")
		testutil.WaitUntil(t, "the replay is done", func() bool { return testutil.RequireValue(acme.Replay(t.Context(), id))(t).State == tidings.Done })
		WaitForEmptyQueue(t, acme)
		assertIDs(t, "sent", listReceivedIDs(receiver), ids...)
	})
}

func TestRangeReplay_Cancelled_StopsQueueing(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		createFailedDeliveries(t, acme, 450, pausedSettings)
		id := saveReplay(t, s, "acme", tidings.ReplayRange{Include: tidings.IncludeFailed})
		testutil.RequireValue(s.Maintenance.AdvanceReplays(t.Context()))(t)
		r := testutil.RequireValue(acme.CancelReplay(t.Context(), id))(t)
		testutil.RequireValue(s.Maintenance.AdvanceReplays(t.Context()))(t)
		pending := listDeliveries(t, acme, tidings.DeliveryQuery{State: tidings.Pending})
		if r.State != tidings.Cancelled || r.Count == 0 || r.Count >= 450 || len(pending) != int(r.Count) {
			t.Errorf("replay=%+v with %d pending deliveries, expected state cancelled, 0 < Count < 450 and Count pending deliveries", r, len(pending))
		}
	})
}

func TestRangeReplay_NewEvent_IsDeliveredFirst(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		d, receiver, _ := createFailedDeliveries(t, acme, 50, tidings.DestinationChange{State: new(tidings.Paused), MaxInFlight: new(1)})
		runReplay(t, acme, tidings.ReplayRange{})
		publishWithIDs(t, acme, "new")
		changeDestination(t, acme, d, activeSettings)
		if first := parseEventID(receiver.WaitForRequest().Body); first != "new" {
			t.Errorf("first delivered event=%s, expected new", first)
		}
	})
}

func TestRangeReplay_ManyDestinations_LimitsDeliveriesPerStep(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		drainNode(t, s)
		publishCopies(t, acme, 100, tidings.Event{ID: "e"})
		for range 40 {
			CreateReceiverDestination(t, acme, pausedSettings)
		}
		s.AdvanceClock(time.Second)
		id := saveReplay(t, s, "acme", tidings.ReplayRange{Include: tidings.IncludeMissing})
		for _, expected := range []int64{2000, 4000} {
			testutil.RequireValue(s.Maintenance.AdvanceReplays(t.Context()))(t)
			if r := testutil.RequireValue(acme.Replay(t.Context(), id))(t); r.Count != expected {
				t.Errorf("Count=%d, expected %d", r.Count, expected)
			}
		}
	})
}
