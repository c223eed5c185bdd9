package noisy

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil/noisytest"
)

var databases = []string{"sqlite", "postgres"}

// The two behaviors that exhaust memory need little CPU, so they run at full size.
func TestGuaranteeTenantIsolation_AllBehaviorsBriefly_DoNotHarmQuietTenant(t *testing.T) {
	for _, database := range databases {
		t.Run(database, func(t *testing.T) {
			s := startScenario(t, database, 0)
			noisytest.StartNoise(t, s.target, 0.04, noisytest.LargeFilters, noisytest.FanOutBatches, noisytest.IdleLongPolls,
				noisytest.SlowDestinations, noisytest.SlowLargePayloads, noisytest.HungDestinations)
			noisytest.StartNoise(t, s.target, 1, noisytest.UnreadFeeds, noisytest.StalledUploads)
			s.measureQuietTenant(2 * time.Second)
			s.checkPeakMemory()
		})
	}
}

func TestNoisyTenants_EachBehaviorAtScale_DoesNotHarmQuietTenant(t *testing.T) {
	if !*isFullRun {
		t.Skip("takes about 8 minutes: pass -full")
	}
	for _, database := range databases {
		for _, c := range listTestCases() {
			t.Run(database+"/"+c.name, func(t *testing.T) {
				s := startScenario(t, database, c.fileLimit)
				noisytest.StartNoise(t, s.target, *scale, c.behaviors...)
				result := s.measureQuietTenant(*runDuration)
				t.Logf("peak memory %d MiB; quiet tenant: %.0f events/s, p99 %s", s.checkPeakMemory(), result.eventsPerSecond, result.p99Latency)
			})
		}
	}
}

// BenchmarkQuietTenant measures the quiet tenant alone, and then beside each behavior. Run it with -benchtime 1x.
func BenchmarkQuietTenant(b *testing.B) {
	for _, database := range databases {
		for _, c := range listTestCases() {
			b.Run(database+"/"+c.name, func(b *testing.B) {
				s := startScenario(b, database, c.fileLimit)
				alone := s.measureQuietTenant(*runDuration / 4)
				noisytest.StartNoise(b, s.target, *scale, c.behaviors...)
				beside := s.measureQuietTenant(*runDuration)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(beside.p99Latency.Seconds()*1000, "p99-ms")
				b.ReportMetric(beside.eventsPerSecond, "events/s")
				b.ReportMetric(100*beside.eventsPerSecond/alone.eventsPerSecond, "%-of-rate-alone")
				b.ReportMetric(float64(s.checkPeakMemory()), "peak-MiB")
			})
		}
	}
}
