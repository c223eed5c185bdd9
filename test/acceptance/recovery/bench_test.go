package recovery_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

var databaseURLFlag = flag.String("database", "", "URL of an empty PostgreSQL database for the benchmarks; by default they start their own server")

// BenchmarkHistory stores events once, and measures list requests and then background jobs. The jobs delete the events, so they run last:
//
//	go test ./test/acceptance/recovery -run '^$' -bench History -benchtime 50x -timeout 1h -stored 1000000
func BenchmarkHistory(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { runHistoryBenchmarks(b, StartServer(b)) })
	b.Run("postgres", func(b *testing.B) {
		url := *databaseURLFlag
		if url == "" {
			url = pgtest.StartServer(b).CreateDatabase(b)
		}
		runHistoryBenchmarks(b, StartServer(b, WithDatabase(url)))
	})
}

func runHistoryBenchmarks(b *testing.B, s *Server) {
	for _, page := range buildListBenchmarks(b, s, populateHistory(b, s)) {
		b.Run("page/"+page.name, func(b *testing.B) { measureListRequest(b, s, page.target) })
	}
	drainNode(b, s)
	for _, job := range buildJobBenchmarks(s) {
		// A benchmark function is called more than once, but a job can process its input only once.
		var once sync.Once
		var result jobMeasurement
		b.Run("job/"+job.name, func(b *testing.B) {
			once.Do(func() { result = measureJob(b, job) })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(result.eventCount), "events")
			b.ReportMetric(float64(result.total.Microseconds())/float64(result.eventCount), "µs/event")
			b.ReportMetric(toMilliseconds(result.medianStep), "ms/step")
			b.ReportMetric(toMilliseconds(result.maxStep), "max-ms/step")
		})
	}
}

func toMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

type listBenchmark struct{ name, target string }

func buildListBenchmarks(b *testing.B, s *Server, h history) []listBenchmark {
	midpoint := h.midpoint.Format(time.RFC3339Nano)
	addMidpointCursor := func(list, parameter string) string {
		return list + "&cursor=" + readPage(b, s, list+"&"+parameter+"="+midpoint).NextCursor
	}
	return []listBenchmark{
		{"feed/oldest", "/v1/feed?tenant=big"},
		{"feed/now", "/v1/feed?tenant=big&from=now"},
		{"feed/time", "/v1/feed?tenant=big&from=" + midpoint},
		{"feed/deep", addMidpointCursor("/v1/feed?tenant=big", "from")},
		{"feed/1000", "/v1/feed?tenant=big&limit=1000"},
		{"feed/small-tenant", "/v1/feed?tenant=small-7"},
		{"feed/destination", "/v1/feed?tenant=big&destination=main"},
		{"feed/rare-type", "/v1/feed?tenant=big&destination=paused"},
		{"feed/filter-matches-nothing", "/v1/feed?tenant=big&destination=filtered"},
		{"events/all-tenants", "/v1/events"},
		{"events/tenant", "/v1/events?tenant=big"},
		{"events/1000", "/v1/events?tenant=big&limit=1000&until=" + midpoint},
		{"events/small-tenant", "/v1/events?tenant=small-7"},
		{"events/deep", addMidpointCursor("/v1/events?tenant=big", "until")},
		{"events/since", "/v1/events?tenant=big&since=" + midpoint},
		{"events/rare-type", "/v1/events?tenant=big&type=rare.moved"},
		{"events/type-of-another-tenant", "/v1/events?tenant=backlogged&type=order.refunded"},
		{"events/baseline", "/v1/events?tenant=big&classification=baseline"},
		{"events/live", "/v1/events?tenant=big&classification=live"},
		{"events/records", "/v1/event-records?tenant=big&until=" + midpoint},
		{"events/one-with-novelty", "/v1/events/e25?tenant=big"},
		{"deliveries/all-tenants", "/v1/deliveries"},
		{"deliveries/tenant", "/v1/deliveries?tenant=big&until=" + midpoint},
		{"deliveries/1000", "/v1/deliveries?tenant=big&limit=1000&until=" + midpoint},
		{"deliveries/small-tenant", "/v1/deliveries?tenant=small-7"},
		{"deliveries/deep", addMidpointCursor("/v1/deliveries?tenant=big", "until")},
		{"deliveries/destination", "/v1/deliveries?tenant=big&destination=main"},
		{"deliveries/rare-destination", "/v1/deliveries?tenant=big&destination=moved"},
		{"deliveries/event", "/v1/deliveries?tenant=big&event=e25"},
		{"deliveries/succeeded", "/v1/deliveries?state=succeeded"},
		{"deliveries/succeeded-among-pending", "/v1/deliveries?tenant=backlogged&state=succeeded"},
		{"deliveries/pending", "/v1/deliveries?state=pending"},
		{"deliveries/pending-among-succeeded", "/v1/deliveries?tenant=big&state=pending"},
		{"deliveries/pending-of-destination", "/v1/deliveries?tenant=big&destination=main&state=pending"},
		{"deliveries/failed", "/v1/deliveries?tenant=big&state=failed"},
		{"deliveries/failed-of-small-tenant", "/v1/deliveries?tenant=small-7&state=failed"},
		{"deliveries/failed-of-destination", "/v1/deliveries?tenant=big&destination=main&state=failed"},
		{"deliveries/rare-reason", "/v1/deliveries?tenant=big&reason=redirect"},
		{"deliveries/reason-of-another-tenant", "/v1/deliveries?tenant=backlogged&reason=destination_disabled"},
		{"conditions", "/v1/conditions?tenant=big"},
		{"conditions/rare-kind", "/v1/conditions?tenant=big&kind=exposure"},
		{"destinations", "/v1/destinations"},
		{"tenants", "/v1/tenants"},
		{"keys", "/v1/keys"},
		{"replays", "/v1/replays"},
		{"suppressions", "/v1/suppressions"},
	}
}

func readPage(b *testing.B, s *Server, target string) (page tidings.Page[jsontext.Value]) {
	testutil.RequireNoError(b, json.Unmarshal([]byte(s.SendRequest("GET "+target, "").Body), &page))
	return page
}

func measureListRequest(b *testing.B, s *Server, target string) {
	var durations []time.Duration
	var response Response
	for b.Loop() {
		startedAt := time.Now()
		response = s.SendRequest("GET "+target, "")
		if response.Status != http.StatusOK {
			b.Fatal(response.Body)
		}
		durations = append(durations, time.Since(startedAt))
	}
	slices.Sort(durations)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(toMilliseconds(durations[0]), "min-ms")
	b.ReportMetric(toMilliseconds(durations[len(durations)/2]), "median-ms")
	b.ReportMetric(toMilliseconds(durations[len(durations)-1]), "max-ms")
	var list tidings.Page[jsontext.Value]
	if json.Unmarshal([]byte(response.Body), &list) == nil {
		b.ReportMetric(float64(len(list.Data)), "items")
	}
}

// A jobBenchmark's start creates the job's input, and returns a function that counts the processed events.
type jobBenchmark struct {
	name  string
	start func(*testing.B) (countEvents func() int)
	step  func(context.Context) (hasMore bool, err error)
}

type jobMeasurement struct {
	eventCount                 int
	total, medianStep, maxStep time.Duration
}

func measureJob(b *testing.B, j jobBenchmark) (result jobMeasurement) {
	countEvents := j.start(b)
	var stepDurations []time.Duration
	for hasMore := true; hasMore; {
		startedAt := time.Now()
		hasMore = testutil.RequireValue(j.step(b.Context()))(b)
		stepDurations = append(stepDurations, time.Since(startedAt))
		result.total += stepDurations[len(stepDurations)-1]
	}
	slices.Sort(stepDurations)
	result.eventCount, result.medianStep, result.maxStep = countEvents(), stepDurations[len(stepDurations)/2], stepDurations[len(stepDurations)-1]
	return result
}

func buildJobBenchmarks(s *Server) []jobBenchmark {
	newReplayBenchmark := func(name string, replayRange tidings.ReplayRange) jobBenchmark {
		return jobBenchmark{name, func(b *testing.B) func() int {
			id := saveReplay(b, s, "big", replayRange)
			return func() int { return int(testutil.RequireValue(s.Client.Replay(b.Context(), id))(b).Count) }
		}, s.Maintenance.AdvanceReplays}
	}
	return []jobBenchmark{
		newReplayBenchmark("count-all", tidings.ReplayRange{Include: tidings.IncludeAll, DryRun: true}),
		{"replay-failed", func(b *testing.B) func() int {
			changeDestination(b, s.Client.For("big"), tidings.Destination{ID: "disabled"}, pausedSettings)
			return newReplayBenchmark("", tidings.ReplayRange{Include: tidings.IncludeFailed}).start(b)
		}, s.Maintenance.AdvanceReplays},
		{"erase", func(b *testing.B) func() int {
			id := saveSuppression(b, s, "big", tidings.NewSuppression{Subject: "common-subject", Erase: true})
			return func() int { return int(testutil.RequireValue(s.Client.Suppression(b.Context(), id))(b).Events) }
		}, s.Maintenance.SweepSuppressions},
		{"delete-tenant", func(b *testing.B) func() int {
			countEvents := newDeletedEventCounter(b, s)
			testutil.RequireNoError(b, s.Client.DeleteTenant(b.Context(), "backlogged"))
			return countEvents
		}, s.Maintenance.PurgeTenants},
		{"prune", func(b *testing.B) func() int {
			s.AdvanceClock(100 * day)
			return newDeletedEventCounter(b, s)
		}, s.Maintenance.PruneEvents},
	}
}

func newDeletedEventCounter(b *testing.B, s *Server) func() int {
	db := openDatabase(b, s)
	initialCount := db.countRows("events")
	return func() int { return initialCount - db.countRows("events") }
}
