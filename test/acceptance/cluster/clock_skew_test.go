package cluster

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// The machine has one clock, so the test skews the database's by shadowing clock_timestamp().
// A node that used its local clock would expire other nodes' leases, retry at the wrong time, or prune events.
func TestCluster_ClockSkew_UsesDatabaseTime(t *testing.T) {
	t.Parallel()
	for _, skew := range []time.Duration{-400 * 24 * time.Hour, 400 * 24 * time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			url := pgtest.CreateDatabase(t)
			db := openSession(t, url)
			db.executeSQL(fmt.Sprintf(`CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
				AS $$ SELECT pg_catalog.clock_timestamp() + interval '%f seconds' $$`, skew.Seconds()))
			nodes := startNodes(t, url+"&search_path=public,pg_catalog", 2)
			members := nodes[0].Node.GetMembership().Members
			client := nodes[0].Client.For("a")
			const delay = time.Second
			_, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{tidings.Duration(delay)}}})
			receiver.SetStatus(http.StatusInternalServerError)

			for _, node := range nodes {
				id := servertest.PublishEvent(t, node.Client.For("a"), tidings.Event{})
				acceptedAt := testutil.RequireValue(client.EventRecord(t.Context(), id))(t).AcceptedAt
				if offset := time.Until(acceptedAt) - skew; offset.Abs() > time.Hour {
					t.Errorf("acceptedAt=%s differs from the database time by %s, expected at most 1h", acceptedAt, offset)
				}
			}
			servertest.WaitForEmptyQueue(t, client)
			assertRequestCounts(t, receiver, 2, 2)
			previousArrivals := map[string]time.Time{}
			for _, request := range receiver.ListRequests() {
				id := request.Header.Get("Webhook-Id")
				if previousArrival, isRetry := previousArrivals[id]; isRetry && request.ReceivedAt.Sub(previousArrival) < delay/2 {
					t.Errorf("retry delay=%s, expected %s", request.ReceivedAt.Sub(previousArrival), delay)
				}
				previousArrivals[id] = request.ReceivedAt
			}
			if page := testutil.RequireValue(client.Feed(t.Context(), tidings.FeedQuery{}))(t); len(page.Data) != 2 {
				t.Errorf("feed eventCount=%d, expected 2", len(page.Data))
			}
			if leaseCount := db.queryInt(fmt.Sprintf(`SELECT count(*) FROM nodes WHERE id IN (%d, %d)`, members[0], members[1])); leaseCount != 2 {
				t.Errorf("%d nodes kept their leases, expected 2", leaseCount)
			}
		})
	}
}
