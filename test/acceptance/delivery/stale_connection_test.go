package delivery

import (
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// openIdleConnections leaves connectionCount idle connections to receiver in the pool.
func openIdleConnections(t *testing.T, client *tidings.Client, receiver *servertest.Receiver, connectionCount int) {
	release := receiver.BlockResponses()
	for range connectionCount {
		servertest.PublishEvent(t, client, tidings.Event{})
		receiver.WaitForRequest()
	}
	release()
	servertest.WaitForEmptyQueue(t, client)
}

// abortReusedConnections aborts every request that does not arrive on a single-use connection.
func abortReusedConnections(w http.ResponseWriter, r servertest.Request) {
	if r.Header.Get("Connection") != "close" {
		abortConnection(w, r)
	}
}

func TestAttempt_StaleConnection_IsLoggedAndRepeatedWithoutUsingRetry(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, _ *servertest.Server, client *tidings.Client) {
		destination, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Retry: servertest.NewRetrySchedule()})
		openIdleConnections(t, client, receiver, 2)
		receiver.SetHandler(abortReusedConnections)
		delivery := waitForDeliveryState(t, client, servertest.PublishEvent(t, client, tidings.Event{}), tidings.Succeeded, 2)
		if len(delivery.Attempts) != 2 || delivery.Attempts[0].Failure != tidings.FailureConnection {
			t.Errorf("attempts=%+v, expected a connection failure and a success", delivery.Attempts)
		}
		testDelivery := testutil.RequireValue(client.TestDestination(t.Context(), destination.ID, tidings.Test{}))(t)
		testutil.AssertEqual(t, "state of a test delivery while a stale connection is pooled", testDelivery.State, tidings.Succeeded)
	})
}

func TestAttempt_ReceiverAbortsEveryRequest_ExhaustsRetries(t *testing.T) {
	runOnEachDatabase(t, func(t *testing.T, s *servertest.Server, client *tidings.Client) {
		_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Retry: servertest.NewRetrySchedule(time.Hour)})
		openIdleConnections(t, client, receiver, 1)
		receiver.SetHandler(abortConnection)
		id := servertest.PublishEvent(t, client, tidings.Event{})
		pending := waitForDeliveryState(t, client, id, tidings.Pending, 2)
		if pending.AttemptCount != 2 || pending.NextAttemptAt.Sub(pending.Attempts[1].StartedAt) < time.Hour {
			t.Fatalf("delivery=%+v, expected two connection failures followed by the full retry delay", pending)
		}
		s.AdvanceClock(2 * time.Hour)
		if failed := waitForDeliveryState(t, client, id, tidings.Failed, 3); len(failed.Attempts) != 3 || len(receiver.ListRequests()) != 4 {
			t.Errorf("requestCount=%d and attempts=%+v, expected 4 requests and 3 attempts", len(receiver.ListRequests()), failed.Attempts)
		}
	})
}
