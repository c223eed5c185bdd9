package recovery_test

import (
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

var (
	seed       = flag.Uint64("seed", 1, "seed for the tests that generate random input")
	roundCount = flag.Int("rounds", 60, "number of batches per publisher in the feed's property test")
)

const (
	publisherCount = 4
	// The reader with this page size starts after all publishing, so pruning always expires its cursor.
	delayedReaderLimit = 100
)

func TestGuarantee_ConcurrentPublishAndPrune_FeedSkipsNoEvent(t *testing.T) {
	runWithTenant(t, func(t *testing.T, s *Server, _ *tidings.Client) {
		sim := &simulation{t: t, nodes: []*Server{s, s.StartPeer()}, events: map[string]*publishedEvent{}, publishingDone: make(chan struct{})}
		streamCount := uint64(0)
		newRandom := func() *rand.Rand { streamCount++; return rand.New(rand.NewPCG(*seed, streamCount)) }
		var readers, writers sync.WaitGroup
		for _, tenant := range tenants {
			client := s.Client.For(tenant)
			CreateReceiverDestination(t, client, tidings.DestinationChange{State: new(tidings.Disabled), EventTypes: &[]string{"failing"}})
			for _, limit := range []int{1, 50, 1000, delayedReaderLimit} {
				session, random, cursor := sim.startSession(tenant), newRandom(), assertFeed(t, client, tidings.FeedQuery{})
				session.isFromStart = true
				readers.Go(func() {
					if limit == delayedReaderLimit {
						<-sim.publishingDone
					}
					sim.readFeed(random, session, cursor, limit)
				})
			}
		}
		// Each round of the first publisher triggers a round of suppression and pruning, so these span the run at any speed.
		roundTimes := make(chan time.Time, *roundCount)
		for publisherIndex := range publisherCount {
			random := newRandom()
			writers.Go(func() {
				for round := range *roundCount {
					sim.publishBatch(random, publisherIndex, round)
					if publisherIndex == 0 {
						roundTimes <- s.Service.GetTime()
					}
				}
			})
		}
		random := newRandom()
		writers.Go(func() {
			var times []time.Time
			for round := range *roundCount {
				times = append(times, <-roundTimes)
				if interval := max(1, *roundCount/subjectCount); round%interval == 0 && round/interval < subjectCount*3/4 {
					sim.suppressSubject(random, round/interval)
				}
				if round%5 == 4 && round >= 15 {
					sim.pruneEvents(sim.nodes[random.IntN(len(sim.nodes))], times[round-15])
				}
			}
		})
		writers.Wait()
		close(sim.publishingDone)
		readers.Wait()
		sim.verifySessions()
	})
}
