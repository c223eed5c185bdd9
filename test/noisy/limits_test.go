package noisy

import (
	"context"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/binarytest"
	"github.com/tidings/tidings/internal/testutil/servertest"
)

func TestMain(m *testing.M) { os.Exit(binarytest.RunTests(m)) }

func hasMetric(s *servertest.Server, sample string) bool {
	return strings.Contains(s.SendRequest("GET /metrics", "").Body, sample+"\n")
}

func TestFeed_LongPollsBeyondTenantLimit_Get429WhileOthersGetEvent(t *testing.T) {
	servertest.RunOnEachDatabase(t, func(t *testing.T, s *servertest.Server) {
		for _, tenant := range []string{"noisy", "quiet"} {
			testutil.RequireValue(s.Client.SetTenant(t.Context(), tenant, tidings.TenantChange{}))(t)
		}
		ctx, cancel := context.WithCancel(t.Context())
		var polls sync.WaitGroup
		defer polls.Wait()
		defer cancel()
		for range 128 {
			polls.Go(func() {
				page, err := s.Client.For("noisy").Feed(ctx, tidings.FeedQuery{Wait: tidings.Duration(time.Minute)})
				if err != nil || len(page.Data) != 1 {
					t.Errorf("a long poll returned %d events and err=%v, expected one event", len(page.Data), err)
				}
			})
		}
		testutil.WaitUntil(t, "all long polls wait", func() bool { return hasMetric(s, `tidings_resource_usage{resource="long_polls"} 128`) })

		rejected := s.SendRequest("GET /v1/feed?tenant=noisy&wait=1s", "")
		testutil.AssertEqual(t, "status beyond the limit", rejected.Status, http.StatusTooManyRequests)
		testutil.AssertEqual(t, "Retry-After", rejected.Header.Get("Retry-After"), "1")
		testutil.AssertEqual(t, "rejection is counted", hasMetric(s, `tidings_resource_rejections_total{resource="long_polls"} 1`), true)
		testutil.AssertEqual(t, "status without wait", s.SendRequest("GET /v1/feed?tenant=noisy", "").Status, http.StatusOK)
		testutil.AssertEqual(t, "status for another tenant", s.SendRequest("GET /v1/feed?tenant=quiet&wait=1ms", "").Status, http.StatusOK)

		servertest.PublishEvent(t, s.Client.For("noisy"), tidings.Event{Type: "a", Data: []byte(`{}`)})
		polls.Wait()
	})
}
