package tidings

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// An InvalidMessage is a message that a source read from a broker, and that could not become an event.
type InvalidMessage struct {
	ID         string    `json:"id"`
	Source     string    `json:"source" doc:"The source's name in the configuration file."`
	Tenant     string    `json:"tenant,omitzero" doc:"Absent if the message names no valid tenant, or could not be decoded."`
	ReceivedAt time.Time `json:"receivedAt"`
	Position   string    `json:"position" doc:"Where the broker had the message, such as its partition and offset."`
	Error      string    `json:"error" doc:"Why the message was rejected."`
	Size       int       `json:"size" doc:"The length of the whole body, in bytes."`
	Truncated  bool      `json:"truncated,omitzero" doc:"True if only the start of the body is stored."`

	Headers    map[string]string `json:"headers,omitzero" doc:"With lowercase names. Not in a list."`
	Body       string            `json:"body,omitzero" doc:"The body, if it is UTF-8. Not in a list."`
	BodyBase64 []byte            `json:"bodyBase64,omitzero" doc:"The body, if it is not UTF-8. Not in a list."`
}

// An InvalidMessageQuery selects invalid messages, newest first.
type InvalidMessageQuery struct {
	Paging
	Source string `json:"source,omitzero"`
}

// A SourceDismissal selects every invalid message of one source.
type SourceDismissal struct {
	Source string `json:"source"`
}

// A DismissalResult is the effect of one request to dismiss the invalid messages of a source.
type DismissalResult struct {
	Dismissed int  `json:"dismissed" doc:"Number of messages that this request deleted."`
	HasMore   bool `json:"hasMore" doc:"True if the request reached its limit: repeat it."`
}

// InvalidMessages iterates over invalid messages, newest first, without their headers and bodies.
func (c *Client) InvalidMessages(ctx context.Context, query InvalidMessageQuery) iter.Seq2[InvalidMessage, error] {
	return iteratePages[InvalidMessage](ctx, c, "/v1/invalid-messages", query)
}

// InvalidMessage returns one invalid message, with its headers and body.
func (c *Client) InvalidMessage(ctx context.Context, id string) (InvalidMessage, error) {
	return callAPI[InvalidMessage](ctx, c, http.MethodGet, buildPath("/v1/invalid-messages/{}", id), nil)
}

// DismissInvalidMessage deletes one invalid message.
func (c *Client) DismissInvalidMessage(ctx context.Context, id string) error {
	return c.deleteResource(ctx, buildPath("/v1/invalid-messages/{}", id))
}

// DismissInvalidMessages deletes one batch of the invalid messages of source. Repeat the call while HasMore is true.
func (c *Client) DismissInvalidMessages(ctx context.Context, source string) (DismissalResult, error) {
	return callAPI[DismissalResult](ctx, c, http.MethodPost, "/v1/invalid-messages/dismiss", SourceDismissal{Source: source})
}
