package recovery_test

import (
	"slices"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func openExposure(t *testing.T, client *tidings.Client, key string, subjects ...string) (eventID string) {
	t.Helper()
	report := tidings.Report{Subjects: subjects, Data: []byte(`{"customer_address_ref":"a","evidence_ref":"e"}`)}
	return *testutil.RequireValue(client.Report(t.Context(), "exposure", key, report))(t).EventID
}

func closeExposure(t *testing.T, client *tidings.Client, key string) (eventID string) {
	t.Helper()
	return *testutil.RequireValue(client.CloseCondition(t.Context(), "exposure", key, tidings.Closing{}))(t).EventID
}

func suppressSubject(t *testing.T, client *tidings.Client, request tidings.NewSuppression) (reverse func()) {
	t.Helper()
	id := runSuppression(t, client, request).ID
	return func() {
		testutil.RequireNoError(t, client.ReverseSuppression(t.Context(), id))
	}
}

// listReadableCloseIDs returns the ids of the close events that are not withheld, newest first.
func listReadableCloseIDs(t *testing.T, client *tidings.Client) []string {
	t.Helper()
	return parseEventIDs(testutil.CollectAll(t, client.Events(t.Context(), tidings.EventQuery{Type: "exposure.revoked"})))
}

func requireOneReadableClose(t *testing.T, client *tidings.Client) (eventID string) {
	t.Helper()
	ids := listReadableCloseIDs(t, client)
	if len(ids) != 1 {
		t.Fatalf("readable close events=%v, expected 1", ids)
	}
	return ids[0]
}

func assertReceivedIDs(t *testing.T, client *tidings.Client, receiver *Receiver, expected ...string) {
	t.Helper()
	WaitForEmptyQueue(t, client)
	assertIDs(t, "received", listReceivedIDs(receiver), slices.Sorted(slices.Values(expected))...)
}

func TestReverseSuppression_WithheldClose_IsEmittedOnceAsNewEvent(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		d, receiver := CreateReceiverDestination(t, acme, activeSettings)
		openID := openExposure(t, acme, "k", "ann", "bob")
		WaitForEmptyQueue(t, acme)
		changeDestination(t, acme, d, tidings.DestinationChange{EventTypes: &[]string{"other"}})
		reverseAnn := suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})
		reverseBob := suppressSubject(t, s.Client, tidings.NewSuppression{Subject: "bob", AllTenants: true})
		closeExposure(t, acme, "k")
		openExposure(t, acme, "never-visible", "bob")
		closeExposure(t, acme, "never-visible")
		reverseAnn()
		assertFeed(t, acme, tidings.FeedQuery{})

		reverseBob()
		closeID := requireOneReadableClose(t, acme)
		assertReceivedIDs(t, acme, receiver, openID, closeID)
		assertFeed(t, acme, tidings.FeedQuery{}, openID, closeID)

		suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})()
		assertFeed(t, acme, tidings.FeedQuery{}, openID, closeID)
		runSuppression(t, acme, tidings.NewSuppression{Subject: "bob", Erase: true})
		assertProblem(t, getError(acme.EventRecord(t.Context(), closeID)), 404, tidings.CodeNotFound)
	})
}

func TestReverseSuppression_PartlyDeliveredClose_IsEmittedToRemainingDestination(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		_, activeReceiver := CreateReceiverDestination(t, acme, activeSettings)
		paused, pausedReceiver := CreateReceiverDestination(t, acme, activeSettings)
		openID := openExposure(t, acme, "k", "ann")
		WaitForEmptyQueue(t, acme)
		changeDestination(t, acme, paused, pausedSettings)
		closeID := closeExposure(t, acme, "k")
		WaitForDelivery(t, acme, tidings.DeliveryQuery{Event: closeID, State: tidings.Succeeded}, 1)
		suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})()
		changeDestination(t, acme, paused, activeSettings)

		closeIDs := listReadableCloseIDs(t, acme)
		if len(closeIDs) != 2 {
			t.Fatalf("readable close events=%v, expected a new one and %s", closeIDs, closeID)
		}
		withheld := listDeliveries(t, acme, tidings.DeliveryQuery{Reason: tidings.Suppressed})[0]
		assertProblem(t, getError(acme.ReplayDelivery(t.Context(), withheld.ID)), 409, tidings.CodeConflict)
		testutil.AssertEqual(t, "replayed count", runReplay(t, acme, tidings.ReplayRange{}).Count, 0)
		assertReceivedIDs(t, acme, activeReceiver, openID, closeID)
		assertReceivedIDs(t, acme, pausedReceiver, openID, closeIDs[0])
	})
}

func TestReverseSuppression_AfterRetention_EmitsWithheldClose(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		_, receiver := CreateReceiverDestination(t, acme, activeSettings)
		openID := openExposure(t, acme, "k", "ann")
		WaitForEmptyQueue(t, acme)
		reverse := suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})
		withheldID := closeExposure(t, acme, "k")
		s.AdvanceClock(100 * day)
		waitUntilPruned(t, acme, openID)
		runPruningJobs(t, s)
		reverse()
		assertReceivedIDs(t, acme, receiver, openID, requireOneReadableClose(t, acme))
		s.AdvanceClock(day)
		waitUntilPruned(t, acme, withheldID)
	})
}

func TestReverseSuppression_FeedOnlyTenant_ShowsEarlierEventsAndClose(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		openID := openExposure(t, acme, "k", "ann")
		reverse := suppressSubject(t, acme, tidings.NewSuppression{Subject: "ann"})
		closeExposure(t, acme, "k")
		cursor := assertFeed(t, acme, tidings.FeedQuery{})
		reverse()
		closeID := requireOneReadableClose(t, acme)
		assertFeed(t, acme, newCursorQuery(cursor), closeID)
		assertFeed(t, acme, tidings.FeedQuery{}, openID, closeID)
	})
}
