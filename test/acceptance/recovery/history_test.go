package recovery_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/auth"
	"github.com/tidings/tidings/internal/testutil"
	. "github.com/tidings/tidings/internal/testutil/servertest" //nolint:revive // as in main_test.go
)

var storedEventCount = flag.Int("stored", 10_000, "number of 1 KB events to store before the benchmarks run")

const (
	smallTenantCount = 100
	rareEventCount   = 5
)

// A history describes a populated database. Its rare events are the oldest, which is the worst case for a newest-first list.
type history struct {
	midpoint time.Time
}

// buildHistoryEvent returns the event at index n of a history. The tenant big has 80% of them, of which one in 16 fails.
// The others share the rest, and one of them, "backlogged", has 5% of all events, all pending.
func buildHistoryEvent(n int) tidings.Event {
	e := tidings.Event{Tenant: "big", ID: "e" + strconv.Itoa(n), Type: "order.created"}
	switch {
	case n < rareEventCount:
		e.Type = "rare.moved"
	case n < 2*rareEventCount:
		e.Type = "rare.paused"
	case n < 3*rareEventCount:
		e.Classification = tidings.Baseline
	case n%20 == 0:
		e.Type = "order.refunded"
	case n%20 == 1:
		e.Tenant = "backlogged"
	case n%20 < 5:
		e.Tenant = "small-" + strconv.Itoa(n/20%smallTenantCount)
	case n%20 < 7:
		e.Subjects, e.Novelty = []string{"common-subject", "user-" + strconv.Itoa(n)}, map[string]string{"channel": strconv.Itoa(n % 997)}
	}
	return e
}

func populateHistory(b *testing.B, s *Server) (h history) {
	createHistoryDestinations(b, s)
	data := buildPaddedData(1000)
	for n := 0; n < *storedEventCount; {
		if n <= *storedEventCount/2 {
			h.midpoint = s.Service.GetTime()
		}
		batch := make([]tidings.Event, min(1000, *storedEventCount-n))
		for i := range batch {
			batch[i] = buildHistoryEvent(n + i)
			batch[i].Data = data
		}
		testutil.RequireValue(s.Service.PublishBatch(auth.NewSystemCaller(""), tidings.Batch{Events: batch}))(b)
		n += len(batch)
		if n%10_000 == 0 || n == *storedEventCount {
			waitForDueDeliveries(b, s)
		}
	}
	for n := range min(*storedEventCount/100, 2000) {
		testutil.RequireValue(s.Client.For("big").Report(b.Context(), "coverage", strconv.Itoa(n), tidings.Report{Data: []byte(`{"status":"lagging"}`)}))(b)
	}
	for n := range 100 {
		big := s.Client.For("big")
		testutil.RequireValue(big.Suppress(b.Context(), tidings.NewSuppression{Subject: "absent-" + strconv.Itoa(n)}))(b)
		testutil.RequireValue(big.CreateKey(b.Context(), tidings.NewKey{Role: tidings.RoleReader}))(b)
		testutil.RequireValue(big.StartReplay(b.Context(), tidings.ReplayRange{Since: distantPast, Until: distantPast.Add(day)}))(b)
	}
	waitForDueDeliveries(b, s)
	return h
}

func waitForDueDeliveries(b *testing.B, s *Server) {
	testutil.WaitUntil(b, "no delivery is due", func() bool { return testutil.RequireValue(s.Store.GetBacklog(b.Context()))(b).OldestDueAt.IsZero() })
}

func createHistoryDestinations(b *testing.B, s *Server) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // a read error is recorded as a failed attempt
		if r.URL.Path == "/moved" {
			w.WriteHeader(http.StatusFound)
		}
	}))
	b.Cleanup(receiver.Close)
	createDestination := func(tenant, id, eventType string, settings tidings.DestinationChange) {
		settings.URL, settings.EventTypes = new(receiver.URL+"/"+id), &[]string{eventType}
		testutil.RequireValue(s.Client.For(tenant).CreateDestination(b.Context(), tidings.NewDestination{ID: id, DestinationChange: settings}))(b)
	}
	createDestination("big", "main", "order.created", activeSettings)
	createDestination("big", "disabled", "order.refunded", disabledSettings)
	createDestination("big", "paused", "rare.paused", pausedSettings)
	createDestination("big", "moved", "rare.moved", tidings.DestinationChange{Profile: new("mosaic")})
	createDestination("big", "filtered", "order.*", tidings.DestinationChange{Filter: &tidings.Filter{Path: "absent", Exists: new(true)}})
	createDestination("backlogged", "main", "*", pausedSettings)
	for n := range smallTenantCount {
		createDestination(fmt.Sprint("small-", n), "main", "*", activeSettings)
	}
}
