package interop

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
	"github.com/tidings/tidings/test/interop/brokertest"
)

const benchmarkPublisherCount = 16

// BenchmarkSource compares the time to store b.N events of about 300 bytes on SQLite, from a backlog in each broker
// and from concurrent single HTTP publishes. A source's time includes its connection. Use a fixed count: -benchtime 20000x.
func BenchmarkSource(b *testing.B) {
	data := fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 250))
	b.Run("http", func(b *testing.B) {
		client := servertest.StartServer(b).Client.For("acme")
		var startedCount atomic.Int64
		var publishers sync.WaitGroup
		b.ResetTimer()
		for range benchmarkPublisherCount {
			publishers.Go(func() {
				for startedCount.Add(1) <= int64(b.N) {
					if _, err := client.Publish(b.Context(), tidings.Event{Type: "order.created", Data: data}); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		publishers.Wait()
		reportEventRate(b)
	})
	for _, kind := range sourceKinds {
		b.Run(string(kind), func(b *testing.B) {
			broker := startSourceBroker(b, kind, false)
			b.Run("backlog", func(b *testing.B) { benchmarkBacklog(b, broker, data) })
		})
	}
}

func benchmarkBacklog(b *testing.B, broker *sourceBroker, data []byte) {
	channel := broker.CreateChannel(b)
	messages := make([]brokertest.Message, b.N)
	for i := range messages {
		messages[i] = brokertest.Message{Key: fmt.Sprint(i), Body: fmt.Appendf(nil, `{"tenant":"acme","type":"order.created","data":%s}`, data)}
	}
	broker.produceMessages(b, channel, messages...)
	s := servertest.StartServer(b, broker.withSource(b, channel, ""))
	b.ResetTimer()
	for storedCount := 0; storedCount < b.N; {
		previousCount := storedCount
		time.Sleep(10 * time.Millisecond) // limits the cost of scraping
		testutil.WaitUntil(b, "more events are stored", func() bool {
			_, sample, _ := strings.Cut(s.SendRequest("GET /metrics", "").Body, "\ntidings_events_accepted_total ")
			testutil.RequireValue(fmt.Sscan(sample, &storedCount))(b)
			return storedCount > previousCount
		})
	}
	reportEventRate(b)
}

func reportEventRate(b *testing.B) {
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
