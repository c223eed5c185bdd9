package noisy

import (
	"flag"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/noisytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

const (
	maxPeakMemory = 512 << 20
	memoryCap     = 1 << 30
	// quietConcurrency is the number of the quiet tenant's publishers. Each waits for an event to arrive before it publishes the next.
	quietConcurrency = 4
)

var (
	isFullRun   = flag.Bool("full", false, "run each behavior, and all together, at -scale")
	scale       = flag.Float64("scale", 1, "multiplies the counts of the behaviors in the full run and the benchmark")
	runDuration = flag.Duration("duration", 20*time.Second, "of each measurement in the full run and the benchmark")
)

// A testCase is the behaviors that run together on a new server.
type testCase struct {
	name      string
	behaviors []noisytest.Behavior
	fileLimit int
}

func listTestCases() (cases []testCase) {
	for _, behavior := range noisytest.ListBehaviors() {
		c := testCase{name: behavior.Name, behaviors: []noisytest.Behavior{behavior}}
		if behavior.Name == noisytest.HungDestinations.Name {
			c.fileLimit = 1024
		}
		cases = append(cases, c)
	}
	return append(cases, testCase{name: "all", behaviors: noisytest.ListBehaviors()})
}

// A scenario is a server under the memory cap, with a quiet tenant.
type scenario struct {
	t      testing.TB
	server *binarytest.Server
	target noisytest.Target
	quiet  *noisytest.QuietTenant
}

func startScenario(t testing.TB, database string, fileLimit int) *scenario {
	server := binarytest.NewServer(t)
	if database == "postgres" {
		server.Flags = append(server.Flags, "--database", pgtest.CreateDatabase(t))
	}
	server.FileLimit = fileLimit
	server.StartProcess()
	s := &scenario{t: t, server: server, target: noisytest.Target{URL: server.URL, AdminKey: servertest.AdminKey}}
	go s.enforceMemoryCap()
	s.quiet = noisytest.NewQuietTenant(t, s.target)
	return s
}

// enforceMemoryCap kills the server above memoryCap, as a container's limit would. Unlike a cgroup, that needs no privilege.
func (s *scenario) enforceMemoryCap() {
	for range time.Tick(20 * time.Millisecond) {
		peakBytes, err := s.server.ReadPeakMemory()
		if err != nil {
			return
		}
		if peakBytes > memoryCap {
			s.t.Errorf("the server reached %d MiB, and was killed at the cap of %d MiB", peakBytes>>20, memoryCap>>20)
			s.server.KillProcess()
		}
	}
}

// A measurement is what the quiet tenant observed.
type measurement struct {
	eventsPerSecond float64
	p99Latency      time.Duration
}

// measureQuietTenant fails the test at the quiet tenant's first error.
func (s *scenario) measureQuietTenant(duration time.Duration) measurement {
	var workers sync.WaitGroup
	var hasFailed atomic.Bool
	startedAt := time.Now()
	repeatStep := func(step func() error) {
		workers.Go(func() {
			for isFirst := true; isFirst || (time.Since(startedAt) < duration && !hasFailed.Load()); isFirst = false {
				if err := step(); err != nil && !hasFailed.Swap(true) {
					s.t.Errorf("the quiet tenant failed: %v", err)
				}
			}
		})
	}
	var latencies [quietConcurrency][]time.Duration
	for i := range latencies {
		repeatStep(func() error {
			latency, err := s.quiet.DeliverEvent(s.t.Context(), noisytest.QuietEventBytes)
			latencies[i] = append(latencies[i], latency)
			return err
		})
	}
	ticks := time.Tick(250 * time.Millisecond)
	repeatStep(func() error {
		<-ticks
		return s.quiet.UseEachResource(s.t.Context())
	})
	workers.Wait()
	if s.t.Failed() {
		s.t.FailNow()
	}
	sorted := slices.Sorted(slices.Values(slices.Concat(latencies[:]...)))
	return measurement{eventsPerSecond: float64(len(sorted)) / time.Since(startedAt).Seconds(), p99Latency: sorted[len(sorted)*99/100]}
}

// checkPeakMemory returns the server's peak resident memory in MiB, and fails the test if it reached maxPeakMemory.
func (s *scenario) checkPeakMemory() int {
	peakBytes := testutil.RequireValue(s.server.ReadPeakMemory())(s.t)
	if peakBytes >= maxPeakMemory {
		s.t.Errorf("peak resident memory is %d MiB, expected under %d MiB", peakBytes>>20, maxPeakMemory>>20)
	}
	return peakBytes >> 20
}
