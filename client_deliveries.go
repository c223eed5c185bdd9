package tidings

import (
	"context"
	"iter"
	"net/http"
)

// CreateDestination creates a destination. Only this response contains its signing secret.
func (c *Client) CreateDestination(ctx context.Context, destination NewDestination) (Destination, error) {
	return callAPI[Destination](ctx, c, http.MethodPost, "/v1/destinations", destination)
}

// Destination returns one destination.
func (c *Client) Destination(ctx context.Context, id string) (Destination, error) {
	return callAPI[Destination](ctx, c, http.MethodGet, buildPath("/v1/destinations/{}", id), nil)
}

// Destinations iterates over destinations, ordered by tenant and id.
func (c *Client) Destinations(ctx context.Context, paging Paging) iter.Seq2[Destination, error] {
	return iteratePages[Destination](ctx, c, "/v1/destinations", paging)
}

// ChangeDestination updates a destination. If its secret is incompatible with a new profile, the response contains a new secret.
func (c *Client) ChangeDestination(ctx context.Context, id string, change DestinationChange) (Destination, error) {
	return callAPI[Destination](ctx, c, http.MethodPatch, buildPath("/v1/destinations/{}", id), change)
}

// DeleteDestination deletes a destination. Its pending deliveries fail.
func (c *Client) DeleteDestination(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/destinations/{}", id))
}

// TestDestination sends a test delivery immediately, with no retries.
func (c *Client) TestDestination(ctx context.Context, id string, test Test) (Delivery, error) {
	return callAPI[Delivery](ctx, c, http.MethodPost, buildPath("/v1/destinations/{}/test", id), test)
}

// RotateSecret generates a new signing secret for a destination.
func (c *Client) RotateSecret(ctx context.Context, id string, rotation Rotation) (Secret, error) {
	return callAPI[Secret](ctx, c, http.MethodPost, buildPath("/v1/destinations/{}/rotate-secret", id), rotation)
}

// DryRun evaluates a subscription against the tenant's recent events.
func (c *Client) DryRun(ctx context.Context, run DryRun) (DryRunResult, error) {
	return callAPI[DryRunResult](ctx, c, http.MethodPost, "/v1/destinations/dry-run", run)
}

// Delivery returns a delivery with its attempts.
func (c *Client) Delivery(ctx context.Context, id string) (Delivery, error) {
	return callAPI[Delivery](ctx, c, http.MethodGet, buildPath("/v1/deliveries/{}", id), nil)
}

// Deliveries iterates over deliveries, newest event first.
func (c *Client) Deliveries(ctx context.Context, query DeliveryQuery) iter.Seq2[Delivery, error] {
	return iteratePages[Delivery](ctx, c, "/v1/deliveries", query)
}

// ReplayDelivery sends a delivery again, and resets its retry window.
func (c *Client) ReplayDelivery(ctx context.Context, id string) (Delivery, error) {
	return callAPI[Delivery](ctx, c, http.MethodPost, buildPath("/v1/deliveries/{}/replay", id), nil)
}

// DismissDelivery excludes a failed delivery from account alerts. It can still be replayed.
func (c *Client) DismissDelivery(ctx context.Context, id string) (Delivery, error) {
	return callAPI[Delivery](ctx, c, http.MethodPost, buildPath("/v1/deliveries/{}/dismiss", id), nil)
}

// StartReplay starts a range replay. If DryRun is set, the replay only counts the deliveries.
func (c *Client) StartReplay(ctx context.Context, replayRange ReplayRange) (Replay, error) {
	return callAPI[Replay](ctx, c, http.MethodPost, "/v1/replays", replayRange)
}

// Replay returns a range replay's progress.
func (c *Client) Replay(ctx context.Context, id string) (Replay, error) {
	return callAPI[Replay](ctx, c, http.MethodGet, buildPath("/v1/replays/{}", id), nil)
}

// Replays iterates over range replays, newest first.
func (c *Client) Replays(ctx context.Context, paging Paging) iter.Seq2[Replay, error] {
	return iteratePages[Replay](ctx, c, "/v1/replays", paging)
}

// CancelReplay stops a range replay. Deliveries that it has already queued are still sent.
func (c *Client) CancelReplay(ctx context.Context, id string) (Replay, error) {
	return callAPI[Replay](ctx, c, http.MethodDelete, buildPath("/v1/replays/{}", id), nil)
}
