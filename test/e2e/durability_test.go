package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// publishUntilKilled publishes batches of two events concurrently, kills the server after killAfterBatchCount
// acknowledgements, and returns the ids of all acknowledged events.
func publishUntilKilled(t *testing.T, s *binarytest.Server, round, killAfterBatchCount int) (acknowledged []string) {
	client := s.Client.For("acme")
	client.Retries = 0
	var mu sync.Mutex
	var publishers sync.WaitGroup
	var isKilled atomic.Bool
	for publisherIndex := range 8 {
		publishers.Go(func() {
			for i := 0; ; i++ {
				id := fmt.Sprint(round, "-", publisherIndex, "-", i)
				_, err := client.PublishBatch(t.Context(), []tidings.Event{{ID: id + "a", Type: "a", Data: []byte(`{}`)},
					{ID: id + "b", Type: "b", Data: []byte(`{}`), OrderingKey: strconv.Itoa(i % 16)}})
				if err != nil {
					if !isKilled.Load() {
						t.Error(err)
					}
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, id+"a", id+"b")
				shouldKill := len(acknowledged) == 2*killAfterBatchCount
				mu.Unlock()
				if shouldKill {
					isKilled.Store(true)
					s.KillProcess()
				}
			}
		})
	}
	publishers.Wait()
	return acknowledged
}

func assertAllDelivered(t *testing.T, s *binarytest.Server, ids []string, receivers ...*servertest.Receiver) {
	t.Helper()
	servertest.WaitForEmptyQueue(t, s.Client)
	for _, receiver := range receivers {
		receivedIDs := map[string]bool{}
		for _, r := range receiver.ListRequests() {
			receivedIDs[r.Header.Get("Webhook-Id")] = true
		}
		for _, id := range ids {
			if !receivedIDs[id] {
				t.Fatalf("%s, one of %d acknowledged events, was not delivered", id, len(ids))
			}
		}
		for id := range receivedIDs {
			if batch := strings.TrimRight(id, "ab"); batch != id && receivedIDs[batch+"a"] != receivedIDs[batch+"b"] {
				t.Errorf("only one of the two events of batch %s was delivered", batch)
			}
		}
	}
}

func TestGuaranteeAcknowledgedMeansDurable_RepeatedKills_DeliversEveryEvent(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		_, first := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		_, second := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{})
		random := rand.New(rand.NewPCG(1, 2))
		var acknowledged []string
		for round := range 6 {
			acknowledged = append(acknowledged, publishUntilKilled(t, s, round, 1+random.IntN(150))...)
			s.StartProcess()
		}
		assertAllDelivered(t, s, acknowledged, first, second)
	})
}

func TestServe_KilledDuringAttempt_ResendsAfterRestart(t *testing.T) {
	t.Parallel()
	binarytest.RunOnEachDatabase(t, func(t *testing.T, s *binarytest.Server) {
		// Retries are disabled, so a second request can only be caused by the restart.
		_, receiver := servertest.CreateReceiverDestination(t, s.Client.For("acme"), tidings.DestinationChange{Retry: &tidings.Retry{Delays: []tidings.Duration{}}})
		release := receiver.BlockResponses()
		id := servertest.PublishEvent(t, s.Client.For("acme"), tidings.Event{})
		firstRequest := receiver.WaitForRequest()
		s.KillProcess()
		release()
		restartedAt := time.Now()
		s.StartProcess()
		secondRequest := receiver.WaitForRequest()
		t.Logf("resumed %s after the restart", secondRequest.ReceivedAt.Sub(restartedAt))
		if secondRequest.Header.Get("Webhook-Id") != id || string(secondRequest.Body) != string(firstRequest.Body) {
			t.Errorf("the resent request differs: first body=%s, second body=%s", firstRequest.Body, secondRequest.Body)
		}
	})
}

func TestServe_DiskFull_Returns503UntilSpaceIsAvailable(t *testing.T) {
	t.Parallel()
	prlimit, s := pgtest.RequireProgram(t, "prlimit"), binarytest.StartServer(t)
	setFileSizeLimit := func(size string) {
		testutil.RequireNoError(t, exec.Command(prlimit, "--pid", strconv.Itoa(s.Process.Pid), "--fsize="+size+":").Run())
	}
	isReady := func() bool {
		response, err := http.Get(s.URL + "/readyz")
		testutil.RequireNoError(t, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	client := s.Client.For("acme")
	client.Retries = 0
	_, receiver := servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	release := receiver.BlockResponses()
	acknowledged := []string{servertest.PublishEvent(t, client, tidings.Event{ID: "1"})}
	receiver.WaitForRequest()

	setFileSizeLimit("4096")
	release() // the attempt's result cannot be stored until the limit is removed
	_, err := client.Publish(t.Context(), tidings.Event{ID: "2", Type: "rejected", Data: []byte(`{}`)})
	if !tidings.HasCode(err, tidings.CodeUnavailable) || isReady() {
		t.Errorf("with a full disk: err=%v, isReady=%v; expected unavailable and false", err, isReady())
	}
	testutil.RequireValue(client.Event(t.Context(), "1", ""))(t)

	setFileSizeLimit("unlimited")
	testutil.WaitUntil(t, "the server is ready", isReady)
	assertAllDelivered(t, s, append(acknowledged, servertest.PublishEvent(t, client, tidings.Event{ID: "2"})), receiver)
	if len(receiver.ListRequests()) != 2 {
		t.Errorf("requestCount=%d, expected 2", len(receiver.ListRequests()))
	}
}
