package recovery_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

func TestEraseEventData_StoredPendingAndInFlight_LeavesOnlyHistory(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, acme *tidings.Client) {
		const canary = "CANARY"
		db, release := openDatabase(t, s), make(chan struct{})
		failed, failingReceiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: NewRetrySchedule()})
		failingReceiver.SetHandler(func(w http.ResponseWriter, r Request) { http.Error(w, string(r.Body), http.StatusBadRequest) })
		paused, pausedReceiver := CreateReceiverDestination(t, acme, pausedSettings)
		inFlight, slowReceiver := CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		slowReceiver.SetHandler(func(w http.ResponseWriter, r Request) {
			select {
			case <-release:
			case <-t.Context().Done():
			}
			_, _ = w.Write(r.Body) // a failed write leaves nothing to store
		})
		event := tidings.Event{ID: "erased", Type: "t", OrderingKey: "k", Novelty: map[string]string{"n": canary},
			Data: fmt.Appendf(nil, `{"name":%q,"more":%s,"last":%[1]q}`, canary, buildPaddedData(9000))}
		PublishEvent(t, acme, event)
		slowReceiver.WaitForRequest()
		deadLetter := WaitForDelivery(t, acme, tidings.DeliveryQuery{Destination: failed.ID, State: tidings.Failed}, 1)
		responses := queryColumn[[]byte](db, `SELECT response FROM attempts`)
		PublishEvent(t, acme, tidings.Event{ID: "kept", OrderingKey: "k"})

		for range 2 {
			testutil.RequireNoError(t, acme.EraseEventData(t.Context(), "erased"))
		}
		if s.Config.Database == "" {
			assertScrubbed(t, s, responses, canary)
		}
		close(release)
		lateAttempt := WaitForDelivery(t, acme, tidings.DeliveryQuery{Destination: inFlight.ID, Event: "erased"}, 1).Attempts[0]
		testutil.AssertEqual(t, "response that arrived after the erasure", [3]int{lateAttempt.Status, len(lateAttempt.Response), len(lateAttempt.ResponseHeaders)}, [3]int{200, 0, 0})
		testutil.AssertEqual(t, "stored response", testutil.RequireValue(acme.Delivery(t.Context(), deadLetter.ID))(t).Attempts[0].Response, "")
		assertProblem(t, getError(acme.ReplayDelivery(t.Context(), deadLetter.ID)), 409, tidings.CodeConflict)

		changeDestination(t, acme, paused, activeSettings)
		WaitForEmptyQueue(t, acme)
		assertIDs(t, "events sent after the pause", listReceivedIDs(pausedReceiver), "kept")
		testutil.AssertEqual(t, "reason", listDeliveries(t, acme, tidings.DeliveryQuery{Destination: paused.ID, Event: "erased"})[0].Reason, tidings.EventErased)
		record := testutil.RequireValue(acme.EventRecord(t.Context(), "erased"))(t)
		testutil.AssertEqual(t, "record", fmt.Sprint(record.Erased, len(record.Data)), "true 0")
		assertFeed(t, acme, tidings.FeedQuery{}, "kept")
		testutil.AssertEqual(t, "a repeated publish is a duplicate", testutil.RequireValue(acme.Publish(t.Context(), event))(t).Duplicate, true)
		assertProblem(t, s.Client.For("other").EraseEventData(t.Context(), "kept"), 404, tidings.CodeNotFound)
	})
}

func TestEraseEventData_OpenCondition_IsRefusedUntilClosed(t *testing.T) {
	runWithTenant(t, func(t *testing.T, _ *Server, acme *tidings.Client) {
		opened := testutil.RequireValue(acme.Report(t.Context(), "coverage", "k", tidings.Report{Data: []byte(`{"status":"lagging"}`)}))(t)
		assertProblem(t, acme.EraseEventData(t.Context(), *opened.EventID), 409, tidings.CodeConflict)
		testutil.RequireValue(acme.CloseCondition(t.Context(), "coverage", "k", tidings.Closing{}))(t)
		testutil.RequireNoError(t, acme.EraseEventData(t.Context(), *opened.EventID))
	})
}
