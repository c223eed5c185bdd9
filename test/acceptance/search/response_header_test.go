package search_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// deliverWithResponseHeaders delivers an event of the subject "ann" to a receiver that sets headers.
func deliverWithResponseHeaders(t *testing.T, client *tidings.Client) tidings.Delivery {
	_, receiver := st.CreateReceiverDestination(t, client, tidings.DestinationChange{})
	receiver.SetHandler(func(w http.ResponseWriter, _ st.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Set-Cookie", "session=secret")
		w.Header().Set("X-Request-Id", "req:1")
		fmt.Fprint(w, "stored")
	})
	publishData(t, client, "a", `{}`, "ann")
	return st.WaitForDelivery(t, client, tidings.DeliveryQuery{}, 1)
}

func checkResponseHeaders(t *testing.T, s *st.Server, tenant string) {
	client := s.Client.For(tenant)
	delivery := deliverWithResponseHeaders(t, client)
	testutil.AssertEqual(t, "body", delivery.Attempts[0].Response, "stored")
	testutil.AssertEqual(t, "headers", fmt.Sprint(delivery.Attempts[0].ResponseHeaders),
		fmt.Sprint(map[string]string{"Content-Type": "text/plain", "Set-Cookie": tidings.Masked, "X-Request-Id": "req:1"}))

	suppressSubject(t, client, tidings.NewSuppression{Subject: "ann", Erase: true})
	erased := testutil.RequireValue(client.Delivery(t.Context(), delivery.ID))(t)
	testutil.AssertEqual(t, "header count after erasure", len(erased.Attempts[0].ResponseHeaders), 0)
}

func TestResponseHeaders_ResponseKeptIsZero_AreNotStored(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, func(config *server.Config) { config.Limits.ResponseKept = 0 })
	testutil.AssertEqual(t, "header count", len(deliverWithResponseHeaders(t, s.Client.For("acme")).Attempts[0].ResponseHeaders), 0)
}
