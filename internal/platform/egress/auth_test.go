package egress

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/testutil/egresstest"
)

func TestSendRequest_BasicOrBearerAuth_SetsAuthorizationHeader(t *testing.T) {
	server := startServer(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) })
	for expected, auth := range map[string]*tidings.Auth{
		"":                                   {},
		"Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==": {Type: tidings.AuthBasic, Username: "Aladdin", Password: "open sesame"},
		"Bearer abc":                         {Type: tidings.AuthBearer, Token: "abc"},
	} {
		if actual := sendEmptyObject(t, newLoopbackTarget(t, server.URL, auth)); actual.Status != http.StatusOK || string(actual.Body) != expected {
			t.Errorf("Status=%d Authorization=%q, expected %q", actual.Status, actual.Body, expected)
		}
	}
}

func TestNewTarget_InvalidAuth_ReturnsFieldError(t *testing.T) {
	ca := egresstest.NewCA(t)
	one, other := ca.IssueCertificate("one"), ca.IssueCertificate("other")
	c := newClient(t, Config{})
	for _, test := range []struct {
		field, expectedSubstring string
		auth                     tidings.Auth
	}{
		{"type", "bearer", tidings.Auth{Type: canary}},
		{"token", "set that type", tidings.Auth{Token: canary}},
		{"token", "requires", tidings.Auth{Type: "bearer"}},
		{"token", "line break", tidings.Auth{Type: "bearer", Token: "CANARY\n"}},
		{"token", "without", tidings.Auth{Type: "bearer", Token: "Bearer CANARY"}},
		{"token", "too long", tidings.Auth{Type: "bearer", Token: strings.Repeat(canary, 2000)}},
		{"password", "basic", tidings.Auth{Type: "bearer", Token: "x", Password: canary}},
		{"username", "colon", tidings.Auth{Type: "basic", Username: "a:CANARY"}},
		{"scopes", "oauth2", tidings.Auth{Type: "basic", Username: "a", Scopes: []string{"x"}}},
		{"resource", "oauth2", tidings.Auth{Type: "basic", Username: "a", Resource: "urn:x"}},
		{"clientSecret", "requires", tidings.Auth{Type: "oauth2", TokenURL: "https://example.com", ClientID: "a"}},
		{"tokenUrl", "valid URL", tidings.Auth{Type: "oauth2", TokenURL: canary, ClientID: "a", ClientSecret: canary}},
		{"certificate", "PEM", tidings.Auth{Type: "certificate"}},
		{"certificate", "PEM", tidings.Auth{PrivateKey: one.KeyPEM}},
		{"certificate", "PEM", tidings.Auth{Certificate: canary, PrivateKey: one.KeyPEM}},
		{"certificate", "masked", tidings.Auth{Certificate: one.PEM + one.KeyPEM, PrivateKey: one.KeyPEM}},
		{"privateKey", "PEM", tidings.Auth{Certificate: one.PEM}},
		{"privateKey", "not the key", tidings.Auth{Certificate: one.PEM, PrivateKey: other.KeyPEM}},
		{"ca", "PEM", tidings.Auth{CA: canary}},
		{"ca", "too long", tidings.Auth{CA: strings.Repeat(ca.PEM, 200)}},
	} {
		_, err := c.NewTarget("https://example.com", &test.auth)
		assertFieldError(t, err, "auth."+test.field, false, test.expectedSubstring)
	}
	_, err := c.NewTarget("https://example.com", &tidings.Auth{Type: "oauth2", TokenURL: "https://10.0.0.1/CANARY", ClientID: "a", ClientSecret: canary})
	assertFieldError(t, err, "auth.tokenUrl", true, "--allow-network")
}

func TestSendRequest_DifferentClientCertificates_UseSeparateConnections(t *testing.T) {
	ca := egresstest.NewCA(t)
	addBOMAndCRLF := func(pem string) string { return "\ufeff" + strings.ReplaceAll(pem, "\n", "\r\n") + "\r\n" }
	for _, usesHTTP2 := range []bool{false, true} {
		server := egresstest.NewServer(t, &egresstest.TLSOptions{Certificate: ca.IssueCertificate("hook.example"), ClientCA: ca, EnablesHTTP2: usesHTTP2},
			http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
			}))
		c := newClient(t, Config{AllowedNetworks: loopbackNetworks})
		for _, name := range []string{"one", "other"} {
			certificate := ca.IssueCertificate(name)
			auth := tidings.Auth{Certificate: addBOMAndCRLF(certificate.PEM), PrivateKey: addBOMAndCRLF(certificate.KeyPEM), CA: addBOMAndCRLF(ca.PEM)}
			for range 3 {
				if actual := sendEmptyObject(t, newTarget(t, c, server.URL, &auth)); string(actual.Body) != name {
					t.Errorf("client certificate name=%q (Error=%q), expected %s", actual.Body, actual.Error, name)
				}
			}
		}
		if actual := server.CountAcceptedConnections(); actual != 2 {
			t.Errorf("connection count=%d, expected one per certificate", actual)
		}
		assertFailure(t, sendEmptyObject(t, newTarget(t, c, server.URL, nil)), tidings.FailureCertificate)
		// In TLS 1.3 the alert follows the handshake, so a write to the closed socket may fail first.
		actual := sendEmptyObject(t, newTarget(t, c, server.URL, &tidings.Auth{CA: ca.PEM}))
		if actual.Failure != tidings.FailureTLS && actual.Failure != tidings.FailureConnection {
			t.Errorf("without a certificate: Status=%d Failure=%q, expected a TLS or connection failure", actual.Status, actual.Failure)
		}
	}
}

func TestSendRequest_PrivateCA_ReplacesDefaultRoots(t *testing.T) {
	config, _ := startStubPublicReceiver(t, false)
	target := newTarget(t, newClient(t, config), "https://hook.example", &tidings.Auth{CA: egresstest.NewCA(t).PEM})
	assertFailure(t, sendEmptyObject(t, target), tidings.FailureCertificate)
}

func TestSendRequest_OAuth2_SharesAndRefreshesToken(t *testing.T) {
	tokenServer := egresstest.NewTokenServer(t, nil)
	server := egresstest.NewServer(t, nil, tokenServer.RequireToken(okHandler))
	c, auth := newClient(t, Config{AllowedNetworks: loopbackNetworks}), tokenServer.NewAuth()
	auth.Scopes, auth.Audience, auth.Resource = []string{"read", "write"}, "hooks", "urn:hooks"
	assertGrantCount := func(expected int) {
		t.Helper()
		runConcurrently(16, func() { assertStatus(t, sendEmptyObject(t, newTarget(t, c, server.URL, auth)), http.StatusOK) })
		if actual := len(tokenServer.ListGrants()); actual != expected {
			t.Fatalf("issued token count=%d, expected %d", actual, expected)
		}
	}
	assertGrantCount(1)
	assertGrantCount(1)
	tokenServer.RevokeTokens()
	assertGrantCount(2)

	currentToken := newTarget(t, c, server.URL, auth).tokenSource.current
	if now := time.Now(); currentToken.needsRefresh(now.Add(58*time.Minute)) || !currentToken.needsRefresh(now.Add(time.Hour-tokenRefreshMargin)) {
		t.Errorf("a 1h token is refreshed after %s, expected between 58m and 59m30s", currentToken.refreshAt.Sub(now))
	}
	currentToken.refreshAt = time.Now().Add(-time.Second)
	assertGrantCount(3)

	if form := tokenServer.ListGrants()[0]; form.Get("scope") != "read write" || form.Get("audience") != "hooks" || form.Get("resource") != "urn:hooks" {
		t.Errorf("token request form=%v, expected the scope, audience and resource", form)
	}
}

func newOAuth2Auth(tokenURL string) *tidings.Auth {
	return &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: tokenURL + "/CANARY", ClientID: "id", ClientSecret: canary}
}

func TestSendRequest_TokenRequestFails_ErrorOmitsSecrets(t *testing.T) {
	receiver := startServer(t, okHandler)
	startTokenEndpoint := func(status int, body string) string {
		return startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", receiver.URL)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}).URL
	}
	for tokenURL, expectedSubstring := range map[string]string{
		egresstest.NewTokenServer(t, nil).URL:                                         "401 invalid_client",
		startTokenEndpoint(400, `{"error":"CANARY","error_description":"CANARY"}`):    "400",
		startTokenEndpoint(307, ""):                                                   "307",
		startTokenEndpoint(200, canary):                                               "access_token",
		startTokenEndpoint(200, `{"access_token":"CANARY\r\nX: y"}`):                  "access_token",
		startTokenEndpoint(200, `{"access_token":"`+strings.Repeat("x", 70_000)+`"}`): "access_token",
		startRawServer(t, "CANARY\r\n").URL:                                           "not valid HTTP",
	} {
		actual := sendEmptyObject(t, newLoopbackTarget(t, receiver.URL, newOAuth2Auth(tokenURL)))
		assertFailure(t, actual, tidings.FailureToken)
		if !strings.Contains(actual.Error, expectedSubstring) {
			t.Errorf("Error=%q, expected it to contain %q", actual.Error, expectedSubstring)
		}
	}
	assertFailure(t, newLoopbackTarget(t, receiver.URL, newOAuth2Auth(startRawServer(t, "").URL)).SendRequest(t.Context(), Request{Timeout: shortTimeout}), tidings.FailureToken)
	if receiver.CountAcceptedConnections() != 0 {
		t.Error("the receiver accepted a connection, expected none")
	}
}

func TestSendRequest_CancelledDuringTokenFetch_CachesToken(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var isHealthy atomic.Bool
	var issuedCount atomic.Int64
	unblock := make(chan struct{})
	// This server accepts credentials only as form parameters.
	tokenServer := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if !isHealthy.Load() || r.PostFormValue("client_secret") != canary {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		cancel()
		<-unblock
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"t%d"}`, issuedCount.Add(1))
	})
	target := newLoopbackTarget(t, startServer(t, okHandler).URL, newOAuth2Auth(tokenServer.URL))

	assertFailure(t, sendEmptyObject(t, target), tidings.FailureToken)
	isHealthy.Store(true)
	assertFailure(t, target.SendRequest(ctx, Request{Timeout: longTimeout}), tidings.FailureInterrupted)
	close(unblock)
	assertStatus(t, sendEmptyObject(t, target), http.StatusOK)
	if actual := issuedCount.Load(); actual != 1 {
		t.Errorf("issued token count=%d, expected 1", actual)
	}
}
