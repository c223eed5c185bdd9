package conditions_test

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// BenchmarkReports compares reports with publishes: 1 KB each, 32 goroutines per core, and no destinations.
func BenchmarkReports(b *testing.B) {
	data := []byte(`{"rule":"r","url":"u","summary":"` + strings.Repeat("x", 1000) + `"}`)
	newReportFunc := func(keyCount int64) func(context.Context, *tidings.Client, int64) error {
		return func(ctx context.Context, client *tidings.Client, i int64) error {
			_, err := client.Report(ctx, "alert", strconv.FormatInt(i%keyCount, 10), tidings.Report{Data: data})
			return err
		}
	}
	for _, database := range []string{"sqlite", "postgres"} {
		for _, workload := range []struct {
			name        string
			sendRequest func(context.Context, *tidings.Client, int64) error
		}{
			{"publish", func(ctx context.Context, client *tidings.Client, _ int64) error {
				_, err := client.Publish(ctx, tidings.Event{Type: "alert.firing", Data: data})
				return err
			}},
			{"open", newReportFunc(1 << 62)},
			{"unchanged", newReportFunc(500)},
		} {
			b.Run(database+"/"+workload.name, func(b *testing.B) {
				var options []st.Option
				if database == "postgres" {
					options = append(options, st.WithDatabase(pgtest.CreateDatabase(b)))
				}
				client := st.StartServer(b, options...).Client.For("acme")
				var callCount atomic.Int64
				b.SetParallelism(32)
				b.ResetTimer()
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						if err := workload.sendRequest(b.Context(), client, callCount.Add(1)); err != nil {
							b.Error(err)
							return
						}
					}
				})
			})
		}
	}
}
