package resilience

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestReplayMissing_FiltersOverSeveralSteps_SelectsMatchingEvents(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		client, since := s.Client.For("acme"), time.Now().Add(-time.Hour)
		events := make([]tidings.Event, 450)
		for i := range events {
			events[i] = tidings.Event{Type: "order.created", Data: fmt.Appendf(nil, `{"total":%d}`, i)}
		}
		testutil.RequireValue(client.PublishBatch(t.Context(), events))(t)
		createDestination := func(filter tidings.Filter) string {
			destination, _ := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{Filter: &filter, State: new(tidings.Paused)})
			return destination.ID
		}
		createDestination(tidings.Filter{Path: "total", LT: []byte("7")})
		largeOrders := createDestination(tidings.Filter{Path: "total", GTE: []byte("150")})
		countReplayed := func(destination string) int64 {
			replay := testutil.RequireValue(client.StartReplay(t.Context(), tidings.ReplayRange{Since: since, Include: tidings.IncludeMissing, Destination: destination}))(t)
			testutil.WaitUntil(t, "the replay is done", func() bool {
				replay = testutil.RequireValue(client.Replay(t.Context(), replay.ID))(t)
				return replay.State == tidings.Done
			})
			return replay.Count
		}
		testutil.AssertEqual(t, "count for one destination", countReplayed(largeOrders), 300)
		testutil.AssertEqual(t, "count for the other", countReplayed(""), 7)
	})
}
