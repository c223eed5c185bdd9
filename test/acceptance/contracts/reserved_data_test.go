package contracts

import (
	"net/http"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

// assertDataRejected checks that a publish, a report and a close with data each get 422 for expectedField.
func assertDataRejected(t *testing.T, s *st.Server, tenant, data, expectedField string) {
	t.Helper()
	for line, body := range map[string]string{
		"POST /v1/events":                   `{"type":"a.b","data":` + data + `}`,
		"PUT /v1/conditions/alert/k":        `{"data":` + data + `}`,
		"POST /v1/conditions/alert/k/close": `{"data":` + data + `}`,
	} {
		line += "?tenant=" + tenant
		response := s.SendRequest(line, body)
		testutil.AssertEqual(t, line+" "+data, response.Status, http.StatusUnprocessableEntity)
		assertContains(t, line, response.Body, `"field":"`+expectedField+`"`)
	}
}

func TestMosaicdeck_PublisherSendsServerMember_Returns422(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c := newCustomer(t, s, "mosaicdeck")
		for _, name := range []string{"labels", "annotations", "expired"} {
			assertDataRejected(t, s, "mosaicdeck", `{"rule":"r","summary":"s","url":"u","`+name+`":{"a":1}}`, "data."+name)
		}
		response := s.SendRequest("POST /v1/ingest/alertmanager?tenant=mosaicdeck", `{"alerts":[{"status":"firing","fingerprint":"f","labels":{"alertname":"Down"}}]}`)
		testutil.AssertEqual(t, "status for Alertmanager", response.Status, http.StatusOK)
		body := c.receiver.WaitForRequest().Body
		testutil.AssertEqual(t, "delivered rule", getJSONString(t, body, "rule"), "Down")
		testutil.AssertEqual(t, "feed event", string(c.readFeed()[0]), string(body))
	})
}

func TestPublish_DataReproducesTestMark_Returns422(t *testing.T) {
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		for _, profileName := range []string{"svix", "github", "shopify", "foreshock"} {
			c := newCustomer(t, s, profileName)
			assertDataRejected(t, s, profileName, `{"rule":"r","summary":"s","url":"u","webhook_\u0074est":true}`, "data.webhook_test")
			for _, data := range []string{`{"webhook_test":false}`, `{"webhook_test":"true"}`, `{"a":{"webhook_test":true}}`} {
				c.publishEvent(newOrderEvent(data))
			}
		}
		_, err := newCustomer(t, s, "mosaicdeck").Publish(t.Context(), newOrderEvent(`{"state":"test"}`))
		assertProblem(t, err, 422, tidings.CodeInvalid, "data.state")
		newCustomer(t, s, "standard").publishEvent(newOrderEvent(`{"test":true}`))
	})
}
