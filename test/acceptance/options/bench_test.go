package options

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/source/outbox"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

const benchmarkTenantCount = 100

var (
	benchmarkData  = `{"padding":"` + strings.Repeat("x", 1000) + `"}`
	benchmarkAlert = `{"rule":"r","url":"u","summary":"` + strings.Repeat("x", 1000) + `"}`
)

// BenchmarkPublishToDelivery measures 1 KB events from each entry point to the receiver. Every Tidings commit is fsynced.
func BenchmarkPublishToDelivery(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres", "remote", "pgbouncer"} {
		for _, entryPoint := range []struct {
			name    string
			publish func(*testing.B, *st.Server)
		}{
			{"api", publishOverHTTP},
			{"client", newClientPublisher(func(*tidings.Event) {})},
			{"ids", newClientPublisher(func(event *tidings.Event) { event.ID = rand.Text() })},
			{"subjects", newClientPublisher(func(event *tidings.Event) { event.Subjects = []string{rand.Text()} })},
			{"conditions", openConditions},
			{"outbox", publishThroughOutbox},
		} {
			b.Run(database+"/"+entryPoint.name, func(b *testing.B) {
				s := st.StartServer(b, st.WithDatabase(createBenchmarkDatabase(b, database)))
				go server.TuneHeap(b.Context())
				allReceived := createTenantDestinations(b, s)
				entryPoint.publish(b, s)
				<-allReceived
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
			})
		}
	}
}

// createBenchmarkDatabase returns "" for sqlite. The remote and pgbouncer databases are 2 ms away.
func createBenchmarkDatabase(b *testing.B, database string) (url string) {
	if database == "sqlite" {
		return ""
	}
	url = pgtest.StartServer(b).CreateDatabase(b)
	if database == "postgres" {
		return url
	}
	if database == "pgbouncer" {
		url = pgtest.StartPgBouncer(b, url)
	}
	var proxy pgtest.LatencyProxy
	proxy.SetLatency(2 * time.Millisecond)
	return proxy.StartListener(b, url)
}

// createTenantDestinations creates one destination per tenant, and returns a channel that is closed when b.N requests have arrived.
func createTenantDestinations(b *testing.B, s *st.Server) <-chan struct{} {
	allReceived := make(chan struct{})
	var requestCount atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if requestCount.Add(1) == int64(b.N) {
			close(allReceived)
		}
	}))
	b.Cleanup(receiver.Close)
	for tenant := range benchmarkTenantCount {
		testutil.RequireValue(s.Client.For(fmt.Sprint(tenant)).CreateDestination(b.Context(),
			tidings.NewDestination{URL: &receiver.URL}))(b)
	}
	return allReceived
}

func runParallelPublishes(b *testing.B, publish func(tenant string)) {
	var callCount atomic.Int64
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			publish(fmt.Sprint(callCount.Add(1) % benchmarkTenantCount))
		}
	})
}

func publishOverHTTP(b *testing.B, s *st.Server) {
	body := `{"type":"order.paid","data":` + benchmarkData + `}`
	runParallelPublishes(b, func(tenant string) {
		if response := s.SendRequest("POST /v1/events?tenant="+tenant, body); response.Status != http.StatusAccepted {
			panic(response.Body) // otherwise the benchmark would block indefinitely
		}
	})
}

// newClientPublisher uses the Go client, which adds an idempotency key to each event.
func newClientPublisher(modifyEvent func(*tidings.Event)) func(*testing.B, *st.Server) {
	return func(b *testing.B, s *st.Server) {
		runParallelPublishes(b, func(tenant string) {
			event := tidings.Event{Type: "order.paid", Data: []byte(benchmarkData)}
			modifyEvent(&event)
			if _, err := s.Client.For(tenant).Publish(b.Context(), event); err != nil {
				panic(err)
			}
		})
	}
}

func openConditions(b *testing.B, s *st.Server) {
	runParallelPublishes(b, func(tenant string) {
		if _, err := s.Client.For(tenant).Report(b.Context(), "alert", rand.Text(), tidings.Report{Data: []byte(benchmarkAlert)}); err != nil {
			panic(err)
		}
	})
}

func publishThroughOutbox(b *testing.B, s *st.Server) {
	s.StopGracefully()
	s.Config.Outbox = pgtest.CreateDatabase(b)
	writer := connectOutboxWriter(b, s.Config.Outbox)
	writer.execSQL(outbox.Schema)
	writer.execSQL(`INSERT INTO tidings_outbox (tenant, type, data) SELECT n % $1, 'order.paid', $2 FROM generate_series(1, $3::int) n`,
		benchmarkTenantCount, benchmarkData, b.N)
	b.ResetTimer()
	s.StartStoppedServer()
}
