package egresstest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidings/tidings"
)

// The only client credentials that a TokenServer accepts.
const (
	ClientID     = "test-client"
	ClientSecret = "test secret+/="
)

// A TokenServer issues OAuth2 tokens, valid for one hour, for client credentials sent as Basic auth.
type TokenServer struct {
	*Server

	mu          sync.Mutex
	grants      []url.Values
	validTokens []string
}

// NewTokenServer starts a token server, which uses plaintext HTTP if options is nil.
func NewTokenServer(t testing.TB, options *TLSOptions) *TokenServer {
	s := &TokenServer{}
	s.Server = NewServer(t, options, http.HandlerFunc(s.handleTokenRequest))
	return s
}

func (s *TokenServer) handleTokenRequest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	// RFC 6749 requires the id and secret to be form-encoded before Basic encoding.
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != url.QueryEscape(ClientSecret) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error":"invalid_client"}`)
		return
	}
	if r.PostFormValue("grant_type") != "client_credentials" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"unsupported_grant_type"}`)
		return
	}
	token := rand.Text()
	s.mu.Lock()
	s.grants, s.validTokens = append(s.grants, r.PostForm), append(s.validTokens, token)
	s.mu.Unlock()
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer","expires_in":3600}`, token)
}

// NewAuth returns the auth of a destination that fetches its tokens from this server.
func (s *TokenServer) NewAuth() *tidings.Auth {
	return &tidings.Auth{Type: tidings.AuthOAuth2, TokenURL: s.URL + "/token", ClientID: ClientID, ClientSecret: ClientSecret}
}

// ListGrants returns the form parameters of each successful token request.
func (s *TokenServer) ListGrants() []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.grants)
}

// RevokeTokens invalidates all tokens issued so far.
func (s *TokenServer) RevokeTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.validTokens = nil
}

// RequireToken returns a handler that responds with status 401 to requests without a valid token, and passes the others to next.
func (s *TokenServer) RequireToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		s.mu.Lock()
		isValid := isBearer && slices.Contains(s.validTokens, token)
		s.mu.Unlock()
		if !isValid {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
