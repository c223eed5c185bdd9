package oidc

import (
	"context"
	"fmt"
	"slices"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// discoveryTTL bounds how long users are redirected to a provider that is down, and how long its withdrawn keys are accepted.
const discoveryTTL = time.Minute

var defaultScopes = []string{"email", "profile", "groups"}

// A discovery is the provider's metadata, and the client configuration that is derived from it.
type discovery struct {
	provider  *gooidc.Provider
	oauth     oauth2.Config
	fetchedAt time.Time
}

// getDiscovery fetches the metadata on demand, so that the server starts while the provider is down. Concurrent calls share one request.
func (c *Client) getDiscovery() (*discovery, error) {
	if cached := c.cachedDiscovery.Load(); cached != nil && c.now().Sub(cached.fetchedAt).Abs() < discoveryTTL {
		return cached, nil
	}
	fetched, err, _ := c.discoveryRequests.Do("", func() (any, error) { return c.fetchDiscovery() })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	c.cachedDiscovery.Store(fetched.(*discovery))
	return fetched.(*discovery), nil
}

func (c *Client) fetchDiscovery() (*discovery, error) {
	provider, err := gooidc.NewProvider(gooidc.ClientContext(context.Background(), c.http), c.Issuer)
	if err != nil {
		return nil, err
	}
	var metadata struct {
		Scopes  []string `json:"scopes_supported"`
		KeysURL string   `json:"jwks_uri"`
	}
	if err := provider.Claims(&metadata); err != nil {
		return nil, err
	}
	endpoint := provider.Endpoint()
	urls := []string{endpoint.AuthURL, endpoint.TokenURL, metadata.KeysURL}
	if userInfoURL := provider.UserInfoEndpoint(); userInfoURL != "" {
		urls = append(urls, userInfoURL)
	}
	for _, endpointURL := range urls {
		if !isSecureURL(endpointURL) {
			return nil, fmt.Errorf("the endpoint %q in the provider's metadata is not an https:// URL", endpointURL)
		}
	}
	if c.clientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &discovery{provider: provider, fetchedAt: c.now(), oauth: oauth2.Config{ClientID: c.ClientID, ClientSecret: c.clientSecret,
		Endpoint: endpoint, RedirectURL: c.redirectURL, Scopes: c.selectScopes(metadata.Scopes)}}, nil
}

// selectScopes omits the default scopes that are not supported, because some providers reject a request that has one.
func (c *Client) selectScopes(supportedScopes []string) []string {
	scopes := c.Scopes
	if len(scopes) == 0 {
		scopes = slices.DeleteFunc(slices.Clone(defaultScopes), func(scope string) bool { return !slices.Contains(supportedScopes, scope) })
	}
	if slices.Contains(scopes, gooidc.ScopeOpenID) {
		return scopes
	}
	return append([]string{gooidc.ScopeOpenID}, scopes...)
}
