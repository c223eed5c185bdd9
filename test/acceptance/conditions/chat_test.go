package conditions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/chattest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// runOnEachChatService runs a test for both services on both databases, with a tenant for each service.
func runOnEachChatService(t *testing.T, test func(*testing.T, testTenant, tidings.Kind, *chattest.Service), options ...st.Option) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		t.Run("slack", func(t *testing.T) {
			test(t, testTenant{t, tenant.server, "slack"}, tidings.Slack, chattest.NewSlack(t))
		})
		t.Run("discord", func(t *testing.T) {
			test(t, testTenant{t, tenant.server, "discord"}, tidings.Discord, chattest.NewDiscord(t))
		})
	}, options...)
}

func (tenant testTenant) createChatDestination(kind tidings.Kind, url string) tidings.Destination {
	tenant.t.Helper()
	settings := tidings.DestinationChange{Retry: st.NewRetrySchedule(200*time.Millisecond, time.Hour)}
	settings.URL, settings.RateLimit = &url, new(1000.0)
	return testutil.RequireValue(tenant.getClient().CreateDestination(tenant.t.Context(), tidings.NewDestination{Kind: kind, DestinationChange: settings}))(tenant.t)
}

func assertMessagePrefixes(t *testing.T, messages []chattest.Message, expectedPrefixes ...string) {
	t.Helper()
	for i, expectedPrefix := range expectedPrefixes {
		if !strings.HasPrefix(messages[i].Text, expectedPrefix) {
			t.Errorf("message %d is %q, expected prefix %q", i, messages[i].Text, expectedPrefix)
		}
	}
}

func TestChatDestination_EachEventClass_HasDistinctPrefix(t *testing.T) {
	runOnEachChatService(t, func(t *testing.T, tenant testTenant, kind tidings.Kind, channel *chattest.Service) {
		destination := tenant.createChatDestination(kind, channel.URL)
		testutil.AssertEqual(t, "test delivery state", testutil.RequireValue(tenant.getClient().TestDestination(t.Context(), destination.ID, tidings.Test{}))(t).State, tidings.Succeeded)
		opened := tenant.reportData("alert", "k", alertData)
		tenant.server.AdvanceClock(6 * time.Hour)
		tenant.runConditionTimers()
		tenant.closeCondition("alert", "k")
		channel.WaitForMessages(4)
		st.PublishEvent(t, tenant.getClient(), tidings.Event{Type: "paid", Data: []byte(`{"order":9007199254740995}`)})
		channel.WaitForMessages(5)
		st.PublishEvent(t, tenant.getClient(), tidings.Event{Type: "shipped"})
		channel.WaitForMessages(6)
		firing := st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *opened.EventID}, 1)
		testutil.RequireValue(tenant.getClient().ReplayDelivery(t.Context(), firing.ID))(t)
		assertMessagePrefixes(t, channel.WaitForMessages(7), "🧪 Test: ", "🔴 Firing: Down", "🔔 Reminder: Down", "✅ Resolved: Down",
			"Order 9007199254740995 is paid", "shipped", "🔴 Firing: Down")
		testutil.AssertEqual(t, "rejected request count", channel.GetRejectedCount(), 0)
	}, st.WithCatalog(t, "eventTypes:\n  paid:\n    chat: Order {order} is paid\n"))
}

func TestChatDestination_MarkupInSummary_IsDisplayedLiterally(t *testing.T) {
	runOnEachChatService(t, func(t *testing.T, tenant testTenant, kind tidings.Kind, channel *chattest.Service) {
		const link = "https://example.com/alerts/1"
		summaries := []string{
			`@everyone <!channel> List<T> & <https://example.com|x> [x](https://example.com) *bold*`,
			"a \"quote\", a \\ and a\n# new line",
			strings.Repeat("a", 1966) + strings.Repeat("😀", 534),
			strings.Repeat("<&*", 5000),
		}
		tenant.createChatDestination(kind, channel.URL)
		for _, summary := range summaries {
			st.PublishEvent(t, tenant.getClient(), tidings.Event{Data: testutil.RequireValue(json.Marshal(dataFields{"summary": summary, "url": link}))(t)})
		}
		for _, message := range channel.WaitForMessages(len(summaries)) {
			if len(message.Mentions)+len(message.Links) > 0 || message.HasMarkup || message.HasLinkPreviews || !strings.HasSuffix(strings.TrimSuffix(message.Text, ">"), link) {
				t.Errorf("message=%+v, expected literal text that ends with the link", message)
			}
		}
		testutil.AssertEqual(t, "rejected request count", channel.GetRejectedCount(), 0)
	})
}

func TestChatDestination_UnorderedConditionKind_DeliversInOrder(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		receiver := st.NewReceiver(t)
		receiver.SetStatus(500)
		tenant.createChatDestination(tidings.Slack, receiver.URL+"/hook")
		opened := tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		st.WaitForDelivery(t, tenant.getClient(), tidings.DeliveryQuery{Event: *opened.EventID}, 2)
		receiver.SetStatus(200)
		tenant.reportData("exposure", "k", formatExposureData("CONFIRMED"))
		tenant.closeCondition("exposure", "k")
		tenant.reportData("exposure", "k", formatExposureData("PENDING"))
		tenant.server.AdvanceClock(2 * time.Hour)
		var labels []string
		for range 6 {
			labels = append(labels, strings.Fields(getMemberText(receiver.WaitForRequest().Body, "text"))[1])
		}
		assertListEqual(t, "message labels", labels, "Firing:", "Firing:", "Firing:", "Changed:", "Resolved:", "Firing:")
	})
}

func TestChatDestination_RateLimited_DeliversEveryMessage(t *testing.T) {
	runOnEachChatService(t, func(t *testing.T, tenant testTenant, kind tidings.Kind, channel *chattest.Service) {
		tenant.createChatDestination(kind, channel.URL)
		channel.SetRateLimitInterval(300 * time.Millisecond)
		tenant.reportData("alert", "k", alertData)
		tenant.closeCondition("alert", "k")
		assertMessagePrefixes(t, channel.WaitForMessages(2), "🔴 Firing", "✅ Resolved")
		if rejectedCount := channel.GetRejectedCount(); rejectedCount > 1 {
			t.Errorf("rejectedCount=%d, expected at most 1, because the first 429 specified the delay", rejectedCount)
		}
	})
}

func TestChatDestination_WebhookDeleted_IsDisabled(t *testing.T) {
	runOnEachChatService(t, func(t *testing.T, tenant testTenant, kind tidings.Kind, channel *chattest.Service) {
		destination := tenant.createChatDestination(kind, channel.URL)
		channel.RevokeWebhook()
		testutil.AssertEqual(t, "failure reason", tenant.publishAndWaitForAttempts(1, destination.ID)[0].Reason, tidings.Gone)
		tenant.assertOpenAlerts("tidings.dead_letters/"+destination.ID, "tidings.disabled/"+destination.ID)
		testutil.AssertEqual(t, "rejected request count", channel.GetRejectedCount(), 1)
	})
}

func TestChatDestination_SuppressedEvent_IsNotSent(t *testing.T) {
	runOnEachChatService(t, func(t *testing.T, tenant testTenant, kind tidings.Kind, channel *chattest.Service) {
		destination := tenant.createChatDestination(kind, channel.URL)
		tenant.changeDestination(destination.ID, tidings.DestinationChange{State: new(tidings.Paused), Ordered: new(true)})
		st.PublishEvent(t, tenant.getClient(), tidings.Event{Type: "secret", Subjects: []string{"ann"}})
		st.PublishEvent(t, tenant.getClient(), tidings.Event{Type: "public"})
		testutil.RequireValue(tenant.getClient().Suppress(t.Context(), tidings.NewSuppression{Subject: "ann"}))(t)
		tenant.changeDestination(destination.ID, tidings.DestinationChange{State: new(tidings.Active)})
		assertMessagePrefixes(t, channel.WaitForMessages(1), "public")
	})
}

func TestChatDestination_URL_AppearsInNoResponseOrLog(t *testing.T) {
	runForTenant(t, func(t *testing.T, tenant testTenant) {
		var outputs []string
		for _, kind := range []tidings.Kind{tidings.Slack, tidings.Discord} {
			for _, handler := range []func(http.ResponseWriter, st.Request){
				func(http.ResponseWriter, st.Request) { panic(http.ErrAbortHandler) },
				func(w http.ResponseWriter, r st.Request) {
					http.Error(w, "cannot POST "+r.Target, http.StatusBadGateway)
				},
				func(w http.ResponseWriter, r st.Request) {
					w.Header().Set("Location", r.Target)
					w.WriteHeader(http.StatusFound)
				},
			} {
				receiver := st.NewReceiver(t)
				receiver.SetHandler(handler)
				destination := tenant.createChatDestination(kind, receiver.URL+"/hooks/CANARY")
				delivery := tenant.publishAndWaitForAttempts(1, destination.ID)[0]
				outputs = append(outputs, fmt.Sprintf("%+v %+v", destination, delivery), tenant.server.SendRequest("POST /v1/destinations/"+destination.ID+"/test?tenant=acme", "").Body)
			}
			for _, url := range []string{"https://exa mple.com/CANARY", "https://example.com:port/CANARY", "https://example.com/%zzCANARY", "example.com/CANARY"} {
				response := tenant.server.SendRequest("POST /v1/destinations?tenant=acme", fmt.Sprintf(`{"kind":%q,"url":%q,"state":"paused"}`, kind, url))
				testutil.AssertEqual(t, "status for "+url, response.Status, 422)
				outputs = append(outputs, response.Body)
			}
		}
		for _, text := range append(outputs, tenant.server.SendRequest("GET /v1/destinations", "").Body, tenant.server.SendRequest("GET /metrics", "").Body, tenant.server.GetLog()) {
			if strings.Contains(text, "CANARY") {
				t.Errorf("the output contains the secret URL: %s", text)
			}
		}
	})
}
