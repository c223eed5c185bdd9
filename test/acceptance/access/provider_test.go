package access_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"

	"github.com/tidings/tidings/internal/testutil"
)

const (
	clientID     = "tidings"
	clientSecret = "client-secret-canary"
)

type claims = map[string]any

// A providerBehavior is how a mockProvider deviates from signing in a member of the group ops.
type providerBehavior struct {
	idToken, userInfo claims // a nil value removes a claim from the ID token
	usesUnknownKey    bool
	failingPath       string // responds with 503; "*" for every path
}

// A mockProvider issues ID tokens that a real provider would not. test/interop signs in through a real one.
type mockProvider struct {
	*httptest.Server
	key ed25519.PrivateKey

	mu             sync.Mutex
	behavior       providerBehavior
	requestsByCode map[string]url.Values
}

func startMockProvider(t *testing.T) *mockProvider {
	p := &mockProvider{key: generateSigningKey(), requestsByCode: map[string]url.Values{}}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func generateSigningKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil) // cannot fail
	return key
}

func (p *mockProvider) setBehavior(behavior providerBehavior) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behavior = behavior
}

// authorizeRequest approves the request at authorizationURL, and returns the path and query that the browser is redirected to.
func (p *mockProvider) authorizeRequest(t *testing.T, authorizationURL string) string {
	t.Helper()
	request, code := testutil.RequireValue(url.Parse(authorizationURL))(t).Query(), rand.Text()
	testutil.AssertEqual(t, "code_challenge_method", request.Get("code_challenge_method"), "S256")
	testutil.AssertEqual(t, "scope", request.Get("scope"), "openid email groups")
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requestsByCode[code] = request
	return testutil.RequireValue(url.Parse(request.Get("redirect_uri")))(t).Path + "?code=" + code + "&state=" + request.Get("state")
}

func (p *mockProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	var response any
	switch path := r.URL.Path; {
	case p.behavior.failingPath == "*" || p.behavior.failingPath == path:
		w.WriteHeader(http.StatusServiceUnavailable)
	case path == "/.well-known/openid-configuration":
		response = claims{"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
			"userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{"EdDSA"}, "scopes_supported": []string{"openid", "email", "groups"}}
	case path == "/keys":
		response = jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: p.key.Public()}}}
	case path == "/userinfo":
		info := claims{"sub": "u1"}
		maps.Copy(info, p.behavior.userInfo)
		response = info
	case path == "/token":
		response = p.redeemCode(w, r)
	}
	_ = json.NewEncoder(w).Encode(response)
}

func (p *mockProvider) redeemCode(w http.ResponseWriter, r *http.Request) claims {
	request := p.requestsByCode[r.FormValue("code")]
	delete(p.requestsByCode, r.FormValue("code"))
	if _, secret, _ := r.BasicAuth(); secret != clientSecret || request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		w.WriteHeader(http.StatusBadRequest)
		return claims{"error": "invalid_grant", "error_description": r.Form.Encode() + secret}
	}
	content := claims{"iss": p.URL, "sub": "u1", "aud": clientID, "nonce": request.Get("nonce"), "exp": time.Now().Add(24 * time.Hour).Unix(),
		"email": "ops@example.com", "groups": []string{"everyone", "ops"}}
	maps.Copy(content, p.behavior.idToken)
	maps.DeleteFunc(content, func(_ string, value any) bool { return value == nil })
	key := p.key
	if p.behavior.usesUnknownKey {
		key = generateSigningKey()
	}
	// None of these can fail with such a key and such claims.
	payload, _ := json.Marshal(content)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
	signed, _ := signer.Sign(payload)
	idToken, _ := signed.CompactSerialize()
	return claims{"access_token": "access", "token_type": "Bearer", "id_token": idToken}
}
