package delivery

import (
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestServer_DatabaseUnavailable_Returns503UntilRecovery(t *testing.T) {
	t.Parallel()
	postgres := pgtest.StartServer(t)
	s := servertest.StartServer(t, servertest.WithDatabase(postgres.CreateDatabase(t)))
	client := s.Client.For("acme")
	_, receiver := servertest.CreateReceiverDestination(t, client, destinationChange{Timeout: longTimeout})
	key := testutil.RequireValue(client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RolePublisher}))(t).Key
	release := receiver.BlockResponses()
	publishEvents(t, client, 5, nil)
	receiver.WaitForRequest()
	s.SendRequest("GET /metrics", "")

	postgres.StopServer(t)
	release() // the result cannot be committed until the database restarts
	for _, actual := range []servertest.Response{
		s.SendRequest("POST /v1/events?tenant=acme", `{"id":"rejected","type":"a","data":{}}`),
		s.SendRequest("POST /v1/events", `{"id":"rejected","type":"a","data":{}}`, "Authorization: Bearer "+key),
		s.SendRequest("POST /v1/keys", `{"role":"admin"}`), s.SendRequest("GET /v1/deliveries", ""), s.SendRequest("GET /readyz", ""),
	} {
		if actual.Status != http.StatusServiceUnavailable || actual.Header.Get("Retry-After") == "" {
			t.Errorf("status=%d, body=%s and Retry-After=%q, expected 503 with Retry-After", actual.Status, actual.Body, actual.Header.Get("Retry-After"))
		}
	}
	if actual := s.SendRequest("GET /healthz", ""); actual.Status != http.StatusOK {
		t.Errorf("/healthz status=%d, expected 200", actual.Status)
	}
	if metrics := s.SendRequest("GET /metrics", "").Body; !regexp.MustCompile(`(?m)^tidings_oldest_due_age_seconds 0?\.?0*[1-9]`).MatchString(metrics) {
		t.Error("tidings_oldest_due_age_seconds is missing or 0, expected a positive value")
	}

	client.Retries = 20
	postgres.RestartServer(t)
	servertest.PublishEvent(t, client, tidings.Event{ID: "f0"})
	postgres.TerminateConnections(t)
	servertest.PublishEvent(t, client, tidings.Event{ID: "f1"})
	servertest.WaitForEmptyQueue(t, client)
	testutil.WaitUntil(t, "/readyz returns 200", func() bool { return s.SendRequest("GET /readyz", "").Status == http.StatusOK })
	// An outage longer than the node's lease may repeat an attempt.
	if actual := slices.Compact(slices.Sorted(slices.Values(listReceivedIDs(receiver)))); !slices.Equal(actual, []string{"e0", "e1", "e2", "e3", "e4", "f0", "f1"}) {
		t.Errorf("received IDs=%v, expected e0 to e4, f0 and f1", actual)
	}
}
