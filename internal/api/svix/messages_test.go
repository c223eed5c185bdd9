package svix_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestCreateMessage_Delivered_SendsPayloadAloneOnSvixSchedule(t *testing.T) {
	t.Parallel()
	c, receiver := newAPIClient(t, st.StartServer(t)), st.NewReceiver(t)
	receiver.SetStatus(http.StatusGone)
	c.createApplication("acme")
	c.createEndpoint("acme", "hook", receiver.URL, "")
	const payload = `{ "amount": 1.10, "id": 12345678901234567890 }`
	message := c.requireStatus(http.StatusAccepted, "POST app/acme/msg", `{"eventType":"a","eventId":"order.1","payload":`+payload+`}`)
	request := receiver.WaitForRequest()
	testutil.AssertEqual(t, "body", string(request.Body), payload)
	testutil.AssertEqual(t, "svix-id", request.Header.Get("svix-id"), message.ID)
	testutil.AssertEqual(t, "stored payload", string(c.getResource("app/acme/msg/order.1").Payload), payload)

	attempt := c.waitForItems("app/acme/attempt/msg/order.1?status=2&status_code_class=400", 1)[0]
	delivery := c.getResource("app/acme/endpoint/hook/msg?status=3").Data[0]
	if delay := delivery.NextAttempt.Sub(attempt.Timestamp); delivery.StatusText != "sending" || delay < 5*time.Second {
		t.Errorf("statusText=%s delay=%s, expected a retry of the 410 after at least 5s", delivery.StatusText, delay)
	}
}

func TestCreateRoutes_RepeatedKeyOrEventID_CreateOnce(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, url := newAPIClient(t, s), st.NewReceiver(t).URL
		keyed := c.withHeader("Idempotency-Key: key")
		c.createApplication("acme")
		for line, body := range map[string]string{
			"POST app": `{"name":"Repeated"}`, "POST app/acme/endpoint": `{"url":"` + url + `"}`, "POST event-type": `{"name":"a","description":""}`,
			"POST app/acme/msg": `{"eventType":"a","eventId":"first","payload":{}}`, "POST auth/app-portal-access/acme": `{}`,
			"POST app/implicit/msg": `{"eventType":"a","payload":{},"application":{"name":"Implicit","uid":"implicit"}}`,
		} {
			responses := make([]st.Response, 3)
			var group sync.WaitGroup
			for i := range responses {
				group.Go(func() { responses[i] = keyed.sendRequest(line, body) })
			}
			group.Wait()
			for _, response := range responses {
				if response.Status/100 != 2 || response.Status != responses[0].Status || response.Body != responses[0].Body {
					t.Errorf("%s: response=%d %s, expected %d %s", line, response.Status, response.Body, responses[0].Status, responses[0].Body)
				}
			}
		}
		testutil.AssertEqual(t, "application count", len(c.getResource("app").Data), 3)
		testutil.AssertEqual(t, "eventId for the same key and another body", keyed.createMessage("acme", "b", `,"eventId":"second"`).EventID, "first")
		c.assertResponse(http.StatusConflict, "POST app/acme/msg", `{"eventType":"a","eventId":"first","payload":{}}`, "eventId")
		c.assertResponse(http.StatusConflict, "POST app/acme/msg", `{"eventType":"b","eventId":"first","payload":{}}`, "eventId")
		testutil.AssertEqual(t, "message count", len(c.getResource("app/acme/msg").Data), 1)
		keyed.withToken(createKey(t, s, tidings.RoleBackend, "")).createMessage("acme", "a", "")
		testutil.AssertEqual(t, "message count after the same key with another token", len(c.getResource("app/acme/msg").Data), 2)
		c.createMessage("implicit", "a", `,"eventId":"first"`)
	})
}

func TestCreateMessage_CachedApplicationChanges_UsesCurrentOne(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		publisher := newAPIClient(t, s)
		manager := publisher
		if s.Store.IsMultiNode() {
			manager = newAPIClient(t, s.StartNode())
		}
		const line, body = "POST app/acme/msg", `{"eventType":"a","payload":{}}`
		first := manager.createApplication("acme")
		publisher.createMessage("acme", "a", "")
		manager.requireStatus(http.StatusOK, "PATCH app/acme", `{"uid":"renamed"}`)
		second := manager.createApplication("acme")
		manager.getResource("app/" + second.ID + "/msg/" + publisher.createMessage("acme", "a", "").ID)
		testutil.AssertEqual(t, "messages of the renamed application", len(manager.getResource("app/renamed/msg").Data), 1)
		manager.requireStatus(http.StatusNoContent, "DELETE app/acme", "")
		publisher.assertResponse(http.StatusNotFound, line, body)

		publisher.createMessage("renamed", "a", "")
		testutil.RequireValue(s.Client.SetTenant(t.Context(), first.ID, tidings.TenantChange{Profile: new("standard")}))(t)
		publisher.assertResponse(http.StatusNotFound, "POST app/renamed/msg", body)
	})
}

func TestExpunge_RequestOrRetention_ErasesPayloadAndKeepsMessage(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newAPIClient(t, s)
		c.createApplication("acme")
		c.createEndpoint("acme", "hook", st.NewReceiver(t).URL, "")
		for _, fields := range []string{`"single"`, `"bulk"`, `"hour","payloadRetentionHours":1`, `"days","payloadRetentionPeriod":5`} {
			c.createMessage("acme", "a", `,"eventId":`+fields)
		}
		attempt := "app/acme/msg/days/attempt/" + c.waitForItems("app/acme/attempt/endpoint/hook", 4)[0].ID
		c.requireStatus(http.StatusNoContent, "DELETE "+attempt+"/content", "")
		testutil.AssertEqual(t, "response", c.getResource(attempt).Response, "EXPUNGED")
		c.requireStatus(http.StatusNoContent, "DELETE app/acme/msg/single/content", "")
		c.assertResponse(http.StatusOK, "POST app/acme/msg/bulk-expunge", `{"ids":["bulk","single","missing"]}`,
			`{"bulk":"expunged","missing":"not-found","single":"not-found"}`)
		c.assertResponse(http.StatusBadRequest, "POST app/acme/msg/bulk/endpoint/hook/resend", "", "missing_payload")
		const expired = `{"expired":true}`
		s.AdvanceClock(time.Hour + time.Minute)
		testutil.WaitUntil(t, "the payload expires", func() bool { return string(c.getResource("app/acme/msg/hour").Payload) == expired })
		var payloads string
		for _, message := range c.getResource("app/acme/msg").Data {
			payloads += message.EventID + string(message.Payload)
		}
		testutil.AssertEqual(t, "payloads", payloads, `days{"n":1}hour`+expired+"bulk"+expired+"single"+expired)
	})
}

func TestCreateMessage_ChannelsOfHostedService_AreRoutedAndFiltered(t *testing.T) {
	t.Parallel()
	c := newAPIClient(t, st.StartServer(t))
	c.createApplication("acme")
	c.createEndpoint("acme", "hook", st.NewReceiver(t).URL, `,"channels":["org:1+eu"]`)
	message := c.createMessage("acme", "a", `,"channels":["a","b","c","d","e","f","g","h","i","org:1+eu"]`)
	testutil.AssertEqual(t, "attempted message", c.waitForItems("app/acme/endpoint/hook/msg?channel=org%3A1%2Beu", 1)[0].ID, message.ID)
}
