package egress

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tidings/tidings"
)

const (
	maxTokenResponseBytes = 64 << 10
	tokenRefreshMargin    = 30 * time.Second // before expiry; at most half of the token's lifetime
	defaultTokenLifetime  = 5 * time.Minute  // for a response without expires_in
	// refreshCooldown is the minimum interval between token requests that are caused by a 401.
	refreshCooldown = time.Minute
)

// tokenErrorCodes are from RFC 6749 and RFC 8707. The rest of an error response is omitted, because it might echo the credentials.
var tokenErrorCodes = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope", "invalid_target",
}

// A tokenSource fetches and caches the access token for one set of OAuth2 client credentials.
type tokenSource struct {
	config clientcredentials.Config
	client *http.Client
	// authStyles are tried in order. Only fetchToken uses them, and its calls never overlap.
	authStyles []oauth2.AuthStyle
	getTime    func() time.Time

	mu             sync.Mutex
	current        *token
	cooldownEndsAt time.Time
}

// A token is one request for an access token. Its other fields are set before done is closed.
type token struct {
	done          chan struct{}
	authorization []string
	refreshAt     time.Time
	failure       *failureError
}

func newTokenSource(auth *tidings.Auth, e endpoint) *tokenSource {
	e.readLimit, e.keepLimit = maxTokenResponseBytes, maxTokenResponseBytes
	t := &tokenSource{
		config: clientcredentials.Config{
			ClientID: auth.ClientID, ClientSecret: auth.ClientSecret, TokenURL: e.url.String(), Scopes: slices.Clone(auth.Scopes),
			EndpointParams: url.Values{},
		},
		client:     &http.Client{Transport: (*tokenTransport)(&e)},
		authStyles: []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams},
		getTime:    time.Now,
	}
	for name, value := range map[string]string{"audience": auth.Audience, "resource": auth.Resource} {
		if value != "" {
			t.config.EndpointParams.Set(name, value)
		}
	}
	if auth.ClientSecret == "" { // the certificate authenticates (RFC 8705)
		t.authStyles = []oauth2.AuthStyle{oauth2.AuthStyleInParams}
	}
	return t
}

// getToken returns the current token. It replaces one that is rejected, which may be nil, unless a rejection caused
// a replacement within refreshCooldown. Concurrent callers share one request.
func (t *tokenSource) getToken(ctx context.Context, rejected *token) (*token, *failureError) {
	now := t.getTime()
	t.mu.Lock()
	shouldReplace := rejected != nil && t.current == rejected && !now.Before(t.cooldownEndsAt)
	if shouldReplace {
		t.cooldownEndsAt = now.Add(refreshCooldown)
	}
	if shouldReplace || t.current == nil || t.current.needsRefresh(now) {
		t.current = &token{done: make(chan struct{})}
		go t.fetchToken(ctx, t.current)
	}
	current := t.current
	t.mu.Unlock()

	select {
	case <-current.done:
		return current, current.failure
	case <-ctx.Done():
		return nil, newTokenError(classifyRequestError(ctx, ctx.Err()))
	}
}

func (t *token) needsRefresh(now time.Time) bool {
	select {
	case <-t.done:
		return t.failure != nil || now.After(t.refreshAt)
	default:
		return false
	}
}

// fetchToken inherits the deadline of ctx but not its cancellation, because other attempts may be waiting for pending.
func (t *tokenSource) fetchToken(ctx context.Context, pending *token) {
	defer close(pending.done)
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()

	issued, err := t.requestToken(context.WithValue(ctx, oauth2.HTTPClient, t.client))
	if err != nil || !httpguts.ValidHeaderFieldValue(issued.AccessToken) {
		pending.failure = newTokenError(err)
		return
	}
	pending.authorization = []string{"Bearer " + issued.AccessToken}
	lifetime := defaultTokenLifetime
	if !issued.Expiry.IsZero() {
		lifetime = time.Until(issued.Expiry)
	}
	pending.refreshAt = t.getTime().Add(lifetime - min(tokenRefreshMargin, lifetime/2))
}

// requestToken tries each auth style, and keeps the one that succeeds. Package oauth2 can do that too, but it returns
// the last error, which says only that the server does not support that style.
func (t *tokenSource) requestToken(ctx context.Context) (*oauth2.Token, error) {
	var firstErr error
	for i, style := range t.authStyles {
		t.config.AuthStyle = style
		issued, err := t.config.Token(ctx)
		if err == nil {
			t.authStyles[0], t.authStyles[i] = t.authStyles[i], t.authStyles[0]
			return issued, nil
		}
		if isIndependentOfAuthStyle(err) {
			return nil, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// isIndependentOfAuthStyle reports whether there was no response, or the server rejected the scope or resource.
func isIndependentOfAuthStyle(err error) bool {
	if retrieveError, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return retrieveError.ErrorCode == "invalid_scope" || retrieveError.ErrorCode == "invalid_target"
	}
	_, hasNoResponse := errors.AsType[*failureError](err)
	return hasNoResponse
}

func newTokenError(err error) *failureError {
	kind, cause := tidings.FailureToken, "the token server's response contains no valid access_token"
	if retrieveError, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		cause = fmt.Sprintf("the token server returned status %d", retrieveError.Response.StatusCode)
		if slices.Contains(tokenErrorCodes, retrieveError.ErrorCode) {
			cause += " " + retrieveError.ErrorCode
		}
	} else if failure, ok := errors.AsType[*failureError](err); ok {
		cause = failure.message
		if failure.kind == tidings.FailureBlocked || failure.kind == tidings.FailureInterrupted {
			kind = failure.kind
		}
	}
	return &failureError{kind, "no OAuth2 token could be obtained: " + cause}
}

// A tokenTransport sends the requests of package oauth2 with the same address guard as deliveries.
type tokenTransport endpoint

func (e *tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	header := request.Header.Clone()
	header.Set("Accept", "application/json")
	header.Set("User-Agent", "Tidings")
	response := (*endpoint)(e).sendRequest(request.Context(), Request{Header: header, Body: body})
	if response.IsStaleConnection { // a token request is safe to repeat
		response = (*endpoint)(e).sendRequest(request.Context(), Request{Header: header, Body: body, RequiresNewConnection: true})
	}
	if response.Failure != "" {
		return nil, &failureError{response.Failure, response.Error}
	}
	return &http.Response{
		StatusCode: response.Status,
		// Without Location, http.Client has no redirect to follow.
		Header: http.Header{"Content-Type": response.Header["Content-Type"]},
		Body:   io.NopCloser(bytes.NewReader(response.Body)),
	}, nil
}
