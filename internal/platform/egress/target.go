package egress

import (
	"context"
	"net/http"
	"time"

	"github.com/tidings/tidings"
)

// A Target is a validated URL with its credentials. It is safe for concurrent use, and needs no closing.
type Target struct {
	endpoint      endpoint
	requestURI    string
	authorization []string
	tokenSource   *tokenSource
}

// A Request is the input of SendRequest, which may add to Header. The caller must not reuse Header or change Body afterwards:
// if the receiver responds early, the transport may still be writing them.
type Request struct {
	Method string // "" means POST
	// Path, if not "", replaces the path and query of the target's URL. It is percent-encoded.
	Path    string
	Header  http.Header
	Body    []byte
	Timeout time.Duration // covers the token request, dial and response body
	// RequiresNewConnection bypasses the idle pool, so that the response never has IsStaleConnection set.
	RequiresNewConnection bool
}

// A Response is an HTTP response, or the reason why none was received.
type Response struct {
	Status  int
	Header  http.Header
	Body    []byte          // at most Config.KeepLimit bytes, which may be binary
	Failure tidings.Failure // "" if a response was received
	Error   string          // describes Failure, with no path, query or credential

	// IsTruncated is set if the receiver sent, or may have sent, more than Body.
	IsTruncated bool
	// IsStaleConnection is set if the receiver closed a reused connection instead of responding, as when its idle timeout
	// races with the request. It may still have processed the request.
	IsStaleConnection bool
}

func (e *failureError) toResponse() Response { return Response{Failure: e.kind, Error: e.message} }

// NewTarget validates rawURL and auth, which may be nil. Its errors are *FieldError.
func (c *Client) NewTarget(rawURL string, auth *tidings.Auth) (*Target, error) {
	u, err := c.CheckURL(rawURL)
	if err != nil {
		return nil, err
	}
	credentials, err := c.getCredentials(auth)
	if err != nil {
		return nil, err
	}
	return &Target{
		endpoint:      c.newEndpoint(u, credentials.transports),
		requestURI:    u.RequestURI(),
		authorization: credentials.authorization,
		tokenSource:   credentials.tokenSource,
	}, nil
}

// GetRequestURI returns the path and query exactly as they are sent.
func (t *Target) GetRequestURI() string { return t.requestURI }

// SetResponseLimit replaces ReadLimit and KeepLimit, for a caller that parses the response. It must precede the first request.
func (t *Target) SetResponseLimit(byteCount int) {
	t.endpoint.readLimit, t.endpoint.keepLimit = byteCount, byteCount
}

// SendRequest sends request. Redirects are not followed.
func (t *Target) SendRequest(ctx context.Context, request Request) Response {
	ctx, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	if request.Header == nil {
		request.Header = http.Header{}
	}
	if t.tokenSource != nil {
		return t.sendWithToken(ctx, request)
	}
	if t.authorization != nil {
		request.Header["Authorization"] = t.authorization
	}
	return t.endpoint.sendRequest(ctx, request)
}

// sendWithToken repeats the request once after a 401, if there is a newer token.
func (t *Target) sendWithToken(ctx context.Context, request Request) Response {
	first, failure := t.tokenSource.getToken(ctx, nil)
	if failure != nil {
		return failure.toResponse()
	}
	request.Header["Authorization"] = first.authorization
	response := t.endpoint.sendRequest(ctx, request)
	if response.Status != http.StatusUnauthorized {
		return response
	}
	replacement, failure := t.tokenSource.getToken(ctx, first)
	if failure != nil {
		return failure.toResponse()
	}
	if replacement == first {
		return response
	}
	request.Header = request.Header.Clone()
	request.Header["Authorization"] = replacement.authorization
	return t.endpoint.sendRequest(ctx, request)
}
