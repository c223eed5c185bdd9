package options

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil"
	"github.com/tidings/tidings/internal/testutil/egresstest"
	st "github.com/tidings/tidings/internal/testutil/servertest"
)

func TestCustomHeaders_Saved_AreSentAndReturnedMasked(t *testing.T) {
	t.Parallel()
	st.RunOnEachDatabase(t, func(t *testing.T, s *st.Server) {
		receiver := st.NewReceiver(t)
		deliverAndFormatHeaders := func() string {
			publishAndWaitForAttempt(t, s, "d")
			header := receiver.WaitForRequest().Header
			return fmt.Sprint(header.Values("X-Api-Key"), header.Values("X-Other"))
		}
		createDestination(t, s, "d", receiver.URL, `"headers":{"X-Api-Key":"k-123"}`)
		testutil.AssertEqual(t, "received headers", deliverAndFormatHeaders(), "[k-123] []")
		responseBody := requirePatchSucceeds(t, s, `{"headers":{"x-api-key":"********","X-Other":"é"}}`).Body
		testutil.AssertEqual(t, "header values are masked in "+responseBody, strings.Contains(responseBody, `"x-api-key":"********"`) && !strings.Contains(responseBody, "é"), true)
		testutil.AssertEqual(t, "received headers", deliverAndFormatHeaders(), "[k-123] [é]")
		requirePatchSucceeds(t, s, `{"headers":null}`)
		testutil.AssertEqual(t, "received headers", deliverAndFormatHeaders(), "[] []")
	})
}

func TestCustomHeaders_ReservedOrInvalid_AreRejected(t *testing.T) {
	t.Parallel()
	s := st.StartServer(t)
	createDestination(t, s, "d", st.NewReceiver(t).URL, `"headers":{"Mosaic-Timestamp":"1"},"auth":{"type":"bearer","token":"t"}`)
	for name, value := range map[string]string{"HOST": `"a"`, "content-length": `"1"`, "Transfer-Encoding": `"a"`, "Proxy-Authorization": `"a"`,
		"WEBHOOK-ID": `"a"`, "Webhook-Signature": `"a"`, "user-agent": `"a"`, "authorization": `"a"`, "X-A": `"a\r\nX-B: b"`, "X B": `"a"`,
		"X-New": `"********"`, "x-twice": `"a","X-Twice":"b"`, "X-Long": `"` + strings.Repeat("a", 9<<10) + `"`, "X-Null": `null`} {
		assertProblem(t, patchDestination(s, "d", fmt.Sprintf(`{"headers":{%q:%s}}`, name, value)), http.StatusUnprocessableEntity, "headers."+name)
	}
	assertProblem(t, patchDestination(s, "d", `{"profile":"mosaic"}`), http.StatusUnprocessableEntity, "headers.Mosaic-Timestamp")
}

func TestAuth_BasicOrBearer_SetsAuthorizationHeader(t *testing.T) {
	t.Parallel()
	s, receiver := st.StartServer(t), st.NewReceiver(t)
	createDestination(t, s, "d", receiver.URL, `"auth":null`)
	assertProblem(t, patchDestination(s, "d", `{"auth":{"type":"basic","username":"u","password":"********"}}`), http.StatusUnprocessableEntity, "auth.password")
	assertProblem(t, patchDestination(s, "d", `{"auth":{"type":"bearer"}}`), http.StatusUnprocessableEntity, "auth.token")
	for _, step := range [][2]string{
		{`{"type":"basic","username":"Aladdin","password":"open sesame"}`, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="},
		{`{"type":"basic","username":"Aladdin","password":"********"}`, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="},
		{`{"type":"bearer","token":"t-1"}`, "Bearer t-1"},
		{`null`, ""},
	} {
		requirePatchSucceeds(t, s, `{"auth":`+step[0]+`}`)
		publishAndWaitForAttempt(t, s, "d")
		testutil.AssertEqual(t, step[0], receiver.WaitForRequest().Header.Get("Authorization"), step[1])
	}
}

func formatAuthMember(t *testing.T, auth *tidings.Auth) string {
	return `"auth":` + string(testutil.RequireValue(json.Marshal(auth))(t))
}

func TestAuth_OAuth2_CachesTokenUntilRejected(t *testing.T) {
	t.Parallel()
	s, tokenServer := st.StartServer(t), egresstest.NewTokenServer(t, nil)
	receiver, auth := egresstest.NewServer(t, nil, tokenServer.RequireToken(st.NewReceiver(t))), tokenServer.NewAuth()
	auth.Scopes, auth.Resource = []string{"hooks.write"}, "urn:hooks"
	createDestination(t, s, "d", receiver.URL, formatAuthMember(t, auth))
	for grantCount := 1; grantCount <= 2; grantCount++ {
		for range 3 {
			delivery := publishAndWaitForAttempt(t, s, "d")
			testutil.AssertEqual(t, "outcome", fmt.Sprint(delivery.State, " ", delivery.AttemptCount), "succeeded 1")
		}
		testutil.AssertEqual(t, "grant count", len(tokenServer.ListGrants()), grantCount)
		tokenServer.RevokeTokens()
	}
	testutil.AssertEqual(t, "scope", tokenServer.ListGrants()[0].Get("scope"), "hooks.write")
	testutil.AssertEqual(t, "resource", tokenServer.ListGrants()[0].Get("resource"), "urn:hooks")

	auth.ClientSecret = "wrong"
	requirePatchSucceeds(t, s, "{"+formatAuthMember(t, auth)+"}")
	delivery := publishAndWaitForAttempt(t, s, "d")
	testutil.AssertEqual(t, "outcome", fmt.Sprint(delivery.State, " ", delivery.LastFailure), "pending token")
}

func TestAuth_ClientCertificateAndPrivateCA_ApplyPerDestination(t *testing.T) {
	t.Parallel()
	s, ca := st.StartServer(t), egresstest.NewCA(t)
	receiver := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("receiver"), ClientCA: ca, EnablesHTTP2: true},
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
		}))
	createDestination(t, s, "d", receiver.URL, `"retry":{"delays":[]}`)
	testutil.AssertEqual(t, "without the CA", publishAndWaitForAttempt(t, s, "d").LastFailure, tidings.FailureCertificate)
	requirePatchSucceeds(t, s, "{"+formatAuthMember(t, &tidings.Auth{CA: ca.PEM})+"}")
	testutil.AssertEqual(t, "without a certificate", publishAndWaitForAttempt(t, s, "d").State, tidings.Failed)
	for _, name := range []string{"first", "renewed"} {
		certificate := ca.IssueCertificate(name)
		requirePatchSucceeds(t, s, "{"+formatAuthMember(t, &tidings.Auth{Type: tidings.AuthCertificate, Certificate: certificate.PEM, PrivateKey: certificate.KeyPEM, CA: ca.PEM})+"}")
		testutil.AssertEqual(t, "client certificate name", publishAndWaitForAttempt(t, s, "d").Attempts[0].Response, name)
	}
	maskedAuth := testutil.RequireValue(s.Client.For("acme").Destination(t.Context(), "d"))(t).Auth
	testutil.AssertEqual(t, "returned privateKey", maskedAuth.PrivateKey, tidings.Masked)
	requirePatchSucceeds(t, s, "{"+formatAuthMember(t, maskedAuth)+"}")
	testutil.AssertEqual(t, "client certificate name after saving the masked auth", publishAndWaitForAttempt(t, s, "d").Attempts[0].Response, "renewed")

	testutil.RequireNoError(t, s.Client.For("acme").DeleteDestination(t.Context(), "d"))
	createDestination(t, s, "other", receiver.URL, formatAuthMember(t, &tidings.Auth{CA: ca.PEM}))
	testutil.AssertEqual(t, "a destination without a certificate reuses the connection", publishAndWaitForAttempt(t, s, "other").State == tidings.Succeeded, false)
}

func TestAuth_Credentials_AppearInNoResponseLogOrFile(t *testing.T) {
	t.Parallel()
	s, receiver, certificate := st.StartServer(t), st.NewReceiver(t), egresstest.NewCA(t).IssueCertificate("client")
	receiver.SetHandler(func(http.ResponseWriter, st.Request) { panic(http.ErrAbortHandler) })
	var output strings.Builder
	for id, auth := range map[string]*tidings.Auth{
		"basic":  {Type: tidings.AuthBasic, Username: "u", Password: "CANARY"},
		"bearer": {Type: tidings.AuthBearer, Token: "CANARY", Certificate: certificate.PEM, PrivateKey: certificate.KeyPEM},
		"oauth2": {Type: tidings.AuthOAuth2, TokenURL: receiver.URL, ClientID: "c", ClientSecret: "CANARY"},
	} {
		body := fmt.Sprintf(`{"id":%q,"url":%q,"headers":{"X-Key":"CANARY"},%s}`, id, receiver.URL, formatAuthMember(t, auth))
		output.WriteString(s.SendRequest("POST /v1/destinations?tenant=acme", body, "Idempotency-Key: "+id).Body)
		output.WriteString(s.SendRequest("GET /v1/deliveries/"+publishAndWaitForAttempt(t, s, id).ID, "").Body)
	}
	output.WriteString(s.SendRequest("GET /v1/destinations", "").Body + s.SendRequest("GET /metrics", "").Body)
	s.StopGracefully()
	for _, file := range testutil.RequireValue(filepath.Glob(filepath.Join(s.Config.Data, "*")))(t) {
		output.Write(testutil.RequireValue(os.ReadFile(file))(t))
	}
	for _, secret := range []string{"CANARY", strings.Split(certificate.KeyPEM, "\n")[2]} {
		testutil.AssertEqual(t, secret+" appears in the output", strings.Contains(output.String()+s.GetLog(), secret), false)
	}
}
