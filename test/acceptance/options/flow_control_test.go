package options

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestOrderedDestination_FailingDelivery_BlocksLaterDeliveries(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodeClients, receiver := startNodeClients(s), st.NewReceiver(t)
		client := nodeClients[0]
		createDestination(t, s, "d", receiver.URL, `"ordered":true,"retry":{"delays":["1h"]}`)
		receiver.SetHandler(func(w http.ResponseWriter, r st.Request) {
			if r.Header.Get("webhook-id") == "1" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		publishNumberedEvents(t, 1, 5, nodeClients...)
		st.PublishEvent(t, client, tidings.Event{ID: "6", OrderingKey: "separate key"})
		head := st.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: "1"}, 1)
		for _, delivery := range testutil.CollectAll(t, client.Deliveries(t.Context(), tidings.DeliveryQuery{})) {
			if delivery.ID != head.ID && (delivery.BlockedBy != head.ID || delivery.AttemptCount != 0) {
				t.Errorf("delivery=%+v, expected BlockedBy=%s and no attempt", delivery, head.ID)
			}
		}
		testutil.AssertEqual(t, "BlockedBy of the first delivery", head.BlockedBy, "")
		s.AdvanceClock(time.Hour)
		st.WaitForEmptyQueue(t, client)
		testutil.AssertEqual(t, "order", fmt.Sprint(listEventIDs(receiver.ListRequests())), "[1 1 2 3 4 5 6]")
	})
}

func TestOrderedDestination_ConcurrentPublishers_DeliversInFeedOrder(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodeClients, receiver := startNodeClients(s), st.NewReceiver(t)
		createDestination(t, s, "d", receiver.URL, `"ordered":true`)
		errs := make(chan error, 60)
		for i := range cap(errs) {
			go func() {
				_, err := nodeClients[i%len(nodeClients)].Publish(t.Context(), tidings.Event{Type: "concurrent", Data: []byte(`{}`)})
				errs <- err
			}()
		}
		for range cap(errs) {
			testutil.RequireNoError(t, <-errs)
		}
		feed := testutil.RequireValue(nodeClients[0].Feed(t.Context(), tidings.FeedQuery{}))(t).Data
		testutil.AssertEqual(t, "event count", len(feed), cap(errs))
		for _, event := range feed {
			testutil.AssertEqual(t, "next request body", string(receiver.WaitForRequest().Body), string(event))
		}
	})
}

func TestRateLimit_TwoNodes_DelaysWithoutConsumingAttempts(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodeClients, receiver := startNodeClients(s), st.NewReceiver(t)
		createDestination(t, s, "d", receiver.URL, `"rateLimit":0.01,"retry":{"delays":[]}`)
		publishNumberedEvents(t, 1, 6, nodeClients...)
		for sentCount := 1; sentCount <= 3; sentCount++ {
			st.WaitForDelivery(t, nodeClients[0], tidings.DeliveryQuery{Event: receiver.WaitForRequest().Header.Get("webhook-id")}, 1)
			requirePatchSucceeds(t, s, fmt.Sprintf(`{"description":"an update does not reset the rate limiter: %d"}`, sentCount))
			testutil.AssertEqual(t, "request count", len(receiver.ListRequests()), sentCount)
			s.AdvanceClock(100 * time.Second)
		}
		receiver.WaitForRequest()
		requirePatchSucceeds(t, s, `{"rateLimit":null}`)
		st.WaitForEmptyQueue(t, nodeClients[0])
		var startSeconds []int64
		for _, id := range listEventIDs(receiver.ListRequests()) {
			delivery := st.WaitForDelivery(t, nodeClients[0], tidings.DeliveryQuery{Event: id, State: tidings.Succeeded}, 1)
			testutil.AssertEqual(t, "attempt count", delivery.AttemptCount, 1)
			startSeconds = append(startSeconds, delivery.Attempts[0].StartedAt.Unix())
		}
		testutil.AssertEqual(t, "request count", len(startSeconds), 6)
		for i := 1; i < 4; i++ {
			if intervalSeconds := startSeconds[i] - startSeconds[i-1]; intervalSeconds < 90 {
				t.Errorf("request %d started %d s after the previous one, expected 100", i+1, intervalSeconds)
			}
		}
	})
}

func TestMaxInFlight_Backlog_IsReachedAndNeverExceeded(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		nodeClients, receiver := startNodeClients(s), st.NewReceiver(t)
		createDestination(t, s, "d", receiver.URL, `"maxInFlight":3,"timeout":"2m"`)
		var inFlightCount atomic.Int32
		releaseResponse := make(chan struct{})
		receiver.SetHandler(func(http.ResponseWriter, st.Request) {
			defer inFlightCount.Add(-1)
			if count := inFlightCount.Add(1); count > 3 {
				t.Errorf("inFlightCount=%d, expected at most 3", count)
			}
			select {
			case <-releaseResponse:
			case <-t.Context().Done():
			}
		})
		const eventCount = 20
		publishNumberedEvents(t, 1, eventCount, nodeClients...)
		for responseCount := 1; responseCount <= eventCount; responseCount++ {
			releaseResponse <- struct{}{}
			testutil.WaitUntil(t, "maxInFlight requests are in flight", func() bool { return len(receiver.ListRequests()) >= min(responseCount+3, eventCount) })
		}
		st.WaitForEmptyQueue(t, nodeClients[0])
		testutil.AssertEqual(t, "request count", len(receiver.ListRequests()), eventCount)
	})
}

func TestTimeoutAndRetry_SetByOperator_OverrideProfile(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	client := s.Client.For("acme")
	createDestination(t, s, "d", receiver.URL, `"timeout":"50ms","retry":{"delays":["10ms","0s"]}`)
	release := receiver.BlockResponses()
	delivery := st.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: publishAndWaitForAttempt(t, s, "d").EventID, State: tidings.Failed}, 1)
	testutil.AssertEqual(t, "outcome", fmt.Sprint(delivery.AttemptCount, " ", delivery.LastFailure, " ", delivery.Reason), "3 timeout retries_exhausted")
	testutil.AssertEqual(t, "the attempt ended before the profile's 15 s timeout", delivery.Attempts[0].DurationMs < 10_000, true)
	release()

	receiver.SetStatus(http.StatusInternalServerError)
	requirePatchSucceeds(t, s, `{"timeout":null,"retry":{"delays":[]}}`)
	testutil.AssertEqual(t, "state with no retries", publishAndWaitForAttempt(t, s, "d").State, tidings.Failed)
	if responseBody := requirePatchSucceeds(t, s, `{"retry":null}`).Body; strings.Contains(responseBody, "timeout") || strings.Contains(responseBody, "retry") {
		t.Errorf("responseBody=%s, expected no timeout or retry override", responseBody)
	}
	testutil.AssertEqual(t, "state with the profile's retry policy", publishAndWaitForAttempt(t, s, "d").State, tidings.Pending)
}

func TestPatchDestination_InvalidOrForbiddenOption_IsRejected(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	createDestination(t, s, "d", st.NewReceiver(t).URL, `"timeout":"30s","retry":{"delays":["1m"]}`)
	for body, field := range map[string]string{`{"rateLimit":-1}`: "rateLimit", `{"rateLimit":1e9}`: "rateLimit", `{"rateLimit":"5"}`: "rateLimit",
		`{"maxInFlight":-1}`: "maxInFlight", `{"maxInFlight":1025}`: "maxInFlight", `{"timeout":"3m"}`: "timeout", `{"timeout":30}`: "timeout",
		`{"retry":{"delays":["-1s"]}}`: "retry.delays", `{"retry":{"first":"1s"}}`: "retry.first", `{"ordered":"yes"}`: "ordered",
		`{"url":null}`: "url", `{"profile":null}`: "profile", `{"state":null}`: "state", `{"kind":"slack"}`: "kind"} {
		assertProblem(t, patchDestination(s, "d", body), http.StatusUnprocessableEntity, field)
	}

	tenantAuthorization := "Authorization: Bearer " + testutil.RequireValue(s.Client.For("acme").CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleTenant}))(t).Key
	for body, field := range map[string]string{`{"timeout":"1m"}`: "timeout", `{"timeout":null}`: "timeout", `{"retry":{"delays":[]}}`: "retry",
		`{"retry":null}`: "retry", `{"maxInFlight":33}`: "maxInFlight"} {
		assertProblem(t, patchDestination(s, "d", body, tenantAuthorization), http.StatusForbidden, field)
	}
	requirePatchSucceeds(t, s, `{"timeout":"30s","retry":{"delays":["1m"]},"maxInFlight":4,"rateLimit":2,"ordered":true}`, tenantAuthorization)
}
