package recovery_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

const subjectCount = 12

var tenants = []string{"a", "b"}

// A simulation records the operations of concurrent publishers, suppressors and readers, with timestamps from a logical clock.
type simulation struct {
	t              *testing.T
	nodes          []*Server
	logicalClock   atomic.Int64
	publishingDone chan struct{}

	mu           sync.Mutex
	events       map[string]*publishedEvent
	suppressions []suppressionRecord
	sessions     []*readSession
}

// A callInterval holds the logical times before and after an API call.
type callInterval struct{ startedAt, endedAt int64 }

type publishedEvent struct {
	callInterval
	tidings.Event
}

type suppressionRecord struct {
	callInterval
	tidings.NewSuppression
	tenant     string
	reversedAt int64 // logical time at which its reversal started; 0 if it was not reversed
}

// A readSession holds the events that one reader read from the start of the feed, until the end or a 410 response.
type readSession struct {
	tenant        string
	ids           []string
	requestTimes  []int64 // for each id, the logical time at which its page was requested
	responseTimes []int64 // and at which it was received
	isComplete    bool    // reached the end of the feed after all publishing
	isFromStart   bool    // started before any publishing
}

func (sim *simulation) advanceClock() int64 { return sim.logicalClock.Add(1) }

func (sim *simulation) isPublishingDone() bool {
	select {
	case <-sim.publishingDone:
		return true
	default:
		return false
	}
}

func (sim *simulation) pickClient(random *rand.Rand, tenant string) *tidings.Client {
	return sim.nodes[random.IntN(len(sim.nodes))].Client.For(tenant)
}

func (sim *simulation) assertNoError(err error) bool {
	if err != nil {
		sim.t.Error(err)
	}
	return err == nil
}

func pickSubject(random *rand.Rand) string { return fmt.Sprint("subject-", random.IntN(subjectCount)) }

func (sim *simulation) publishBatch(random *rand.Rand, publisherIndex, round int) {
	events := make([]tidings.Event, 1+random.IntN(6))
	for i := range events {
		events[i] = newEventWithSubjects(fmt.Sprintf("%d-%05d-%d", publisherIndex, round, i))
		events[i].Tenant = tenants[random.IntN(len(tenants))]
		switch random.IntN(10) {
		case 0:
			events[i].Classification = tidings.Baseline
		case 1:
			events[i].Type = "failing" // failed deliveries have a longer retention, so pruning skips the event
		case 2, 3, 4:
			events[i].Subjects = []string{pickSubject(random)}
		}
	}
	startedAt := sim.advanceClock()
	sim.assertNoError(getError(sim.pickClient(random, "").PublishBatch(sim.t.Context(), events)))
	endedAt := sim.advanceClock()
	sim.mu.Lock()
	defer sim.mu.Unlock()
	for _, e := range events {
		sim.events[e.ID] = &publishedEvent{callInterval{startedAt, endedAt}, e}
	}
}

// suppressSubject is called once for each subjectIndex, so that a reversal ends exactly one suppression.
func (sim *simulation) suppressSubject(random *rand.Rand, subjectIndex int) {
	record := suppressionRecord{Subject: fmt.Sprint("subject-", subjectIndex), Erase: subjectIndex%3 == 0, AllTenants: random.IntN(3) == 0}
	if !record.AllTenants {
		record.tenant = tenants[random.IntN(len(tenants))]
	}
	record.startedAt = sim.advanceClock()
	suppression, err := sim.pickClient(random, record.tenant).Suppress(sim.t.Context(), record.NewSuppression)
	record.endedAt = sim.advanceClock()
	if sim.assertNoError(err) && subjectIndex%3 == 1 {
		record.reversedAt = sim.advanceClock()
		sim.assertNoError(sim.pickClient(random, record.tenant).ReverseSuppression(sim.t.Context(), suppression.ID))
	}
	sim.mu.Lock()
	defer sim.mu.Unlock()
	sim.suppressions = append(sim.suppressions, record)
}

// readFeed reads a tenant's feed until it reaches the end after all publishing. It starts a new session when its cursor expires.
func (sim *simulation) readFeed(random *rand.Rand, session *readSession, cursor string, limit int) {
	for {
		isFinalPass, startedAt := sim.isPublishingDone(), sim.advanceClock()
		page, err := sim.pickClient(random, session.tenant).Feed(sim.t.Context(), tidings.FeedQuery{Wait: tidings.Duration(5 * time.Millisecond),
			Cursor: cursor, Limit: 1 + random.IntN(limit)})
		if cursor != "" && tidings.HasCode(err, tidings.CodeCursorExpired) {
			session, cursor = sim.startSession(session.tenant), ""
			continue
		}
		if !sim.assertNoError(err) {
			return
		}
		endedAt := sim.advanceClock()
		for _, id := range parseEventIDs(page.Data) {
			session.responseTimes = append(session.responseTimes, endedAt)
			session.ids, session.requestTimes = append(session.ids, id), append(session.requestTimes, startedAt)
		}
		cursor, session.isComplete = page.NextCursor, isFinalPass && !page.HasMore
		if session.isComplete {
			return
		}
	}
}

func (sim *simulation) startSession(tenant string) *readSession {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	sim.sessions = append(sim.sessions, &readSession{tenant: tenant})
	return sim.sessions[len(sim.sessions)-1]
}

// pruneEvents deletes the finished events that were accepted before cutoff.
func (sim *simulation) pruneEvents(node *Server, cutoff time.Time) {
	var after domain.Seq
	for hasMore := true; hasMore; {
		var err error
		after, hasMore, err = node.Store.PruneEvents(sim.t.Context(), after, store.Retention{Finished: cutoff, Failed: distantPast})
		sim.assertNoError(err)
	}
}
