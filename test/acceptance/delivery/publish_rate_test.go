package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// allowOneEventPerTenant sets a rate at which no token is refilled during a test.
func allowOneEventPerTenant(config *server.Config) { config.Limits.PublishRate = 0.001 }

func TestPublishRate_MultiTenantBatchRejected_DebitsNoTenant(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		var events []string
		for i := range 20 {
			events = append(events, fmt.Sprintf(`{"tenant":"t%d","type":"order.created","data":{}}`, i))
		}
		testutil.AssertEqual(t, "status of the first event", s.SendRequest("POST /v1/events", events[19]).Status, http.StatusAccepted)
		response := s.SendRequest("POST /v1/events/batch", `{"events":[`+strings.Join(events, ",")+"]}")
		if response.Status != http.StatusTooManyRequests || !strings.Contains(response.Body, "tenant t19 ") {
			t.Errorf("status=%d body=%s, expected 429 for tenant t19", response.Status, response.Body)
		}
		response = s.SendRequest("POST /v1/events/batch", `{"events":[`+strings.Join(events[:19], ",")+"]}")
		testutil.AssertEqual(t, "status of the batch without t19", response.Status, http.StatusAccepted)
		testutil.AssertEqual(t, "status after the accepted batch", s.SendRequest("POST /v1/events", events[7]).Status, http.StatusTooManyRequests)
	}, allowOneEventPerTenant)
}

func TestPublishRate_IdempotentRepeatOverLimit_ReturnsStoredResponse(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for requestLine, body := range map[string]string{
			"POST /v1/events?tenant=a":                      `{"type":"order.created","data":{}}`,
			"POST /v1/events/batch":                         `{"events":[{"tenant":"b","type":"a.b","data":{}},{"tenant":"c","type":"a.b","data":{}}]}`,
			"POST /v1/conditions/alert/disk/close?tenant=d": `{}`,
			"POST /v1/ingest/alertmanager?tenant=e":         `{"alerts":[{"status":"firing","fingerprint":"f","labels":{}}]}`,
		} {
			first := s.SendRequest(requestLine, body, "Idempotency-Key: first")
			repeated := s.SendRequest(requestLine, body, "Idempotency-Key: first")
			if first.Status/100 != 2 || repeated.Status != first.Status || repeated.Body != first.Body {
				t.Errorf("%s: first=%d %s repeated=%d %s, expected the same 2xx response", requestLine, first.Status, first.Body, repeated.Status, repeated.Body)
			}
			testutil.AssertEqual(t, requestLine+" with a new key", s.SendRequest(requestLine, body, "Idempotency-Key: second").Status, http.StatusTooManyRequests)
		}
	}, allowOneEventPerTenant)
}
