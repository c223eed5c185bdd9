package servertest

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
)

// NewRetrySchedule returns a schedule with these delays. With no delays, the first failed attempt fails the delivery.
func NewRetrySchedule(delays ...time.Duration) *tidings.Retry {
	retry := &tidings.Retry{Delays: []tidings.Duration{}}
	for _, delay := range delays {
		retry.Delays = append(retry.Delays, tidings.Duration(delay))
	}
	return retry
}

// CreateReceiverDestination creates a destination whose URL is that of a new Receiver.
func CreateReceiverDestination(t testing.TB, client *tidings.Client, settings tidings.DestinationChange) (tidings.Destination, *Receiver) {
	t.Helper()
	receiver := NewReceiver(t)
	settings.URL = &receiver.URL
	return testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{DestinationChange: settings}))(t), receiver
}

// PublishEvent publishes event and returns its id. Type defaults to order.created, and Data to an empty object.
func PublishEvent(t testing.TB, client *tidings.Client, event tidings.Event) string {
	t.Helper()
	if event.Type == "" {
		event.Type = "order.created"
	}
	if event.Data == nil {
		event.Data = []byte(`{}`)
	}
	return testutil.RequireValue(client.Publish(t.Context(), event))(t).ID
}

// WaitForDelivery waits until query matches a delivery with at least minAttemptCount attempts, and returns it with its attempts.
func WaitForDelivery(t testing.TB, client *tidings.Client, query tidings.DeliveryQuery, minAttemptCount int) (delivery tidings.Delivery) {
	t.Helper()
	testutil.WaitUntil(t, fmt.Sprintf("a delivery matches %+v with AttemptCount>=%d", query, minAttemptCount), func() bool {
		for _, delivery = range testutil.CollectAll(t, client.Deliveries(t.Context(), query)) {
			if delivery.AttemptCount >= minAttemptCount {
				return true
			}
		}
		return false
	})
	return testutil.RequireValue(client.Delivery(t.Context(), delivery.ID))(t)
}

// WaitForEmptyQueue waits until no delivery is pending.
func WaitForEmptyQueue(t testing.TB, client *tidings.Client) {
	t.Helper()
	testutil.WaitUntil(t, "no delivery is pending", func() bool {
		for _, err := range client.Deliveries(t.Context(), tidings.DeliveryQuery{State: tidings.Pending, Limit: 1}) {
			testutil.RequireNoError(t, err)
			return false
		}
		return true
	})
}

// StartPeer starts a second node, and waits until both list two members. On SQLite it returns s.
func (s *Server) StartPeer() *Server {
	s.t.Helper()
	if s.Config.Database == "" {
		return s
	}
	peer := s.StartNode()
	testutil.WaitUntil(s.t, "both nodes list two members", func() bool {
		return len(s.Node.GetMembership().Members) == 2 && len(peer.Node.GetMembership().Members) == 2
	})
	return peer
}
