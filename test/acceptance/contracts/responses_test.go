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

func TestDelivery_EachProfile_SignsEventsAndTests(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	for _, p := range s.Service.GetCatalog().ListProfiles() {
		c := newCustomer(t, s, p.Name)
		c.publishEvent(tidings.Event{Data: []byte(`{"summary":"a \"quote\", a \\ and a \n", "site": 9007199254740995}`)})
		r := c.assertSigned(c.receiver.WaitForRequest())
		testutil.AssertEqual(t, p.Name+" preserves escape sequences", strings.Contains(string(r.Body), `"a \"quote\", a \\ and a \n"`), true)
		r.Body = append(r.Body, ' ')
		testutil.AssertEqual(t, p.Name+" verifies a modified body", hasValidSignature(p.Name, r, c.SigningSecret+c.PublicKey), false)
		testutil.AssertEqual(t, p.Name+" test", c.sendTestDelivery(tidings.Test{}).State, tidings.Succeeded)
		c.assertSigned(c.receiver.WaitForRequest())
	}
}

func TestAttempt_NoResponse_EndsAtProfileTimeout(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	timeouts := map[*customer]time.Duration{newCustomer(t, s, "mosaic"): 10 * time.Second,
		newCustomer(t, s, "foreshock"): 5 * time.Second, newCustomer(t, s, "mosaicdeck"): 10 * time.Second}
	for c := range timeouts {
		defer c.receiver.BlockResponses()()
		c.publishEvent(tidings.Event{ID: "slow"})
	}
	for c, timeout := range timeouts {
		delivery := c.waitForAttempts("slow", 1)
		attempt := delivery.Attempts[0]
		if overrun := time.Duration(attempt.DurationMs)*time.Millisecond - timeout; overrun < 0 || overrun > 4*time.Second {
			t.Errorf("profile=%s: attempt timed out after %d ms, expected %s", c.Profile, attempt.DurationMs, timeout)
		}
		testutil.AssertEqual(t, c.Profile+" failure", attempt.Failure, tidings.FailureTimeout)
		testutil.AssertEqual(t, c.Profile+" state", delivery.State, tidings.Pending)
	}
}

func TestAttempt_EachResponseStatus_FollowsPublishedContract(t *testing.T) {
	t.Parallel()
	s, redirectTarget := st.StartServer(t), st.NewReceiver(t)
	for _, profile := range publishedProfiles {
		c := newCustomer(t, s, profile)
		for _, status := range []int{200, 202, 204, 299, 301, 302, 303, 307, 308, 400, 401, 404, 410, 429, 500, 503} {
			c.receiver.SetHandler(func(w http.ResponseWriter, _ st.Request) {
				w.Header().Set("Location", redirectTarget.URL)
				w.Header().Set("Retry-After", "3000")
				w.WriteHeader(status)
			})
			expected := tidings.Pending
			if status < 300 {
				expected = tidings.Succeeded
			} else if status < 400 && profile == "mosaic" {
				expected = tidings.Failed
			}
			delivery := c.waitForAttempts(c.publishEvent(tidings.Event{}), 1)
			if delivery.State != expected || (expected == tidings.Failed && delivery.Reason != tidings.Redirect) || getRetryDelay(delivery) > 2*time.Minute {
				t.Errorf("profile=%s status=%d: delivery=%+v, expected state=%s and a retry delay of at most 2m", profile, status, delivery, expected)
			}
		}
		if d := c.getDestination(); d.State != tidings.Active || !d.NotBefore.IsZero() {
			t.Errorf("profile=%s: destination=%+v, expected state=active and no notBefore", profile, d)
		}
	}
	testutil.AssertEqual(t, "redirects followed", len(redirectTarget.ListRequests()), 0)
}

func TestAttempt_ConnectionFailure_IsRetriedAndNeverDisables(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	for _, profile := range publishedProfiles {
		c := newCustomer(t, s, profile)
		c.receiver.SetHandler(func(http.ResponseWriter, st.Request) { panic(http.ErrAbortHandler) })
		for i := range 25 {
			delivery := c.waitForAttempts(c.publishEvent(tidings.Event{}), 1)
			testutil.AssertEqual(t, profile+" outcome", string(delivery.State)+" "+string(delivery.LastFailure), "pending connection")
			if i == 21 {
				s.AdvanceClock(7 * 24 * time.Hour)
			}
		}
		testutil.AssertEqual(t, profile+" state", c.getDestination().State, tidings.Active)
	}
}

func TestStandard_RetryAfterThenGone_DelaysThenDisables(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c := newCustomer(t, s, "standard")
	c.receiver.SetHandler(func(w http.ResponseWriter, _ st.Request) {
		w.Header().Set("Retry-After", "99999999999")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	id := c.publishEvent(tidings.Event{})
	delivery := c.waitForAttempts(id, 1)
	testutil.AssertEqual(t, "retry delay", getRetryDelay(delivery).Round(time.Second), time.Hour)
	c.receiver.SetStatus(http.StatusGone)
	advanceClockTo(t, s, delivery.NextAttemptAt)
	testutil.AssertEqual(t, "reason", c.waitForFailure(id).Reason, tidings.Gone)
	testutil.AssertEqual(t, "disabledReason", c.getDestination().DisabledReason, tidings.DisabledGone)
}
