package tidings

import (
	"context"
	"net/http"
)

// Dispatch is the state of sending on every node.
type Dispatch struct {
	Paused bool `json:"paused" doc:"No delivery is sent, because the database was restored."`
}

// Dispatch returns whether dispatch is paused.
func (c *Client) Dispatch(ctx context.Context) (Dispatch, error) {
	return callAPI[Dispatch](ctx, c, http.MethodGet, "/v1/dispatch", nil)
}

// ResumeDispatch ends the pause that follows a restore, on every node.
func (c *Client) ResumeDispatch(ctx context.Context) (Dispatch, error) {
	return callAPI[Dispatch](ctx, c, http.MethodPost, "/v1/dispatch/resume", nil)
}
