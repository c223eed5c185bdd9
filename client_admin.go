package tidings

import (
	"context"
	"iter"
	"net/http"
)

// Tenant returns one tenant.
func (c *Client) Tenant(ctx context.Context, name string) (Tenant, error) {
	return callAPI[Tenant](ctx, c, http.MethodGet, buildPath("/v1/tenants/{}", name), nil)
}

// Tenants iterates over tenants, ordered by name.
func (c *Client) Tenants(ctx context.Context, query TenantQuery) iter.Seq2[Tenant, error] {
	return iteratePages[Tenant](ctx, c, "/v1/tenants", query)
}

// SetTenant creates or updates a tenant.
func (c *Client) SetTenant(ctx context.Context, name string, change TenantChange) (Tenant, error) {
	return callAPI[Tenant](ctx, c, http.MethodPut, buildPath("/v1/tenants/{}", name), change)
}

// DeleteTenant deletes a tenant and all of its data.
func (c *Client) DeleteTenant(ctx context.Context, name string) error {
	return c.deleteResource(ctx, buildPath("/v1/tenants/{}", name))
}

// CreateKey creates an API key, which belongs to the client's tenant if it has one. Only this response contains the key.
func (c *Client) CreateKey(ctx context.Context, key NewKey) (Key, error) {
	return callAPI[Key](ctx, c, http.MethodPost, "/v1/keys", key)
}

// Keys iterates over API keys, newest first.
func (c *Client) Keys(ctx context.Context, paging Paging) iter.Seq2[Key, error] {
	return iteratePages[Key](ctx, c, "/v1/keys", paging)
}

// RevokeKey revokes an API key. Once it returns, no node accepts the key.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/keys/{}", id))
}

// CreatePortalLink returns a single-use sign-in link for the tenant's portal.
func (c *Client) CreatePortalLink(ctx context.Context) (PortalLink, error) {
	return callAPI[PortalLink](ctx, c, http.MethodPost, "/v1/portal-links", nil)
}

// CreateReadOnlyPortalLink is CreatePortalLink for a session that changes nothing and sees no secret.
func (c *Client) CreateReadOnlyPortalLink(ctx context.Context) (PortalLink, error) {
	return callAPI[PortalLink](ctx, c, http.MethodPost, "/v1/portal-links", NewPortalLink{ReadOnly: true})
}

// Suppress blocks the delivery of every event about a subject.
func (c *Client) Suppress(ctx context.Context, suppression NewSuppression) (Suppression, error) {
	return callAPI[Suppression](ctx, c, http.MethodPost, "/v1/suppressions", suppression)
}

// Suppression returns one suppression.
func (c *Client) Suppression(ctx context.Context, id string) (Suppression, error) {
	return callAPI[Suppression](ctx, c, http.MethodGet, buildPath("/v1/suppressions/{}", id), nil)
}

// Suppressions iterates over suppressions, newest first.
func (c *Client) Suppressions(ctx context.Context, paging Paging) iter.Seq2[Suppression, error] {
	return iteratePages[Suppression](ctx, c, "/v1/suppressions", paging)
}

// ReverseSuppression allows new events about the subject to be delivered. Events that were already suppressed remain suppressed.
func (c *Client) ReverseSuppression(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/suppressions/{}", id))
}
