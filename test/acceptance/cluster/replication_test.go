package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

// sendCancellingWaits returns the status of a request, while it cancels every wait for the standby of primary.
func sendCancellingWaits(t *testing.T, primary *pgtest.Server, send func() servertest.Response) int {
	statuses := make(chan int, 1)
	go func() { statuses <- send().Status }()
	testutil.WaitUntil(t, "the request has a response", func() bool {
		primary.CancelStandbyWaits(t)
		return len(statuses) > 0
	})
	return <-statuses
}

func TestGuaranteeDurability_SynchronousStandbyDown_AcknowledgesNoRepeat(t *testing.T) {
	t.Parallel()
	primary := pgtest.StartServer(t)
	url := primary.CreateDatabase(t)
	standby := primary.StartSynchronousStandby(t)
	node := servertest.StartServer(t, servertest.WithDatabase(url))
	client := node.Client.For("acme")
	key := testutil.RequireValue(client.CreateKey(t.Context(), tidings.NewKey{Role: tidings.RoleReader}))(t)
	suppression := testutil.RequireValue(client.Suppress(t.Context(), tidings.NewSuppression{Subject: "bob"}))(t)
	testutil.RequireValue(client.Report(t.Context(), "alert", "db", tidings.Report{Data: []byte(`{"rule":"down","summary":"Down","url":"https://example.com"}`)}))(t)
	requests := []struct {
		line, body     string
		headers        []string
		expectedStatus int // of a repeat, once the standby is back
	}{
		{"POST /v1/events?tenant=acme", `{"id":"first","type":"order.created","data":{}}`, nil, http.StatusAccepted},
		{"POST /v1/events?tenant=acme", `{"type":"order.created","data":{}}`, []string{"Idempotency-Key: publish"}, http.StatusAccepted},
		{"POST /v1/conditions/alert/db/close?tenant=acme", `{}`, nil, http.StatusOK},
		{"POST /v1/keys?tenant=acme", `{"role":"reader"}`, []string{"Idempotency-Key: key"}, http.StatusCreated},
		{"DELETE /v1/keys/" + key.ID + "?tenant=acme", "", nil, http.StatusNotFound},
		{"DELETE /v1/suppressions/" + suppression.ID, "", nil, http.StatusNotFound},
	}

	standby.StopServer(t)
	for _, r := range requests {
		for attempt := range 2 {
			status := sendCancellingWaits(t, primary, func() servertest.Response { return node.SendRequest(r.line, r.body, r.headers...) })
			testutil.AssertEqual(t, fmt.Sprintf("status of %s %s, attempt %d", r.line, r.body, attempt+1), status, http.StatusServiceUnavailable)
		}
	}
	standby.RestartServer(t)
	for _, r := range requests {
		testutil.AssertEqual(t, "status of "+r.line+" with the standby", node.SendRequest(r.line, r.body, r.headers...).Status, r.expectedStatus)
	}

	node.StopGracefully()
	primary.StopServer(t)
	standby.PromoteStandby(t)
	promoted := openSession(t, strings.Replace(url, primary.GetAddress(), standby.GetAddress(), 1))
	testutil.AssertEqual(t, "event count after promotion", promoted.queryInt(`SELECT count(*) FROM events`), 4)
}
