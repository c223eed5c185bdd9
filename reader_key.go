package tidings

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// A NewReaderKey describes a key with RoleReader to create. Unlike other keys, a tenant can manage these itself.
type NewReaderKey struct {
	Description string    `json:"description,omitzero"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
}

// CreateReaderKey creates a key that reads the tenant's events, feed and conditions. Only this response contains the key.
func (c *Client) CreateReaderKey(ctx context.Context, key NewReaderKey) (Key, error) {
	return callAPI[Key](ctx, c, http.MethodPost, "/v1/reader-keys", key)
}

// ReaderKeys iterates over the tenant's reader keys, newest first.
func (c *Client) ReaderKeys(ctx context.Context, paging Paging) iter.Seq2[Key, error] {
	return iteratePages[Key](ctx, c, "/v1/reader-keys", paging)
}

// RevokeReaderKey revokes one of the tenant's reader keys. Once it returns, no node accepts the key.
func (c *Client) RevokeReaderKey(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/reader-keys/{}", id))
}
