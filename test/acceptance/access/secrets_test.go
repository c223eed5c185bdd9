package access_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestReads_RoleWithoutSecrets_SeesNoCredential(t *testing.T) {
	t.Parallel()
	ctx, s, receiver := t.Context(), st.StartServer(t), st.NewReceiver(t)
	receiver.SetHandler(func(w http.ResponseWriter, r st.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprintln(w, "echo: /hook?token=canary-query", r.Header.Get("Authorization"), r.Header.Get("X-Token"))
	})
	acme := s.Client.For("acme")
	testutil.RequireValue(acme.SetTenant(ctx, "acme", tidings.TenantChange{Profile: new("svix")}))(t) // which the Svix API shows
	created := testutil.RequireValue(acme.CreateDestination(ctx, tidings.NewDestination{ID: "hook", URL: new(receiver.URL + "/hook?token=canary-query"),
		Retry: st.NewRetrySchedule(), Headers: &map[string]string{"X-Token": "canary-header"}, Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "canary-token"}}))(t)
	event := st.PublishEvent(t, acme, tidings.Event{})
	delivery := st.WaitForDelivery(t, acme, tidings.DeliveryQuery{State: tidings.Failed}, 1)
	signature := strings.Split(receiver.WaitForRequest().Header.Get("Svix-Signature"), ",")[1]
	readAll := func(key string, b browser) (text string) {
		for _, path := range []string{"/v1/destinations", "/v1/destinations/hook", "/v1/deliveries/" + delivery.ID, "/v1/attempts", "/v1/audit-log",
			"/api/v1/app/acme/endpoint", "/api/v1/app/acme/endpoint/hook", "/api/v1/app/acme/endpoint/hook/headers",
			"/api/v1/app/acme/attempt/endpoint/hook", "/api/v1/app/acme/attempt/msg/" + event, "/api/v1/app/acme/msg/" + event + "/endpoint"} {
			if strings.HasPrefix(path, "/v1") {
				path += "?tenant=acme"
			}
			response := s.SendRequest("GET "+path, "", "Authorization: Bearer "+key)
			testutil.AssertEqual(t, "status of "+path, response.Status, http.StatusOK)
			text += path + " " + response.Body + "\n"
		}
		for _, path := range []string{"/", "/destinations", "/destinations/hook", "/deliveries", "/deliveries/" + delivery.ID} {
			text += path + " " + strings.NewReplacer("\n", " ", "&#43;", "+").Replace(b.requireStatus(s, http.StatusOK, "GET "+path+"?tenant=acme", "").Body) + "\n"
		}
		return text
	}
	for _, role := range []tidings.Role{tidings.RoleBackend, tidings.RoleSupport, tidings.RoleViewer, tidings.RoleTenantViewer} {
		b := newBrowser(t)
		var key string
		if role == tidings.RoleTenantViewer {
			key = createKey(t, s, "acme", role).Key
			link := testutil.RequireValue(acme.CreateReadOnlyPortalLink(ctx))(t)
			b.requireStatus(s, http.StatusSeeOther, "POST "+strings.TrimPrefix(link.URL, s.URL), "")
		} else {
			key = createKey(t, s, "", role).Key
			b.requireStatus(s, http.StatusSeeOther, "POST /sign-in", "key="+key)
		}
		text := readAll(key, b)
		if role == tidings.RoleBackend { // shows that the pages would contain them
			testutil.AssertEqual(t, "backend sees the echo and the signature", strings.Contains(text, "canary-token") && strings.Contains(text, signature), true)
			continue
		}
		testutil.AssertEqual(t, "the rest of the response is visible", strings.Contains(text, "echo: /hook"), true)
		for line := range strings.Lines(text) {
			if strings.Contains(line, "canary") || strings.Contains(line, signature) || strings.Contains(line, created.SigningSecret) {
				t.Errorf("%s sees a secret in %.60s", role, line)
			}
		}
	}
}

func TestAttemptResponse_EchoedCredential_IsMaskedForViewer(t *testing.T) {
	t.Parallel()
	ctx, s, receiver := t.Context(), st.StartServer(t), st.NewReceiver(t)
	const echo = "invalid token canary-header; Bearer 1234567890:canary; trigger with canary-routing-key"
	receiver.SetHandler(func(w http.ResponseWriter, _ st.Request) { fmt.Fprint(w, echo) })
	acme := s.Client.For("acme")
	testutil.RequireValue(acme.CreateDestination(ctx, tidings.NewDestination{ID: "hook", URL: &receiver.URL,
		Headers: &map[string]string{"X-Token": "Token canary-header"}, Auth: &tidings.Auth{Type: tidings.AuthBearer, Token: "1234567890:canary"},
		Template: new(json.RawMessage(`{"event_action":"trigger","routing_key":"canary-routing-key"}`))}))(t)
	st.PublishEvent(t, acme, tidings.Event{})
	delivery := st.WaitForDelivery(t, acme, tidings.DeliveryQuery{State: tidings.Succeeded}, 1)
	viewer := s.NewClientWithKey(createKey(t, s, "", tidings.RoleViewer).Key)
	testutil.AssertEqual(t, "response for an admin", testutil.RequireValue(acme.Delivery(ctx, delivery.ID))(t).Attempts[0].Response, echo)
	testutil.AssertEqual(t, "response for a viewer", testutil.RequireValue(viewer.Delivery(ctx, delivery.ID))(t).Attempts[0].Response,
		"invalid token ********; Bearer ********; ******** with ********") // any literal of a template can be its key
}

func TestPortalLink_IssuedByBackend_GrantsNoPermissionThatBackendLacks(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), st.StartServer(t)
	for role, canManageKeys := range map[tidings.Role]bool{tidings.RoleAdmin: true, tidings.RoleBackend: false} {
		link := testutil.RequireValue(s.NewClientWithKey(createKey(t, s, "", role).Key).For("acme").CreatePortalLink(ctx))(t)
		session := testutil.RequireValue(s.Service.RedeemLink(ctx, path.Base(link.URL)))(t)
		customer := testutil.RequireValue(s.Service.AuthenticateSession(ctx, session.Token))(t)
		_, err := s.Service.CreateReaderKey(ctx, customer, tidings.NewReaderKey{})
		testutil.AssertEqual(t, "a reader key is forbidden through a link from "+string(role), tidings.HasCode(err, tidings.CodeForbidden), !canManageKeys)
		_, err = s.Service.CreateSuppression(ctx, customer, tidings.NewSuppression{Subject: "a", Erase: true})
		testutil.AssertEqual(t, "an erasure is forbidden", tidings.HasCode(err, tidings.CodeForbidden), true)
	}
}
