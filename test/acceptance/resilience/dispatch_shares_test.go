package resilience

import (
	"net"
	"regexp"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// createHungDestinations gives the tenant "noisy" destinations whose listener never accepts a connection.
// Their timeout exceeds the test's, so a test that passes did not wait for one of them.
func createHungDestinations(t *testing.T, s *servertest.Server, destinationCount int) *tidings.Client {
	listener := testutil.RequireValue(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	client := s.Client.For("noisy")
	settings := tidings.DestinationChange{URL: new("http://" + listener.Addr().String()), Timeout: new(tidings.Duration(2 * testutil.DefaultTimeout))}
	for range destinationCount {
		testutil.RequireValue(client.CreateDestination(t.Context(), tidings.NewDestination{DestinationChange: settings}))(t)
	}
	return client
}

func assertNewDestinationIsServed(t *testing.T, s *servertest.Server, data []byte) {
	t.Helper()
	client := s.NewClientWithKey(servertest.AdminKey).For("quiet") // on a new connection
	servertest.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	servertest.PublishEvent(t, client, tidings.Event{Data: data})
	servertest.WaitForEmptyQueue(t, client)
}

func TestDispatch_HungDestinationsWithLargePayloads_ServesAnotherTenant(t *testing.T) {
	t.Parallel()
	data := buildRandomData(1<<20 - 1000)
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		servertest.PublishEvent(t, createHungDestinations(t, s, 150), tidings.Event{Data: data})
		testutil.WaitUntil(t, "at least 100 attempts are in flight", func() bool {
			return regexp.MustCompile(`(?m)^tidings_attempts_in_flight \d{3}$`).MatchString(s.SendRequest("GET /metrics", "").Body)
		})
		assertNewDestinationIsServed(t, s, data)
	}, func(c *server.Config) { c.Limits.MaxDestinations = 150 })
}
