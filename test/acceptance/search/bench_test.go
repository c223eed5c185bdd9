package search_test

import (
	"flag"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

var benchmarkEventCount = flag.Int("search-events", 200_000, "number of 1 KB events that BenchmarkSearch stores for each case")

// BenchmarkSearch measures a search through the HTTP API that matches only the oldest event of a tenant.
func BenchmarkSearch(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { measureScanRate(b, st.StartServer(b)) })
	b.Run("postgres", func(b *testing.B) { measureScanRate(b, st.StartServer(b, st.WithDatabase(pgtest.CreateDatabase(b)))) })
}

func measureScanRate(b *testing.B, s *st.Server) {
	for _, c := range []struct {
		name     string
		subjects []string
	}{{"plain", nil}, {"encrypted", []string{"subject"}}} {
		b.Run(c.name, func(b *testing.B) {
			client := s.Client.For(c.name)
			publishOrders(b, client, *benchmarkEventCount, 1000, tidings.Event{Subjects: c.subjects})
			for b.Loop() {
				assertEventIDs(b, client, tidings.EventQuery{Text: "ORD-000000"}, "0")
			}
			b.ReportMetric(float64(b.N**benchmarkEventCount)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
