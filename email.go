package tidings

import (
	"context"
	"net/http"
)

// A TestEmail requests one test message.
type TestEmail struct {
	To string `json:"to" doc:"One address, such as ops@example.com."`
}

// A TestEmailResult is the SMTP server's response to a test message.
type TestEmailResult struct {
	Accepted bool   `json:"accepted" doc:"The SMTP server accepted the message."`
	Error    string `json:"error,omitzero" doc:"Why it did not."`
}

// SendTestEmail sends a test message with the server's SMTP settings. An SMTP failure is reported in the result, not as an error.
func (c *Client) SendTestEmail(ctx context.Context, email TestEmail) (TestEmailResult, error) {
	return callAPI[TestEmailResult](ctx, c, http.MethodPost, "/v1/email/test", email)
}
