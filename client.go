package tidings

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A Client calls a Tidings server. It is safe for concurrent use.
type Client struct {
	// HTTP sends the requests.
	HTTP *http.Client
	// Retries is the maximum number of retries after a network error or the status 429, 502, 503 or 504.
	// Every POST has an idempotency key, so a retry never duplicates its effect.
	Retries int

	baseURL, apiKey, tenant string
}

// NewClient returns a client for the server at baseURL, such as "http://127.0.0.1:8080", that authenticates with key.
func NewClient(baseURL, key string) *Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute}
	// Following a redirect would turn a POST into a GET, and report a failed publish as a success.
	disableRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{HTTP: &http.Client{Transport: transport, CheckRedirect: disableRedirects, Timeout: 90 * time.Second},
		Retries: 5, baseURL: strings.TrimRight(baseURL, "/"), apiKey: strings.TrimSpace(key)}
}

// For returns a copy of the client that is scoped to tenant. It is not needed with a key that belongs to a tenant.
func (c *Client) For(tenant string) *Client {
	scoped := *c
	scoped.tenant = tenant
	return &scoped
}

type idempotencyKeyContextKey struct{}

// WithIdempotencyKey returns a context in which a POST uses key instead of a random idempotency key,
// so that the call can be retried safely even after a restart.
func WithIdempotencyKey(ctx context.Context, key string) context.Context {
	return context.WithValue(ctx, idempotencyKeyContextKey{}, key)
}

type ifMatchContextKey struct{}

// WithIfMatch returns a context in which an update or deletion of a destination or tenant fails with CodePreconditionFailed
// unless the resource still has etag. A retry after a lost response fails in the same way.
func WithIfMatch(ctx context.Context, etag string) context.Context {
	return context.WithValue(ctx, ifMatchContextKey{}, etag)
}

var errUnexpectedResponse = errors.New("the response is not from a Tidings server")

// A request is one API call.
type request struct {
	method, path string
	query        url.Values
	body         []byte
	output       io.Writer // if not nil, receives the body of a 2xx response, which must be a file
}

// sendWithRetries sends r, retrying with exponential backoff, and decodes a 2xx response into result unless result is nil.
func (c *Client) sendWithRetries(ctx context.Context, r request, result any) error {
	if base, err := url.Parse(c.baseURL); err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return errors.New("the server URL must be an http:// or https:// URL, such as http://127.0.0.1:8080")
	}
	idempotencyKey, ok := ctx.Value(idempotencyKeyContextKey{}).(string)
	if !ok {
		idempotencyKey = cryptorand.Text()
	}
	for retryCount := 0; ; retryCount++ {
		body, retryAfter, err := c.sendOnce(ctx, r, idempotencyKey)
		switch {
		case err == nil && result == nil:
			return nil
		case err == nil:
			if err := json.Unmarshal(body, result); err != nil {
				return fmt.Errorf("%s %s: %w: %w", r.method, r.path, errUnexpectedResponse, err)
			}
			return nil
		case retryCount > 0 && r.method == http.MethodDelete && result == nil && HasCode(err, CodeNotFound):
			return nil // an earlier attempt deleted the resource, but its response was lost
		case retryCount >= c.Retries || !isRetryable(err) || ctx.Err() != nil:
			return err
		}
		backoff := 100 * time.Millisecond << min(retryCount, 6)
		select {
		case <-time.After(retryAfter + backoff/2 + rand.N(backoff)):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

func isRetryable(err error) bool {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status == http.StatusTooManyRequests ||
			(problem.Status >= http.StatusBadGateway && problem.Status <= http.StatusGatewayTimeout)
	}
	_, isDownloadError := errors.AsType[downloadError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !isDownloadError && !isUntrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// sendOnce sends r without retries. With an error response it also returns the Retry-After delay, capped at 60s.
func (c *Client) sendOnce(ctx context.Context, r request, idempotencyKey string) (body []byte, retryAfter time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.buildURL(r), bytes.NewReader(r.body))
	if err != nil {
		return nil, 0, err
	}
	req.Header.Set("Authorization", "Bearer "+c.apiKey)
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.method == http.MethodPost {
		req.Header.Set("Idempotency-Key", idempotencyKey)
	}
	if etag, ok := ctx.Value(ifMatchContextKey{}).(string); ok && r.method != http.MethodGet {
		req.Header.Set("If-Match", `"`+strings.Trim(etag, `"`)+`"`)
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer resp.Body.Close()
	if r.output != nil && resp.StatusCode/100 == 2 {
		return nil, 0, copyAttachment(r.output, resp)
	}
	body, err = io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode/100 == 2 {
		return body, 0, err
	}
	problem := &Problem{}
	if json.Unmarshal(body, problem) != nil || problem.Code == "" {
		problem = &Problem{Title: http.StatusText(resp.StatusCode), Detail: errUnexpectedResponse.Error()}
	}
	problem.Status = resp.StatusCode
	seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
	return nil, time.Duration(min(max(seconds, 0), 60)) * time.Second, problem
}

func (c *Client) buildURL(r request) string {
	query := r.query.Encode()
	if c.tenant != "" {
		query = strings.TrimSuffix("tenant="+url.QueryEscape(c.tenant)+"&"+query, "&")
	}
	return strings.TrimSuffix(c.baseURL+r.path+"?"+query, "?")
}
