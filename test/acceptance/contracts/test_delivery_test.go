package contracts

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestTestDelivery_Failed_IsListedButNotInFeedOrRetried(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "standard")
		c.receiver.SetStatus(http.StatusGone)
		goneDelivery := c.sendTestDelivery(tidings.Test{})
		testutil.AssertEqual(t, "destination state after a test receives 410", c.getDestination().State, tidings.Active)
		c.receiver.SetStatus(http.StatusInternalServerError)
		failedDelivery := c.sendTestDelivery(tidings.Test{})
		if !failedDelivery.Test || failedDelivery.Reason != tidings.TestFailed || len(failedDelivery.Attempts) != 1 || failedDelivery.Attempts[0].Status != 500 || goneDelivery.State != tidings.Failed {
			t.Errorf("expected two failed tests, the second with one attempt of status 500: first=%+v second=%+v", goneDelivery, failedDelivery)
		}
		testutil.AssertEqual(t, "delivery count", len(testutil.CollectAll(t, c.Deliveries(t.Context(), tidings.DeliveryQuery{}))), 2)
		testutil.AssertEqual(t, "feed event count", len(testutil.RequireValue(c.Feed(t.Context(), tidings.FeedQuery{Alerts: true}))(t).Data), 0)
		testutil.AssertEqual(t, "event count", len(testutil.CollectAll(t, c.Events(t.Context(), tidings.EventQuery{}))), 0)
		_, err := c.Event(t.Context(), failedDelivery.EventID, "")
		assertProblem(t, err, http.StatusNotFound, tidings.CodeNotFound, "")
		_, err = c.ReplayDelivery(t.Context(), failedDelivery.ID)
		assertProblem(t, err, http.StatusConflict, tidings.CodeConflict, "")

		c.receiver.SetStatus(http.StatusOK)
		s.AdvanceClock(time.Hour)
		c.waitForAttempts(c.publishEvent(tidings.Event{}), 1)
		testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 3)
	})
}

func TestTestDelivery_AnyDestinationState_IsSentOnce(t *testing.T) {
	t.Parallel()
	c := newCustomer(t, st.StartServer(t), "standard")
	for _, state := range []tidings.DestinationState{tidings.Active, tidings.Paused, tidings.Disabled} {
		c.applyChange(tidings.DestinationChange{State: &state, EventTypes: &[]string{"other"}})
		ctx := tidings.WithIdempotencyKey(t.Context(), string(state))
		first := testutil.RequireValue(c.TestDestination(ctx, c.ID, tidings.Test{}))(t)
		replayed := testutil.RequireValue(c.TestDestination(ctx, c.ID, tidings.Test{}))(t)
		testutil.AssertEqual(t, "state", first.State, tidings.Succeeded)
		testutil.AssertEqual(t, "delivery id of the replayed response", replayed.ID, first.ID)
	}
	testutil.AssertEqual(t, "request count", len(c.receiver.ListRequests()), 3)
}

func TestTestDelivery_ManyRequests_AreRateLimitedPerTenant(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "standard")
	var err error
	for i := 0; err == nil && i < 200; i++ {
		_, err = c.TestDestination(t.Context(), c.ID, tidings.Test{})
	}
	assertProblem(t, err, http.StatusTooManyRequests, tidings.CodeRateLimited, "")
	testutil.AssertEqual(t, "request count >= 30", len(c.receiver.ListRequests()) >= 30, true)
	newCustomer(t, s, "mosaic").sendTestDelivery(tidings.Test{})
	s.AdvanceClock(time.Minute)
	c.sendTestDelivery(tidings.Test{})
}

func TestTestDelivery_EventTypeExample_HasTestMark(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, "eventTypes: {order.paid: {example: {summary: Paid in full}}, order.bare: {description: None}}"))
	for profile, mark := range map[string]string{"standard": `"test":true`, "foreshock": `"webhook_test":true`, "github": `"webhook_test":true`,
		"stripe": `"livemode":false`, "mosaic": `"object":"webhook_test"`, "mosaicdeck": `"state":"test"`} {
		c := newCustomer(t, s, profile)
		c.sendTestDelivery(tidings.Test{EventType: "order.paid"})
		if body := string(c.assertSigned(c.receiver.WaitForRequest()).Body); !strings.Contains(body, mark) || !strings.Contains(body, `"summary":"Paid in full"`) {
			t.Errorf("profile=%s: body=%s, expected the example and %s", profile, body, mark)
		}
		for _, typeWithoutExample := range []string{"order.bare", "unknown"} {
			_, err := c.TestDestination(t.Context(), c.ID, tidings.Test{EventType: typeWithoutExample})
			assertProblem(t, err, http.StatusUnprocessableEntity, tidings.CodeInvalid, "eventType")
		}
	}
}
