// Package oidc is an OpenID Connect relying party: the authorization code flow with PKCE, and the mapping of groups to roles.
// It stores nothing, so that one node can finish a flow that another started.
package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/tidings/tidings"
)

const requestTimeout = 10 * time.Second

// Every error of a flow wraps one of these.
var (
	ErrUnavailable = errors.New("the identity provider is unavailable")
	ErrRejected    = errors.New("the identity provider's response is not valid")
	ErrDenied      = errors.New("the identity provider denied the request")
)

// A Client signs users in at one provider. It is safe for concurrent use.
type Client struct {
	Settings
	clientSecret string // empty for a public client
	redirectURL  string
	now          func() time.Time
	http         *http.Client

	cachedDiscovery   atomic.Pointer[discovery]
	discoveryRequests singleflight.Group
}

// NewClient takes validated settings, and does not contact the provider. It returns nil if single sign-on is off.
func NewClient(settings Settings, clientSecret, redirectURL string, now func() time.Time) *Client {
	if settings.Issuer == "" {
		return nil
	}
	// The provider is the operator's own setting, so the address guard does not apply.
	httpClient := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Client{Settings: settings, clientSecret: clientSecret, redirectURL: redirectURL, now: now, http: httpClient}
}

// A Flow holds the secrets of one sign-in, which only the browser that started it may present.
type Flow struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// A User is a person whom the provider has authenticated.
type User struct {
	ID   string       // the sub claim
	Name string       // the email address, else the user name, else ID
	Role tidings.Role // empty if the user is in no mapped group
}

// StartFlow returns a new flow, and the provider's URL to redirect the browser to.
func (c *Client) StartFlow() (flow Flow, authorizationURL string, err error) {
	discovered, err := c.getDiscovery()
	if err != nil {
		return Flow{}, "", err
	}
	flow = Flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return flow, discovered.oauth.AuthCodeURL(flow.State, gooidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), nil
}

// FinishFlow redeems the code in response, which is the query of the provider's redirect.
func (c *Client) FinishFlow(ctx context.Context, flow Flow, response url.Values) (User, error) {
	switch {
	case !isEqualSecret(flow.State, response.Get("state")):
		return User{}, fmt.Errorf("%w: state does not match", ErrRejected)
	case response.Has("error"):
		return User{}, fmt.Errorf("%w: error=%.64q error_description=%.200q", ErrDenied, response.Get("error"), response.Get("error_description"))
	}
	discovered, err := c.getDiscovery()
	if err != nil {
		return User{}, err
	}
	ctx = gooidc.ClientContext(ctx, c.http)
	token, err := discovered.oauth.Exchange(ctx, response.Get("code"), oauth2.VerifierOption(flow.Verifier))
	if err != nil {
		return User{}, classifyTokenError(err)
	}
	claims, err := c.verifyIDToken(ctx, discovered.provider, token, flow.Nonce)
	if err != nil {
		return User{}, fmt.Errorf("%w: %w", ErrRejected, err)
	}
	// Some providers put only the protocol's own claims in the ID token.
	if claims.findClaim(c.GroupsClaim) == nil && discovered.provider.UserInfoEndpoint() != "" {
		if err := addUserInfo(ctx, discovered.provider, token, claims); err != nil {
			return User{}, err
		}
	}
	id := claims.getString("sub")
	return User{ID: id, Name: cmp.Or(claims.getUserName(), id), Role: c.selectRole(claims.getStrings(c.GroupsClaim))}, nil
}

func isEqualSecret(expected, actual string) bool {
	return expected != "" && subtle.ConstantTimeCompare([]byte(expected), []byte(actual)) == 1
}

// classifyTokenError omits the body of an error response, which can echo the request and its client secret.
func classifyTokenError(err error) error {
	response, hasResponse := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case !hasResponse:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case response.Response.StatusCode >= http.StatusInternalServerError:
		return fmt.Errorf("%w: the token endpoint returned status=%d", ErrUnavailable, response.Response.StatusCode)
	default:
		return fmt.Errorf("%w: the token endpoint returned status=%d error=%.64q", ErrRejected, response.Response.StatusCode, response.ErrorCode)
	}
}

// verifyIDToken checks the signature, issuer, audience, expiry, nonce and authorized party.
func (c *Client) verifyIDToken(ctx context.Context, provider *gooidc.Provider, token *oauth2.Token, nonce string) (claims claimSet, err error) {
	rawIDToken, _ := token.Extra("id_token").(string)
	idToken, err := provider.Verifier(&gooidc.Config{ClientID: c.ClientID, Now: c.now}).Verify(ctx, rawIDToken)
	if err != nil {
		return nil, err
	}
	if err := idToken.Claims(&claims); err != nil {
		return nil, err
	}
	switch party := claims.getString("azp"); {
	case !isEqualSecret(nonce, idToken.Nonce):
		return nil, errors.New("nonce does not match")
	case party != "" && party != c.ClientID:
		return nil, fmt.Errorf("azp=%.64q is another client", party)
	case idToken.Subject == "":
		return nil, errors.New("sub is missing")
	}
	return claims, nil
}

// addUserInfo adds the claims of the UserInfo endpoint that claims lacks.
func addUserInfo(ctx context.Context, provider *gooidc.Provider, token *oauth2.Token, claims claimSet) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return fmt.Errorf("%w: UserInfo: %.200s", ErrUnavailable, err.Error())
	}
	var infoClaims claimSet
	if info.Subject != claims.getString("sub") || info.Claims(&infoClaims) != nil {
		return fmt.Errorf("%w: the sub of UserInfo differs from that of the ID token", ErrRejected)
	}
	for name, value := range infoClaims {
		if _, exists := claims[name]; !exists {
			claims[name] = value
		}
	}
	return nil
}
