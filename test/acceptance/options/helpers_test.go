// Package options tests a destination's options, the proxy and the outbox against a running server.
package options

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // these tests are not CPU-bound; the command line overrides this default
	os.Exit(pgtest.RunTests(m))
}

// createDestination creates a destination of tenant acme. members is appended to the JSON request body.
func createDestination(t *testing.T, s *st.Server, id, url, members string) {
	t.Helper()
	if response := s.SendRequest("POST /v1/destinations?tenant=acme", fmt.Sprintf(`{"id":%q,"url":%q,%s}`, id, url, members)); response.Status != http.StatusCreated {
		t.Fatalf("create with %s: status=%d body=%s, expected 201", members, response.Status, response.Body)
	}
}

func patchDestination(s *st.Server, id, body string, headers ...string) st.Response {
	return s.SendRequest("PATCH /v1/destinations/"+id+"?tenant=acme", body, headers...)
}

// requirePatchSucceeds patches the destination with id "d".
func requirePatchSucceeds(t *testing.T, s *st.Server, body string, headers ...string) st.Response {
	t.Helper()
	response := patchDestination(s, "d", body, headers...)
	if response.Status != http.StatusOK {
		t.Fatalf("patch with %s: status=%d body=%s, expected 200", body, response.Status, response.Body)
	}
	return response
}

// publishAndWaitForAttempt publishes an event and returns its delivery to destinationID, after the first attempt.
func publishAndWaitForAttempt(t *testing.T, s *st.Server, destinationID string) tidings.Delivery {
	t.Helper()
	client := s.Client.For("acme")
	return st.WaitForDelivery(t, client, tidings.DeliveryQuery{Event: st.PublishEvent(t, client, tidings.Event{}), Destination: destinationID}, 1)
}

// publishNumberedEvents publishes events with the ids first to last, using clients round-robin.
func publishNumberedEvents(t *testing.T, first, last int, clients ...*tidings.Client) {
	t.Helper()
	for i := first; i <= last; i++ {
		st.PublishEvent(t, clients[i%len(clients)], tidings.Event{ID: fmt.Sprint(i)})
	}
}

// startNodeClients starts a peer node, except on SQLite, and returns a client of tenant acme for each node.
func startNodeClients(s *st.Server) []*tidings.Client {
	clients := []*tidings.Client{s.Client.For("acme")}
	if peer := s.StartPeer(); peer != s {
		clients = append(clients, peer.Client.For("acme"))
	}
	return clients
}

func listEventIDs(requests []st.Request) (ids []string) {
	for _, r := range requests {
		ids = append(ids, r.Header.Get("webhook-id"))
	}
	return ids
}

func assertProblem(t *testing.T, response st.Response, expectedStatus int, expectedField string) {
	t.Helper()
	var problem tidings.Problem
	if json.Unmarshal([]byte(response.Body), &problem) != nil || response.Status != expectedStatus || problem.Field != expectedField {
		t.Errorf("status=%d body=%.300s, expected status %d with field %q", response.Status, response.Body, expectedStatus, expectedField)
	}
}
