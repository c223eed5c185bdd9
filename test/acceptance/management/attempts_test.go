package management_test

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

func TestListAttempts_AnyPageSize_ListsEachAttemptOnce(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *servertest.Server, acme *tidings.Client) {
		healthy, _ := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{})
		failing, receiver := servertest.CreateReceiverDestination(t, acme, tidings.DestinationChange{Retry: servertest.NewRetrySchedule(0, 0)})
		receiver.SetStatus(http.StatusBadRequest)
		servertest.PublishEvent(t, acme, tidings.Event{ID: "a"})
		servertest.WaitForEmptyQueue(t, acme)
		s.AdvanceClock(time.Minute)
		secondEventTime := s.Service.GetTime().Add(-time.Second)
		servertest.PublishEvent(t, acme, tidings.Event{ID: "b"})
		servertest.WaitForEmptyQueue(t, acme)

		listAttempts := func(client *tidings.Client, query tidings.AttemptQuery) string {
			var labels []string
			for _, attempt := range testutil.CollectAll(t, client.ListAttempts(t.Context(), query)) {
				labels = append(labels, fmt.Sprint(attempt.EventID, attempt.Number, ":", attempt.Status))
			}
			return strings.Join(labels, " ")
		}
		for _, limit := range []int{1, 2, 3, 4, 100} {
			paging := tidings.Paging{Limit: limit}
			testutil.AssertEqual(t, "by destination", listAttempts(acme, tidings.AttemptQuery{Paging: paging, Destination: failing.ID}), "b3:400 b2:400 b1:400 a3:400 a2:400 a1:400")
			testutil.AssertEqual(t, "by event", listAttempts(acme, tidings.AttemptQuery{Paging: paging, Event: "a", Outcome: tidings.Failed}), "a3:400 a2:400 a1:400")
			testutil.AssertEqual(t, "by outcome", listAttempts(acme, tidings.AttemptQuery{Paging: paging, Outcome: tidings.Succeeded}), "b1:200 a1:200")
			testutil.AssertEqual(t, "all", listAttempts(acme, tidings.AttemptQuery{Paging: paging}), listAttempts(acme, tidings.AttemptQuery{}))
		}
		testutil.AssertEqual(t, "another tenant", listAttempts(s.Client.For("other"), tidings.AttemptQuery{Event: "a"}), "")

		testutil.RequireValue(acme.ChangeDestination(t.Context(), healthy.ID, tidings.DestinationChange{State: new(tidings.Paused)}))(t)
		testutil.RequireValue(acme.ChangeDestination(t.Context(), failing.ID, tidings.DestinationChange{State: new(tidings.Disabled)}))(t)
		servertest.PublishEvent(t, acme, tidings.Event{ID: "c"})
		countDeliveries := func(id string, timeRange tidings.TimeRange) tidings.DeliveryCounts {
			return testutil.RequireValue(acme.CountDeliveries(t.Context(), id, timeRange))(t)
		}
		testutil.AssertEqual(t, "healthy", countDeliveries(healthy.ID, tidings.TimeRange{}), tidings.DeliveryCounts{Pending: 1, Succeeded: 2})
		testutil.AssertEqual(t, "failing", countDeliveries(failing.ID, tidings.TimeRange{}), tidings.DeliveryCounts{Failed: 3})
		testutil.AssertEqual(t, "since", countDeliveries(healthy.ID, tidings.TimeRange{Since: secondEventTime}), tidings.DeliveryCounts{Pending: 1, Succeeded: 1})
		testutil.AssertEqual(t, "until", countDeliveries(healthy.ID, tidings.TimeRange{Until: secondEventTime}), tidings.DeliveryCounts{Succeeded: 1})
	})
}
