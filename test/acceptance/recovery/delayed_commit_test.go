package recovery_test

import (
	"sync"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

// SQLite has one writer, so commits can be reordered only on PostgreSQL.
func TestFeed_DelayedCommit_IsNotSkipped(t *testing.T) {
	t.Parallel()
	s := StartServer(t, WithDatabase(pgtest.CreateDatabase(t)))
	blockedClient, peerClient, db := s.Client.For("acme"), s.StartNode().Client.For("acme"), openDatabase(t, s)
	publishWithIDs(t, blockedClient, "first")
	cursor := assertFeed(t, peerClient, tidings.FeedQuery{}, "first")

	// An uncommitted row with the same event id blocks the insert of the event "late", after its seq has been allocated.
	blockingTx := testutil.RequireValue(db.BeginTx(t.Context(), nil))(t)
	testutil.RequireValue(blockingTx.Exec(`CREATE TEMPORARY TABLE copy AS SELECT * FROM events; UPDATE copy SET seq = 1, public_id = 'late'; INSERT INTO events SELECT * FROM copy`))(t)
	var publishers sync.WaitGroup
	returned := make(chan struct{}, 2)
	startPublish := func(client *tidings.Client, id string, lockWaiterCount int) {
		publishers.Go(func() {
			if _, err := client.Publish(t.Context(), newEventWithSubjects(id)); err != nil {
				t.Error(err)
			}
			returned <- struct{}{}
		})
		testutil.WaitUntil(t, "the publish of "+id+" is blocked on a lock or has returned", func() bool {
			return len(returned) > 0 || db.countRows(`pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) >= lockWaiterCount
		})
	}
	startPublish(blockedClient, "late", 1)
	startPublish(peerClient, "next", 2)
	eventsWhileBlocked, cursor := readFeed(t, peerClient, newCursorQuery(cursor))
	testutil.RequireNoError(t, blockingTx.Rollback())
	publishers.Wait()
	remainingEvents, _ := readFeed(t, peerClient, newCursorQuery(cursor))
	assertIDs(t, "feed", parseEventIDs(append(eventsWhileBlocked, remainingEvents...)), "late", "next")
}
