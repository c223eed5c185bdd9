package console_test

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/pgtest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

var eventCountFlag = flag.Int("events", 20_000, "number of events that BenchmarkPages stores during setup")

// populateDatabase stores events of 1 KB for 25 tenants. A tenth are delivered; of the rest, half are pending and half are dead letters.
func populateDatabase(b *testing.B, s *servertest.Server) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	b.Cleanup(receiver.Close)
	const tenantCount = 25
	for i := range tenantCount {
		for _, state := range []tidings.DestinationState{tidings.Active, tidings.Paused, tidings.Disabled} {
			testutil.RequireValue(s.Service.CreateDestination(b.Context(), auth.NewSystemCaller(fmt.Sprint("t", i)), tidings.NewDestination{ID: string(state),
				URL: &receiver.URL, State: &state, EventTypes: &[]string{string(state)}}))(b)
		}
	}
	batch := make([]tidings.Event, 1000)
	for i := range batch {
		batch[i] = tidings.Event{Tenant: fmt.Sprint("t", i%tenantCount), Type: []string{"paused", "disabled"}[i%2], Data: []byte(`{"a":"` + strings.Repeat("x", 1000) + `"}`)}
		if i < len(batch)/10 {
			batch[i].Type = "active"
		}
	}
	for range *eventCountFlag / len(batch) {
		testutil.RequireValue(s.Service.PublishBatch(auth.NewSystemCaller(""), tidings.Batch{Events: batch}))(b)
	}
	testutil.WaitUntil(b, "no delivery is due", func() bool { return testutil.RequireValue(s.Store.GetBacklog(b.Context()))(b).OldestDueAt.IsZero() })
}

func BenchmarkPages(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, servertest.StartServer(b)) })
	b.Run("postgres", func(b *testing.B) {
		benchmarkPages(b, servertest.StartServer(b, servertest.WithDatabase(pgtest.CreateDatabase(b))))
	})
}

func benchmarkPages(b *testing.B, s *servertest.Server) {
	populateDatabase(b, s)
	sessionCookie := newOperatorClient(b, s).cookie
	delivery := testutil.RequireValue(s.Service.ListDeliveries(b.Context(), auth.NewSystemCaller("t1"), tidings.DeliveryQuery{Destination: "active"}))(b).Data[0]
	ids := strings.NewReplacer("DELIVERY", delivery.ID, "EVENT", delivery.EventID)
	for _, target := range []string{"/", "/?period=30d", "/?tenant=t1", "/tenants", "/destinations", "/destinations/paused?tenant=t1",
		"/destinations/disabled?tenant=t1", "/events", "/events?type=absent&tenant=t1", "/events/EVENT?tenant=t1", "/deliveries",
		"/deliveries?state=succeeded&destination=paused&tenant=t1", "/deliveries?state=pending&destination=active&tenant=t1", "/deliveries/DELIVERY",
		"/dead-letters", "/dead-letters?tenant=t1", "/conditions", "/find?id=absent", "/verify", "/reference"} {
		b.Run(strings.ReplaceAll(target, "/", " "), func(b *testing.B) {
			for client := (&testClient{t: b, server: s, cookie: sessionCookie}); b.Loop(); {
				client.getPage(ids.Replace(target))
			}
		})
	}
}
