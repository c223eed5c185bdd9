package svix_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestOperationalWebhooks_EndpointLifecycle_SendsEachSvixEvent(t *testing.T) {
	t.Parallel()
	const catalog = "profiles: {fragile: {extends: svix, disable: {after: 0s, failures: 6}}}"
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, operator, bystander, customer := newAPIClient(t, s), st.NewReceiver(t), st.NewReceiver(t), st.NewReceiver(t)
		for url, eventTypes := range map[string][]string{operator.URL: {"endpoint.*", "message.attempt.*"}, bystander.URL: {"*"}} {
			testutil.RequireValue(s.Client.For(tidings.OperatorTenant).CreateDestination(t.Context(),
				tidings.NewDestination{URL: &url, Profile: new("svix"), EventTypes: &eventTypes}))(t)
		}
		testutil.RequireValue(s.Client.For("native").CreateDestination(t.Context(), tidings.NewDestination{URL: &customer.URL}))(t)
		assertNextEvent := func(eventType string, fragments ...string) {
			t.Helper()
			body := string(operator.WaitForRequest().Body)
			for _, fragment := range append(fragments, `{"type":"`+eventType+`","data":{`) {
				if !strings.Contains(body, fragment) {
					t.Fatalf("body=%s, expected it to contain %s", body, fragment)
				}
			}
		}
		app := c.createApplication("acme")
		testutil.RequireValue(s.Client.SetTenant(t.Context(), app.ID, tidings.TenantChange{Profile: new("fragile")}))(t)
		endpoint := c.createEndpoint("acme", "hook", customer.URL, "")
		c.setRetryDelays(app.ID, endpoint.ID, 0, 0, 0, 0)
		customer.SetHandler(func(w http.ResponseWriter, _ st.Request) {
			if len(customer.ListRequests()) != 5 {
				w.WriteHeader(http.StatusBadGateway)
			}
		})
		recovered := c.createMessage("acme", "a", `,"eventId":"recovered"`)
		lastAttempt := c.waitForItems("app/acme/attempt/msg/recovered", 5)[0]
		exhausted := c.createMessage("acme", "a", "")
		c.waitForItems("app/acme/attempt/msg/"+exhausted.ID, 5)
		c.createMessage("acme", "a", "")

		ids := fmt.Sprintf(`"appId":%q,"appUid":"acme","endpointId":%q`, app.ID, endpoint.ID)
		assertNextEvent("endpoint.created", ids+`,"endpointUid":"hook"}`)
		assertNextEvent("endpoint.updated", ids)
		assertNextEvent("message.attempt.failing", ids, `"msgId":"`+recovered.ID+`","msgEventId":"recovered"`, `"responseStatusCode":502`)
		assertNextEvent("message.attempt.recovered", `"lastAttempt":{"id":"`+lastAttempt.ID+`","responseStatusCode":200`)
		assertNextEvent("message.attempt.failing", exhausted.ID)
		assertNextEvent("message.attempt.exhausted", `"msgId":"`+exhausted.ID+`","msgEventId":null`)
		assertNextEvent("endpoint.updated", ids)
		assertNextEvent("endpoint.disabled", ids, `"failSince":"`+time.Now().UTC().Format("2006"))
		c.requireStatus(http.StatusNoContent, "DELETE app/acme/endpoint/hook", "")
		assertNextEvent("endpoint.deleted", ids+`,"endpointUid":"hook"}`)
		for _, request := range bystander.ListRequests() {
			if strings.Contains(string(request.Body), "appId") {
				t.Errorf("a destination with the pattern * received %s", request.Body)
			}
		}
	}, st.WithCatalog(t, catalog))
}
