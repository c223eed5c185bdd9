package operations

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/fixturetest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// scrapeMetrics returns the value of each tidings_ series, keyed by its name and labels without that prefix.
func scrapeMetrics(t *testing.T, s *st.Server) map[string]float64 {
	series := map[string]float64{}
	for line := range strings.Lines(s.SendRequest("GET /metrics", "").Body) {
		if line, hasPrefix := strings.CutPrefix(strings.TrimSpace(line), "tidings_"); hasPrefix {
			name, value, _ := strings.Cut(line, " ")
			series[name] = testutil.RequireValue(strconv.ParseFloat(value, 64))(t)
		}
	}
	return series
}

// waitForMetrics waits until each series has had its expected value, and returns the last scrape.
func waitForMetrics(t *testing.T, s *st.Server, expected map[string]float64) (actual map[string]float64) {
	t.Helper()
	for name, value := range expected {
		testutil.WaitUntil(t, fmt.Sprintf("%s=%v", name, value), func() bool {
			actual = scrapeMetrics(t, s)
			actualValue, ok := actual[name]
			return ok && actualValue == value
		})
	}
	return actual
}

func TestMetrics_PublishAndDeliver_UpdatesSeries(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		client := s.Client.For("secret-tenant")
		eventTypes := &[]string{"order.*"}
		_, blockedReceiver := st.CreateReceiverDestination(t, client, tidings.DestinationChange{EventTypes: eventTypes, MaxInFlight: new(1)})
		_, failingReceiver := st.CreateReceiverDestination(t, client, tidings.DestinationChange{EventTypes: eventTypes, Retry: &tidings.Retry{Delays: []tidings.Duration{}}})
		release := blockedReceiver.BlockResponses()
		failingReceiver.SetStatus(http.StatusInternalServerError)
		for _, id := range []string{"a", "b", "c", "c"} {
			st.PublishEvent(t, client, tidings.Event{ID: id})
		}
		s.SendRequest("POST /v1/events?tenant=secret-tenant", `{"data":{}}`)
		blockedReceiver.WaitForRequest()
		waitForMetrics(t, s, map[string]float64{`attempts_total{outcome="5xx"}`: 3, `deliveries_failed_total{reason="retries_exhausted"}`: 3,
			`publishes_refused_total{code="invalid"}`: 1, "deliveries_pending": 3, "attempts_in_flight": 1, "deliveries_succeeded_total": 0,
			"nodes": 1, "database_up": 1, `build_info{version="test"}`: 1})

		s.AdvanceClock(100 * time.Second)
		if age := scrapeMetrics(t, s)["oldest_due_age_seconds"]; age < 100 || age > 200 {
			t.Errorf("oldest_due_age_seconds=%v, expected 100 to 200", age)
		}
		release()
		actual := waitForMetrics(t, s, map[string]float64{`attempts_total{outcome="2xx"}`: 3, "deliveries_succeeded_total": 3, "deliveries_pending": 0,
			"attempts_in_flight": 0, "oldest_due_age_seconds": 0, "attempt_duration_seconds_count": 6, "commit_failures_total": 0,
			`delivery_latency_seconds_bucket{le="60"}`: 0, `delivery_latency_seconds_bucket{le="600"}`: 3})
		if actual["commit_duration_seconds_count"] < 4 || actual["commit_duration_seconds_sum"] <= 0 || actual["attempt_duration_seconds_sum"] <= 0 {
			t.Errorf("expected at least 4 commits, and positive commit and attempt durations: %v", actual)
		}
		if names := strings.Join(slices.Collect(maps.Keys(actual)), " "); strings.Contains(names, "secret-tenant") || strings.Contains(names, "127.0.0.1") {
			t.Errorf("a label contains a tenant name or a destination host: %s", names)
		}
	})
}

func TestMetrics_DuplicateEvents_AreNotCountedAsAccepted(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		event := tidings.Event{Type: "a", Data: []byte(`{}`)}
		testutil.RequireValue(s.Client.For("acme").PublishBatch(t.Context(), []tidings.Event{event, event, event}))(t)
		for range 2 {
			st.PublishEvent(t, s.Client.For("acme"), tidings.Event{ID: "twice"})
			publishWithIdempotencyKey(t, s)
		}
		waitForMetrics(t, s, map[string]float64{"events_accepted_total": 5})
	})
}

func TestMetrics_UnauthorizedKey_IsRejected(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	createKey := func(role tidings.Role) string {
		return testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: role}))(t).Key
	}
	for key, expected := range map[string]int{"none": 401, createKey(tidings.RolePublisher): 403, createKey(tidings.RoleMetrics): 200} {
		if actual := s.SendRequest("GET /metrics", "", "Authorization: Bearer "+key).Status; actual != expected {
			t.Errorf("status=%d, expected %d", actual, expected)
		}
	}
}

func waitForReadiness(t *testing.T, s *st.Server, status int) {
	t.Helper()
	testutil.WaitUntil(t, "/readyz returns "+strconv.Itoa(status), func() bool { return s.SendRequest("GET /readyz", "", "Authorization: ").Status == status })
	if actual := s.SendRequest("GET /healthz", "", "Authorization: ").Status; actual != http.StatusOK {
		t.Errorf("/healthz status=%d, expected 200: a failed liveness probe restarts the process", actual)
	}
}

func TestReadiness_LeaseRenewalFails_Returns503(t *testing.T) {
	t.Parallel()
	url := pgtest.CreateDatabase(t)
	s, db := st.StartServer(t, st.WithDatabase(url)), fixturetest.OpenPostgres(t, url)
	testutil.RequireValue(db.Exec(`ALTER TABLE nodes ADD CONSTRAINT unwritable CHECK (FALSE) NOT VALID`))(t)
	waitForReadiness(t, s, http.StatusServiceUnavailable)
	testutil.RequireValue(db.Exec(`ALTER TABLE nodes DROP CONSTRAINT unwritable`))(t)
	waitForReadiness(t, s, http.StatusOK)
}

func TestMetrics_PostgreSQLOutage_ReportsDatabaseDown(t *testing.T) {
	t.Parallel()
	database := pgtest.StartServer(t)
	s := st.StartServer(t, st.WithDatabase(database.CreateDatabase(t)))
	metricsKeyHeader := "Authorization: Bearer " + testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleMetrics}))(t).Key
	_, receiver := st.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
	release := receiver.BlockResponses()
	st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
	waitForReadiness(t, s, http.StatusOK)
	waitForMetrics(t, s, map[string]float64{"deliveries_pending": 1})
	s.SendRequest("GET /metrics", "", metricsKeyHeader)
	revoked := testutil.RequireValue(s.Client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleMetrics}))(t)
	s.SendRequest("GET /metrics", "", "Authorization: Bearer "+revoked.Key)
	testutil.RequireNoError(t, s.Client.RevokeKey(t.Context(), revoked.ID))
	if actual := s.SendRequest("GET /metrics", "", "Authorization: Bearer "+revoked.Key).Status; actual != http.StatusUnauthorized {
		t.Errorf("status with a revoked key=%d, expected 401", actual)
	}

	database.StopServer(t)
	waitForReadiness(t, s, http.StatusServiceUnavailable)
	for range 20 {
		if response := s.SendRequest("POST /v1/events?tenant=acme", publishBody); response.Status != http.StatusServiceUnavailable {
			t.Fatalf("publish response=%v, expected status 503", response)
		}
	}
	s.AdvanceClock(time.Minute)
	actual := waitForMetrics(t, s, map[string]float64{"database_up": 0, "deliveries_pending": 1, `publishes_refused_total{code="unavailable"}`: 20})
	if actual["oldest_due_age_seconds"] < 60 || actual["commit_failures_total"] == 0 {
		t.Errorf("expected oldest_due_age_seconds>=60 and commit_failures_total>0 during the outage: %v", actual)
	}
	time.Sleep(300 * time.Millisecond) // longer than the TTL of the API key cache
	if response := s.SendRequest("GET /metrics", "", metricsKeyHeader); !strings.Contains(response.Body, "tidings_database_up 0") {
		t.Errorf("response to a metrics key=%v, expected tidings_database_up 0", response)
	}
	for _, key := range []string{revoked.Key, "unknown"} {
		if actual := s.SendRequest("GET /metrics", "", "Authorization: Bearer "+key).Status; actual != http.StatusServiceUnavailable {
			t.Errorf("status with a revoked or unknown key during the outage=%d, expected 503", actual)
		}
	}
	if errorCount := strings.Count(s.GetLog(), "level=ERROR"); errorCount == 0 || errorCount >= 20 {
		t.Errorf("the outage logged %d errors, expected at least 1 and fewer than one per request", errorCount)
	}

	database.RestartServer(t)
	waitForReadiness(t, s, http.StatusOK)
	release()
	waitForMetrics(t, s, map[string]float64{"database_up": 1, "deliveries_pending": 0})
}

func TestReadiness_SQLiteLocked_Returns503UntilUnlocked(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	blockingTx := testutil.RequireValue(fixturetest.OpenSQLite(t, s.Config.Data).BeginTx(t.Context(), nil))(t)
	testutil.RequireValue(blockingTx.Exec(`UPDATE keyring SET id = id`))(t)
	if response := s.SendRequest("POST /v1/events?tenant=acme", publishBody); response.Status != http.StatusServiceUnavailable {
		t.Fatalf("publish response=%v, expected status 503", response)
	}
	waitForReadiness(t, s, http.StatusServiceUnavailable)
	testutil.RequireNoError(t, blockingTx.Rollback())
	waitForReadiness(t, s, http.StatusOK)
	st.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
}

func TestLog_NormalOperation_IsEmpty(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		// Receiver failures and client errors need no operator action.
		snapshot := populateServer(t, s)
		snapshot.assertPreserved(t, s)
		s.SendRequest("POST /v1/events?tenant=acme", `{`)
		s.SendRequest("GET /v1/events", "", "Authorization: Bearer wrong")
		s.StopGracefully()
		if log := s.GetLog(); log != "" {
			t.Errorf("expected an empty log, actual:\n%s", log)
		}
	})
}
