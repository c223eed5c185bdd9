package contracts

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/store"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// startNodePair returns a client for each of two nodes. On SQLite, both use the same node.
func startNodePair(s *st.Server, tenant string) [2]*tidings.Client {
	return [2]*tidings.Client{s.Client.For(tenant), s.StartPeer().Client.For(tenant)}
}

// Changes alternate between the nodes, so that some are made on the node that does not own the destination.
func TestGuarantee_DestinationChanged_EveryLaterAttemptUsesNewConfig(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaic")
		nodes := startNodePair(s, "mosaic")
		stop := startBackgroundPublishers(t, nodes)
		for round := range 12 {
			c.Client = nodes[round%2]
			secret := c.rotateSigningSecret(tidings.Rotation{}).SigningSecret
			path := fmt.Sprint("/", round)
			reflectsChange := func(r st.Request) bool { return hasValidSignature("mosaic", r, secret) }
			assertNextAttempts(t, c, nodes, "a rotation", reflectsChange)
			c.applyChange(tidings.DestinationChange{URL: new(c.receiver.URL + path)})
			assertNextAttempts(t, c, nodes, "a new URL", func(r st.Request) bool { return r.Target == path })

			c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
			pausedEventIDs := []string{st.PublishEvent(t, nodes[0], tidings.Event{}), st.PublishEvent(t, nodes[1], tidings.Event{})}
			secret = c.rotateSigningSecret(tidings.Rotation{}).SigningSecret // a request sent during the pause would not verify with this secret
			c.applyChange(tidings.DestinationChange{State: new(tidings.Active)})
			for _, id := range pausedEventIDs {
				testutil.AssertEqual(t, "attempt was made after the pause", reflectsChange(c.waitForEventRequest(id, 1)), true)
			}
		}
		stop()
		for _, node := range nodes {
			c.Client = node
			assertRetryUsesCurrentConfig(t, s, c)
		}
	})
}

// The dispatcher reads the destination and then its queue. A destination change and a later event can both commit
// between the reads.
func TestLoadJobs_StaleDestination_ReturnsNoJob(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, reader := newCustomer(t, s, "mosaic"), s.Store.NewReader(t.Context())
		staleDestination := testutil.RequireValue(reader.GetDestination("mosaic", c.ID))(t)
		c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
		deliveryKey, _ := domain.ParseDeliveryID(c.waitForAttempts(c.publishEvent(tidings.Event{}), 0).ID)
		// The index is the expected job count: 0 with the stale destination, 1 with the current one.
		for expectedJobCount, destination := range []store.DestinationWithHealth{staleDestination, testutil.RequireValue(reader.GetDestination("mosaic", c.ID))(t)} {
			jobs := testutil.RequireValue(reader.LoadJobs([]domain.DeliveryKey{deliveryKey}, map[domain.DestinationKey]store.DestinationWithHealth{deliveryKey.Destination: destination}))(t)
			testutil.AssertEqual(t, "job count", len(jobs), expectedJobCount)
		}
	})
}

// startBackgroundPublishers publishes up to 5,000 events through each node, until stop is called.
func startBackgroundPublishers(t *testing.T, nodes [2]*tidings.Client) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var publishers sync.WaitGroup
	for _, node := range nodes {
		publishers.Go(func() {
			for i := 0; i < 5000 && ctx.Err() == nil; i++ {
				if _, err := node.Publish(ctx, tidings.Event{Type: "steady", Data: []byte(`{}`)}); err != nil && ctx.Err() == nil {
					t.Error(err)
				}
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	stop = func() { cancel(); publishers.Wait() }
	t.Cleanup(stop)
	return stop
}

func assertNextAttempts(t *testing.T, c *customer, nodes [2]*tidings.Client, change string, reflectsChange func(st.Request) bool) {
	t.Helper()
	for _, id := range []string{st.PublishEvent(t, nodes[0], tidings.Event{}), st.PublishEvent(t, nodes[1], tidings.Event{})} {
		testutil.AssertEqual(t, "attempt reflects "+change, reflectsChange(c.waitForEventRequest(id, 1)), true)
	}
}

// waitForEventRequest returns the request of an event's attempt attemptNumber, counted from 1.
func (c *customer) waitForEventRequest(eventID string, attemptNumber int) st.Request {
	c.t.Helper()
	var requests []st.Request
	testutil.WaitUntil(c.t, "the receiver has the request", func() bool {
		requests = nil
		for _, r := range c.receiver.ListRequests() {
			if r.Header.Get("mosaic-event-id") == eventID {
				requests = append(requests, r)
			}
		}
		return len(requests) >= attemptNumber
	})
	return requests[attemptNumber-1]
}

func assertRetryUsesCurrentConfig(t *testing.T, s *st.Server, c *customer) {
	c.receiver.SetHandler(func(w http.ResponseWriter, r st.Request) {
		if strings.Contains(string(r.Body), "fails.first") && r.Target != "/moved" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	c.applyChange(tidings.DestinationChange{URL: &c.receiver.URL})
	subject := "person:" + c.rotateSigningSecret(tidings.Rotation{}).SigningSecret
	retried, suppressed := c.publishEvent(tidings.Event{Type: "fails.first"}), c.publishEvent(tidings.Event{Type: "fails.first", Subjects: []string{subject}})
	c.waitForAttempts(retried, 1)
	c.waitForAttempts(suppressed, 1)

	c.applyChange(tidings.DestinationChange{State: new(tidings.Paused)})
	advanceClockTo(t, s, s.Service.GetTime().Add(time.Minute))
	testutil.RequireValue(c.Suppress(t.Context(), tidings.NewSuppression{Subject: subject}))(t)
	secret := c.rotateSigningSecret(tidings.Rotation{}).SigningSecret
	c.applyChange(tidings.DestinationChange{URL: new(c.receiver.URL + "/moved"), State: new(tidings.Active)})

	r := c.waitForEventRequest(retried, 2)
	testutil.AssertEqual(t, "retry target", r.Target, "/moved")
	testutil.AssertEqual(t, "retry is signed with the new secret", hasValidSignature("mosaic", r, secret), true)
	testutil.AssertEqual(t, "attempt count of the suppressed event", c.waitForFailure(suppressed).AttemptCount, 1)
}
