package conditions_test

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestChatDestination_Repeated429_UsesNoRetry(t *testing.T) {
	const rejectedCount = 5 // the destination has 2 retries
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		for _, kind := range []tidings.Kind{tidings.Slack, tidings.Discord} {
			tenant, receiver := testTenant{t, tenant.server, string(kind)}, st.NewReceiver(t)
			receiver.SetHandler(func(w http.ResponseWriter, _ st.Request) {
				if len(receiver.ListRequests()) <= rejectedCount {
					w.Header().Set("Retry-After", "0.01")
					w.WriteHeader(http.StatusTooManyRequests)
				}
			})
			destination := tenant.createChatDestination(kind, receiver.URL+"/hooks/secret")
			st.PublishEvent(t, tenant.getClient(), tidings.Event{})
			delivery := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Destination: destination.ID}, rejectedCount+1)
			testutil.AssertEqual(t, string(kind)+" state", delivery.State, tidings.Succeeded)
		}
	})
}
