package store

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store/sqldb"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
)

// An orderedWorkload publishes to one ordering group, and reads and records its deliveries as the dispatcher does.
type orderedWorkload struct {
	*scenario
	visitedCount int // index entries of the queue that its transactions have read
}

func (w *orderedWorkload) runCounted(body func(*Tx)) {
	w.runInEngineTransaction(func(tx *Tx) {
		const sql = `SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid))::bigint FROM pg_index WHERE indrelid = 'queue'::regclass`
		var before, after int
		w.requireSuccess(tx.queryRow(sql, nil, &before))
		body(tx)
		w.requireSuccess(tx.queryRow(sql, nil, &after))
		w.visitedCount += after - before
	})
}

func (w *orderedWorkload) publishOrdered(tx *Tx, eventCount int) (events []*domain.Event) {
	batch := tx.NewEventBatch()
	w.requireSuccess(batch.StartBatch())
	for range eventCount {
		e := &domain.Event{Seq: batch.AllocateSeq(), Tenant: w.tenant.Name, ID: domain.NewID(), Type: "a", Data: []byte(`{}`)}
		batch.AddEvent(e, w.tenant.Key, nil)
		batch.AddDelivery(e, w.destination, domain.TotalOrdering)
		events = append(events, e)
	}
	batch.WriteRows()
	return events
}

// deliverOrdered asserts that the group begins with events, of which only the first is due, and records their success.
func (w *orderedWorkload) deliverOrdered(tx *Tx, events []*domain.Event) {
	key := w.destination.Key
	due := testutil.RequireValue(tx.PeekQueues(map[domain.DestinationKey]int{key: 2}))(w.t)[key]
	groupLimits := map[domain.DestinationKey]map[domain.OrderingHash]int{key: {domain.TotalOrdering: len(events)}}
	group := testutil.RequireValue(tx.PeekOrderingGroups(groupLimits))(w.t)[key][domain.TotalOrdering]
	if len(due) != 1 || due[0].EventSeq != events[0].Seq || len(group) < len(events) {
		w.t.Fatalf("due entries=%v and group=%v, expected the head %d and %d entries", due, group, events[0].Seq, len(events))
	}
	var results []*domain.Result
	for i, e := range events {
		testutil.AssertEqual(w.t, "position in the group", group[i].EventSeq, e.Seq)
		results = append(results, &domain.Result{Event: e, Destination: w.destination, Generation: e.Seq, OrderingHash: domain.TotalOrdering, State: tidings.Succeeded})
	}
	tx.RecordResults(results, func(domain.NodeID) bool { return true })
}

func (w *orderedWorkload) publishAndDeliver(eventCount int) (events []*domain.Event) {
	w.runCounted(func(tx *Tx) { events = w.publishOrdered(tx, eventCount) })
	w.runCounted(func(tx *Tx) { w.deliverOrdered(tx, events) })
	return events
}

func TestOrderedDeliveries_LongOpenSnapshot_VisitBoundedIndexEntries(t *testing.T) {
	const cycleCount, measuredCycleCount, eventsPerCycle, maxEntriesPerCycle = 200, 100, 2, 150
	url := pgtest.CreateDatabase(t)
	s, now := openTestStore(t, url), time.Now()
	s.config.Now = func() time.Time { return now }
	w := &orderedWorkload{scenario: newScenario(t, s, "acme")}
	conn := testutil.RequireValue(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	testutil.RequireValue(conn.Exec(t.Context(), `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM queue`))(t)

	for cycle := range cycleCount {
		if cycle == cycleCount-measuredCycleCount {
			w.visitedCount = 0
		}
		now = now.Add(200 * time.Millisecond)
		if cycle%5 == 0 {
			w.requireSuccess(s.NewEngineReader(t.Context()).ListDueQueues())
		}
		w.publishAndDeliver(eventsPerCycle)
	}
	actual := w.visitedCount / measuredCycleCount
	t.Logf("entriesPerCycle=%d", actual)
	if actual > maxEntriesPerCycle {
		t.Errorf("a cycle visits %d index entries after %d cycles, expected at most %d", actual, cycleCount-measuredCycleCount, maxEntriesPerCycle)
	}
}

func TestOrderedDeliveries_ReplayOfEarlierEvent_BecomesHead(t *testing.T) {
	w := &orderedWorkload{scenario: newScenario(t, openTestStore(t, pgtest.CreateDatabase(t)), "acme")}
	first := w.publishAndDeliver(1)[0]
	for range 50 {
		w.publishAndDeliver(1)
	}
	w.runCounted(func(tx *Tx) {
		tx.EnqueueRedeliveries([]Redelivery{{Event: Event{Event: first}, Destination: w.destination, OrderingHash: domain.TotalOrdering}}, true)
	})
	w.runCounted(func(tx *Tx) { w.publishOrdered(tx, 1) })
	w.runCounted(func(tx *Tx) { w.deliverOrdered(tx, []*domain.Event{first}) })
}

// runFloorStatements executes both forms of each statement, without depending on the random refresh.
func (sc *scenario) runFloorStatements() {
	group := orderingGroup{sc.destination.Key, domain.TotalOrdering}
	sc.store.floors = newQueueFloors()
	for range 2 { // without floors, and then with them
		sc.runInEngineTransaction(func(tx *Tx) {
			sc.requireSuccess(tx.PeekQueues(map[domain.DestinationKey]int{group.destination: 1}))
			sc.requireSuccess(tx.PeekOrderingGroups(map[domain.DestinationKey]map[domain.OrderingHash]int{group.destination: {group.orderingHash: 1}}))
			tx.scheduleGroupHeads(orderingGroupSet{group: {}}, time.Now())
			tx.refreshGroupFloors([]sqldb.Args{buildFloorArgs(group, groupFloor{})})
			sc.requireSuccess(tx.ListDueQueues())
		})
	}
}
