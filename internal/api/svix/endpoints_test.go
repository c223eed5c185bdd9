package svix_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/server"
	"github.com/tidings/tidings/internal/testutil"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestUpdateRoutes_PatchAndPut_KeepAndClearAbsentFields(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	c, url := newAPIClient(t, s), st.NewReceiver(t).URL
	app := c.requireStatus(http.StatusCreated, "PUT app/new", `{"name":"a","uid":"acme","rateLimit":5,"metadata":{"k":"v"}}`)
	c.assertResponse(http.StatusOK, "POST app?get_if_exists=true", `{"name":"other","uid":"acme"}`, app.ID, `"name":"a"`)
	c.assertResponse(http.StatusOK, "PATCH app/acme", `{"name":"b"}`, `"uid":"acme","name":"b","metadata":{"k":"v"},"throttleRate":5`)

	c.assertResponse(http.StatusCreated, "PUT event-type/a", `{"description":"d","deprecated":true,"groupName":"g",
		"schemas":{"1":{"required":["unchecked"],"items":[{}]},"2":{}}}`, `"schemas":{"1":{"required":["unchecked"],"items":[{}]},"2":{}}`)
	c.createMessage("acme", "a", "")
	c.requireStatus(http.StatusNoContent, "DELETE event-type/a", "")
	c.assertResponse(http.StatusOK, "GET event-type?include_archived=true", "", `"archived":true,"deprecated":true,"schemas":null,"groupName":"g"`)
	c.assertResponse(http.StatusCreated, "POST event-type", `{"name":"a","description":""}`, `"archived":false,"deprecated":false,"schemas":null,"featureFlags":null`)

	endpoint := c.createEndpoint("acme", "hook", url, `,"filterTypes":["a"],"channels":["c"],"throttleRate":9,"disabled":true,"description":"d"`)
	path := "app/" + app.ID + "/endpoint/" + endpoint.ID
	c.assertResponse(http.StatusOK, "PATCH "+path, `{"channels":null,"uid":null}`, `"uid":null`,
		`"description":"d","disabled":true,"eventTypes":["a"],"filterTypes":["a"],"channels":null,"version":1,"throttleRate":9`)
	c.assertResponse(http.StatusOK, "PUT "+path, `{"url":"`+url+`"}`, `"description":"","disabled":false,"eventTypes":null`, `"throttleRate":null`)

	getInheritedRate := func() float64 {
		return testutil.RequireValue(s.Store.NewReader(t.Context()).GetDestination(app.ID, endpoint.ID))(t).Destination.TenantRateLimit
	}
	testutil.AssertEqual(t, "inherited rate limit", getInheritedRate(), 5)
	c.assertResponse(http.StatusOK, "PUT app/acme", `{"name":"c"}`, app.ID+`","name":"c","metadata":{},"throttleRate":null`)
	testutil.AssertEqual(t, "inherited rate limit after its removal", getInheritedRate(), 0)
}

func TestEndpointCredentials_Profile_DecidesWhatIsReadable(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t, st.WithCatalog(t, "profiles: {derived: {extends: svix}}"), func(c *server.Config) { c.Svix.SvixProfile = "derived" })
	c := newAPIClient(t, s)
	app := c.createApplication("acme")
	testutil.AssertEqual(t, "profile", testutil.RequireValue(s.Client.Tenant(t.Context(), app.ID))(t).Profile, "derived")
	secret := "whsec_" + strings.Repeat("A", 32)
	endpoint := c.createEndpoint("acme", "hook", st.NewReceiver(t).URL, `,"secret":"`+secret+`","headers":{"X-Old":"1","X-Kept":"2","Authorization":"3"}`)
	const path = "app/acme/endpoint/hook"
	testutil.AssertEqual(t, "secret", c.getResource(path+"/secret").Key, secret)
	c.requireStatus(http.StatusNoContent, "PATCH "+path+"/headers", `{"headers":{"x-old":null,"X-New":"4"}}`)
	c.assertResponse(http.StatusOK, "GET "+path+"/headers", "", `{"headers":{"X-Kept":"2","X-New":"4"},"sensitive":["Authorization"]}`)
	const allMasked = `{"headers":{},"sensitive":["Authorization","X-Kept","X-New"]}`
	c.withToken(createKey(t, s, tidings.RoleViewer, "")).assertResponse(http.StatusOK, "GET "+path+"/headers", "", allMasked)

	testutil.RequireValue(s.Client.For(app.ID).ChangeDestination(t.Context(), endpoint.ID, tidings.DestinationChange{Profile: new("standard")}))(t)
	c.assertResponse(http.StatusForbidden, "GET "+path+"/secret", "", "only once")
	c.assertResponse(http.StatusOK, "GET "+path+"/headers", "", allMasked)
}

func TestReadRoutes_RoleWithoutSecrets_MasksURLQueryAndItsEcho(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	receiver.SetHandler(func(w http.ResponseWriter, r st.Request) { _, _ = w.Write([]byte(r.Target)) })
	admin := newAPIClient(t, s)
	admin.createApplication("acme")
	admin.createEndpoint("acme", "hook", receiver.URL+"?token=url-credential", "")
	admin.createMessage("acme", "a", `,"eventId":"m"`)
	attempt := admin.waitForItems("app/acme/attempt/msg/m", 1)[0]
	viewer := admin.withToken(admin.requireStatus(http.StatusOK, "POST auth/app-portal-access/acme", `{"readOnly":true}`).Token)
	for _, path := range []string{"endpoint", "endpoint/hook", "msg/m/endpoint", "attempt/msg/m", "attempt/endpoint/hook", "msg/m/attempt/" + attempt.ID} {
		admin.assertResponse(http.StatusOK, "GET app/acme/"+path, "", "url-credential")
		if response := viewer.sendRequest("GET app/acme/"+path, ""); response.Status != http.StatusOK || strings.Contains(response.Body, "url-credential") {
			t.Errorf("%s: response=%d %s, expected 200 without the credential", path, response.Status, response.Body)
		}
	}
}

func TestReplayRoutes_MixedHistory_SendOnlyTheSelectedMessages(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		c, receiver := newAPIClient(t, s), st.NewReceiver(t)
		app := c.createApplication("acme")
		const path, attemptsPath = "app/acme/endpoint/hook", "app/acme/attempt/endpoint/hook"
		eventIDs := map[string]string{}
		publishMessage := func(eventID, fields string) {
			eventIDs[c.createMessage("acme", eventID, `,"eventId":"`+eventID+`"`+fields).ID] = eventID
		}
		publishMessage("earlier", `,"channels":["c"]`)
		c.setRetryDelays(app.ID, c.createEndpoint("acme", "hook", receiver.URL, `,"disabled":true,"channels":["c"]`).ID)
		publishMessage("disabled", `,"channels":["c"]`)
		c.requireStatus(http.StatusOK, "PATCH "+path, `{"disabled":false}`)
		publishMessage("unmatched", "")
		publishMessage("succeeded", `,"channels":["c","d"]`)
		c.waitForItems(attemptsPath, 1)
		receiver.SetStatus(http.StatusInternalServerError)
		publishMessage("failed", `,"channels":["c"]`)
		seen := c.waitForItems(attemptsPath, 2)
		receiver.SetStatus(http.StatusOK)

		for _, step := range []struct{ line, fields, expected string }{
			{path + "/replay-missing", "", "disabled earlier"},
			{path + "/bulk-replay", `,"status":0`, "disabled earlier succeeded"},
			{path + "/bulk-replay", `,"channel":"d"`, "succeeded"},
			{path + "/bulk-replay", `,"eventTypes":["earlier","unmatched"]`, "earlier"},
			{path + "/recover", "", "failed"},
			{"app/acme/msg/unmatched/endpoint/hook/resend", "", "unmatched"},
		} {
			body := "{" + formatSince(s) + step.fields + "}"
			if strings.HasSuffix(step.line, "resend") {
				body = ""
			}
			c.requireStatus(http.StatusAccepted, "POST "+step.line, body)
			st.WaitForEmptyQueue(t, s.Client)
			attempts, sent := c.getResource(attemptsPath).Data, []string{}
			for _, attempt := range attempts {
				if !strings.Contains(joinIDs(seen...), attempt.ID) {
					sent = append(sent, eventIDs[attempt.MessageID])
					testutil.AssertEqual(t, "triggerType", attempt.TriggerType, 1)
				}
			}
			slices.Sort(sent)
			testutil.AssertEqual(t, step.line+step.fields, strings.Join(sent, " "), step.expected)
			seen = attempts
		}
	})
}

func TestEndpointURL_Credentials_AreSentUntilAnotherURLOmitsThem(t *testing.T) {
	t.Parallel()
	c, receiver := newAPIClient(t, st.StartServer(t)), st.NewReceiver(t)
	c.createApplication("acme")
	assertAuthorization := func(label, expected string) {
		c.createMessage("acme", "a", "")
		testutil.AssertEqual(t, label, receiver.WaitForRequest().Header.Get("Authorization"), expected)
	}
	const basicAuthorization = "Basic dXNlcjpwQHNz" // user:p@ss
	endpoint := c.createEndpoint("acme", "hook", strings.Replace(receiver.URL, "://", "://user:p%40ss@", 1)+"/hook", "")
	testutil.AssertEqual(t, "url", endpoint.URL, receiver.URL+"/hook")
	assertAuthorization("after the creation", basicAuthorization)
	c.requireStatus(http.StatusOK, "PUT app/acme/endpoint/hook", `{"uid":"hook","url":"`+endpoint.URL+`"}`)
	assertAuthorization("after resubmitting the returned URL", basicAuthorization)
	c.requireStatus(http.StatusOK, "PATCH app/acme/endpoint/hook", `{"url":"`+receiver.URL+`/other"}`)
	assertAuthorization("after another URL", "")
}

func TestUpdateEndpoint_NewOrigin_KeepsHeadersForBackendButNotPortalToken(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	backend := newAPIClient(t, s).withToken(createKey(t, s, tidings.RoleBackend, ""))
	backend.createApplication("acme")
	backend.createEndpoint("acme", "hook", st.NewReceiver(t).URL, `,"headers":{"Authorization":"token"}`)
	line, body := "PATCH app/acme/endpoint/hook", `{"url":"`+receiver.URL+`"}`
	newPortalUser(backend, `{}`).client.assertResponse(http.StatusUnprocessableEntity, line, body, "headers")
	backend.requireStatus(http.StatusOK, line, body)
	backend.createMessage("acme", "a", "")
	testutil.AssertEqual(t, "Authorization", receiver.WaitForRequest().Header.Get("Authorization"), "token")
}

func TestChangeDestination_BackendSelectsRevealingProfile_MustRestateCredentials(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	backend := s.NewClientWithKey(createKey(t, s, tidings.RoleBackend, "")).For(newAPIClient(t, s).createApplication("acme").ID)
	created := testutil.RequireValue(backend.CreateDestination(t.Context(),
		tidings.NewDestination{URL: &st.NewReceiver(t).URL, Profile: new("standard"), Headers: &map[string]string{"X-Key": "1"}}))(t)
	headers := &map[string]string{"X-Key": "2"}
	for _, step := range []struct {
		change     tidings.DestinationChange
		isRejected bool
	}{
		{tidings.DestinationChange{URL: &st.NewReceiver(t).URL}, true},
		{tidings.DestinationChange{Profile: new("svix"), Headers: headers}, true},
		{tidings.DestinationChange{Profile: new("svix"), Headers: headers, SigningSecret: new(tidings.Masked)}, true},
		{tidings.DestinationChange{Profile: new("svix"), SigningSecret: &created.SigningSecret}, true},
		{tidings.DestinationChange{Profile: new("svix"), Headers: headers, SigningSecret: &created.SigningSecret}, false},
	} {
		if _, err := backend.ChangeDestination(t.Context(), created.ID, step.change); step.isRejected != tidings.HasCode(err, tidings.CodeInvalid) || !step.isRejected && err != nil {
			t.Errorf("change=%+v: err=%v, expected isRejected=%t", step.change, err, step.isRejected)
		}
	}
}
