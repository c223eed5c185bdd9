package sviximport

import (
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	pageSize         = 250 // Svix's maximum
	maxResponseBytes = 64 << 20
	maxRedirectCount = 5
	maxRetryCount    = 5
	maxBackoffShift  = 7
	maxRetryAfter    = 10 * time.Minute
	requestTimeout   = time.Minute
)

// An APIReader reads from a server that has Svix's API. It is safe for concurrent use.
type APIReader struct {
	// HTTP sends the requests.
	HTTP *http.Client
	// InitialBackoff is the delay before the first retry, unless the response has Retry-After.
	InitialBackoff time.Duration
	// OnRateLimit, if not nil, is called when a 429 pauses all requests for delay.
	OnRateLimit func(delay time.Duration)

	baseURL, token string
	mu             sync.Mutex
	pausedUntil    time.Time
}

// NewAPIReader returns a reader for the server at serverURL, which may end in /api/v1.
func NewAPIReader(serverURL, token string) *APIReader {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: MaxConcurrency, IdleConnTimeout: time.Minute}
	return &APIReader{HTTP: &http.Client{Transport: transport, CheckRedirect: requireSameOrigin, Timeout: requestTimeout},
		InitialBackoff: 250 * time.Millisecond, baseURL: strings.TrimSuffix(strings.TrimRight(serverURL, "/"), "/api/v1") + "/api/v1", token: token}
}

// requireSameOrigin is stricter than net/http, which sends the Authorization header to subdomains and other ports too.
func requireSameOrigin(request *http.Request, via []*http.Request) error {
	if first := via[0].URL; request.URL.Scheme != first.Scheme || request.URL.Host != first.Host || len(via) > maxRedirectCount {
		return http.ErrUseLastResponse
	}
	return nil
}

// A StatusError is a response whose status is not 200. It omits the body, which could repeat the token.
type StatusError struct {
	URL    string
	Status int
}

func (e *StatusError) Error() string {
	message := fmt.Sprintf("GET %s: status %d %s", e.URL, e.Status, http.StatusText(e.Status))
	if e.Status/100 == 3 {
		message += ": the redirect was not followed, so that the token stays on this origin: use the server's final URL"
	}
	return message
}

func hasStatus(err error, statuses ...int) bool {
	statusErr, ok := errors.AsType[*StatusError](err)
	return ok && slices.Contains(statuses, statusErr.Status)
}

func isTransient(err error) bool {
	if statusErr, ok := errors.AsType[*StatusError](err); ok {
		return statusErr.Status == http.StatusRequestTimeout ||
			statusErr.Status >= http.StatusInternalServerError && statusErr.Status != http.StatusNotImplemented
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !isUntrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// fetchJSON decodes the response at path into result. It retries a 429 without limit, and a transient error maxRetryCount times.
func (r *APIReader) fetchJSON(ctx context.Context, path string, result any) error {
	for attemptIndex, failureCount := 0, 0; ; attemptIndex++ {
		if err := r.waitWhilePaused(ctx); err != nil {
			return err
		}
		body, retryAfter, err := r.sendRequest(ctx, path)
		if err == nil {
			if json.Unmarshal(body, result) != nil { // the decoder's error can quote a secret
				return fmt.Errorf("GET %s%s: the response is not the JSON of Svix's API, or exceeds %d bytes", r.baseURL, path, maxResponseBytes)
			}
			return nil
		}
		backoff := r.InitialBackoff << min(attemptIndex, maxBackoffShift)
		delay := max(retryAfter, backoff/2+rand.N(backoff))
		if hasStatus(err, http.StatusTooManyRequests) {
			r.pauseRequests(delay)
			continue
		}
		if failureCount++; failureCount > maxRetryCount || !isTransient(err) {
			return err
		}
		if err := sleepUnlessCanceled(ctx, delay); err != nil {
			return err
		}
	}
}

func (r *APIReader) sendRequest(ctx context.Context, path string) (body []byte, retryAfter time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.baseURL+path, nil)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Accept", "application/json")
	response, err := r.HTTP.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if response.StatusCode != http.StatusOK {
		return nil, parseRetryAfter(response.Header.Get("Retry-After"), time.Now()), &StatusError{r.baseURL + path, response.StatusCode}
	}
	if err != nil {
		return nil, 0, &url.Error{Op: "Get", URL: r.baseURL + path, Err: err}
	}
	return body, 0, nil
}

// parseRetryAfter accepts seconds or an HTTP date, and returns 0 for any other value.
func parseRetryAfter(value string, now time.Time) time.Duration {
	var delay time.Duration
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		delay = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(value); err == nil {
		delay = date.Sub(now)
	}
	return min(max(delay, 0), maxRetryAfter)
}

// pauseRequests delays the requests of all workers, because they share the token's rate limit.
func (r *APIReader) pauseRequests(delay time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.OnRateLimit != nil && now.After(r.pausedUntil) {
		r.OnRateLimit(delay)
	}
	if end := now.Add(delay); end.After(r.pausedUntil) {
		r.pausedUntil = end
	}
}

func (r *APIReader) waitWhilePaused(ctx context.Context) error {
	for {
		r.mu.Lock()
		delay := time.Until(r.pausedUntil)
		r.mu.Unlock()
		if delay <= 0 {
			return nil
		}
		if err := sleepUnlessCanceled(ctx, delay); err != nil {
			return err
		}
	}
}

func sleepUnlessCanceled(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// listAll returns the items of every page of the list at path. The order is ascending, so items created meanwhile are included.
func listAll[T any](ctx context.Context, reader *APIReader, path string, parameters ...string) (items []T, _ error) {
	firstPage := path + "?" + strings.Join(append(parameters, "order=ascending", "limit="+strconv.Itoa(pageSize)), "&")
	seenIterators := map[string]bool{"": true}
	for pagePath := firstPage; ; {
		var page struct {
			Data     []T    `json:"data"`
			Iterator string `json:"iterator"`
			Done     bool   `json:"done"`
		}
		if err := reader.fetchJSON(ctx, pagePath, &page); err != nil {
			return nil, err
		}
		items = append(items, page.Data...)
		if page.Done {
			return items, nil
		}
		if seenIterators[page.Iterator] {
			return nil, fmt.Errorf("GET %s%s: the response is not a list of Svix's API: it has neither done=true nor a new iterator", reader.baseURL, pagePath)
		}
		seenIterators[page.Iterator] = true
		pagePath = firstPage + "&iterator=" + url.QueryEscape(page.Iterator)
	}
}
