package telemetry_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/platform/telemetry"
	"github.com/tidings/tidings/internal/testutil"
)

func newMetrics() *telemetry.Metrics {
	return telemetry.NewMetrics("1.2.3", time.Now, func(context.Context) (telemetry.Backlog, error) {
		return telemetry.Backlog{}, nil
	})
}

func recordAllMetrics(m *telemetry.Metrics) {
	m.AddAcceptedEvents(3)
	m.AddRejectedPublish(tidings.CodeTooLarge)
	m.ObserveCommit(time.Second, false)
	m.ObserveCommit(2*time.Second, true)
	for _, status := range []int{200, 299, 302, 429, 599, 101, 999} {
		m.ObserveAttempt(status, "", time.Second)
	}
	m.ObserveAttempt(0, tidings.FailureTimeout, 15*time.Second)
	m.ObserveResult(tidings.Succeeded, "", 4*time.Second)
	m.ObserveResult(tidings.Succeeded, "", -time.Second)
	m.ObserveResult(tidings.Failed, tidings.Gone, time.Hour)
	m.ObserveResult(tidings.Pending, "", time.Hour)
	m.SetInFlightCount(9)
	m.SetInFlightCount(7)
	m.SetNodeCount(2)
	m.AddJobFailure("prune")
	m.SetInvalidOutboxRowCount(5)
}

func scrapeMetrics(m *telemetry.Metrics) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	m.NewHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response
}

func assertMetricLines(t *testing.T, m *telemetry.Metrics, lines ...string) {
	t.Helper()
	metricsText := scrapeMetrics(m).Body.String()
	for _, line := range lines {
		if !strings.Contains(metricsText, "\n"+line+"\n") {
			t.Errorf("scrape output is missing the line %s", line)
		}
	}
}

func TestMetrics_RecordedValues_AppearInScrape(t *testing.T) {
	m := newMetrics()
	recordAllMetrics(m)
	assertMetricLines(t, m,
		`tidings_build_info{version="1.2.3"} 1`,
		`tidings_events_accepted_total 3`,
		`tidings_publishes_refused_total{code="too_large"} 1`,
		`tidings_publishes_refused_total{code="unavailable"} 0`,
		`tidings_commit_duration_seconds_sum 3`,
		`tidings_commit_failures_total 1`,
		`tidings_attempts_total{outcome="2xx"} 2`,
		`tidings_attempts_total{outcome="3xx"} 1`,
		`tidings_attempts_total{outcome="4xx"} 1`,
		`tidings_attempts_total{outcome="5xx"} 1`,
		`tidings_attempts_total{outcome="other"} 2`,
		`tidings_attempts_total{outcome="timeout"} 1`,
		`tidings_attempt_duration_seconds_sum 22`,
		`tidings_deliveries_succeeded_total 2`,
		`tidings_deliveries_failed_total{reason="gone"} 1`,
		`tidings_deliveries_failed_total{reason="destination_corrupt"} 0`,
		`tidings_delivery_latency_seconds_sum 4`,
		`tidings_attempts_in_flight 7`,
		`tidings_nodes 2`,
		`tidings_job_failures_total{task="prune"} 1`,
		`tidings_outbox_invalid_rows 5`,
		`# TYPE go_goroutines gauge`,
	)
}

func TestMetrics_NilReceiver_RecordsNothing(t *testing.T) {
	recordAllMetrics(nil)
	testutil.AssertEqual(t, "status", scrapeMetrics(nil).Code, http.StatusNotFound)
}

func TestBacklogCollector_DatabaseUnavailable_ReportsLastSampleWithGrowingAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readBacklog func(context.Context) (telemetry.Backlog, error)
		m := telemetry.NewMetrics("", time.Now, func(ctx context.Context) (telemetry.Backlog, error) { return readBacklog(ctx) })
		setBacklogResult := func(backlog telemetry.Backlog, err error) {
			readBacklog = func(context.Context) (telemetry.Backlog, error) { return backlog, err }
		}
		assertBacklog := func(up, pending, oldestDue, sampleAge string) {
			t.Helper()
			assertMetricLines(t, m, "tidings_database_up "+up, "tidings_deliveries_pending "+pending,
				"tidings_oldest_due_age_seconds "+oldestDue, "tidings_backlog_reading_age_seconds "+sampleAge)
		}

		setBacklogResult(telemetry.Backlog{PendingCount: 8, OldestDueAt: time.Now().Add(-5 * time.Second)}, nil)
		assertBacklog("1", "8", "5", "0")

		setBacklogResult(telemetry.Backlog{}, errors.New("database unavailable"))
		time.Sleep(time.Minute)
		assertBacklog("0", "8", "65", "60")

		setBacklogResult(telemetry.Backlog{}, nil)
		assertBacklog("1", "0", "0", "0")

		readBacklog = func(ctx context.Context) (telemetry.Backlog, error) {
			<-ctx.Done()
			return telemetry.Backlog{}, ctx.Err()
		}
		assertBacklog("0", "0", "0", "3")
	})
}

func BenchmarkMetrics_OneDelivery(b *testing.B) {
	m := newMetrics()
	b.ReportAllocs()
	for b.Loop() {
		m.AddAcceptedEvents(1)
		m.SetInFlightCount(1)
		m.ObserveAttempt(200, "", time.Millisecond)
		m.ObserveResult(tidings.Succeeded, "", time.Millisecond)
	}
}
