package cluster

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/engine/maintenance"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// runJobOnAllNodes runs step to completion on all nodes concurrently, regardless of which node the job is assigned to.
func runJobOnAllNodes(t *testing.T, nodes []*servertest.Server, step func(*maintenance.Runner, context.Context) (bool, error)) {
	var workers sync.WaitGroup
	for _, node := range nodes {
		workers.Go(func() {
			for hasMore := true; hasMore; {
				hasMore = testutil.RequireValue(step(node.Maintenance, t.Context()))(t)
			}
		})
	}
	workers.Wait()
}

func TestMaintenanceJobs_NodesStop_EachHasOneOwner(t *testing.T) {
	t.Parallel()
	for nodes := startNodes(t, pgtest.CreateDatabase(t), 3); len(nodes) > 0; nodes = nodes[1:] {
		waitForMembers(t, len(nodes), nodes...)
		for _, job := range []string{"conditions", "replays", "suppressions", "alerts", "tenants", "events", "records"} {
			ownerCount := 0
			for _, node := range nodes {
				if node.Node.GetMembership().IsJobAssigned(job) {
					ownerCount++
				}
			}
			if ownerCount != 1 {
				t.Errorf("%d of %d nodes own job %s, expected 1", ownerCount, len(nodes), job)
			}
		}
		nodes[0].StopGracefully()
	}
}

func TestReminder_JobRunsOnAllNodes_IsSentOnce(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		nodes := startNodes(t, url, 3)
		client := nodes[0].Client.For("a")
		testutil.RequireValue(client.Report(t.Context(), "alert", "disk", tidings.Report{Data: []byte(`{"rule":"r","summary":"s","url":"https://example.com"}`)}))(t)
		nodes[0].AdvanceClock(6*time.Hour + time.Minute)
		runJobOnAllNodes(t, nodes, (*maintenance.Runner).ProcessDueConditions)
		if events := testutil.CollectAll(t, client.Events(t.Context(), tidings.EventQuery{})); len(events) != 2 {
			t.Errorf("events=%s, expected the open event and one reminder", events)
		}
	})
}

func TestReplayAndPruning_SeveralNodes_RunOnce(t *testing.T) {
	runDirectAndPooled(t, func(t *testing.T, url string) {
		nodes := startNodes(t, url, 3)
		client := nodes[0].Client.For("a")
		_, receiver := createDestinations(t, client, 1)
		batch := make([]tidings.Event, 1000)
		for i := range batch {
			batch[i] = tidings.Event{Type: "order.created", Data: []byte(`{}`)}
		}
		testutil.RequireValue(client.PublishBatch(t.Context(), batch))(t)
		servertest.WaitForEmptyQueue(t, client)

		var workers sync.WaitGroup
		workers.Go(func() {
			testutil.WaitUntil(t, "the replay is done", func() bool {
				runJobOnAllNodes(t, nodes, (*maintenance.Runner).AdvanceReplays)
				replays := testutil.CollectAll(t, client.Replays(t.Context(), tidings.Paging{}))
				return len(replays) == 1 && replays[0].State == tidings.Done
			})
		})
		replay := testutil.RequireValue(client.StartReplay(t.Context(), tidings.ReplayRange{Since: time.Now().Add(-time.Hour), Include: tidings.IncludeAll}))(t)
		workers.Wait()
		servertest.WaitForEmptyQueue(t, client)
		assertRequestCounts(t, receiver, len(batch), 2)
		if count := testutil.RequireValue(client.Replay(t.Context(), replay.ID))(t).Count; count != int64(len(batch)) {
			t.Errorf("replay count=%d, expected %d", count, len(batch))
		}

		nodes[0].AdvanceClock(31 * 24 * time.Hour)
		retainedID := servertest.PublishEvent(t, client, tidings.Event{})
		db := openSession(t, url)
		testutil.WaitUntil(t, "the old events are pruned", func() bool { return db.queryInt(`SELECT count(*) FROM events`) == 1 })
		testutil.RequireValue(client.Event(t.Context(), retainedID, ""))(t)
	})
}
