package egress

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// maxIdleMargin is how long before the receiver's idle timeout the client closes a connection.
	maxIdleMargin = time.Second
	// A close after less than minLearnedIdleTime is attributed to a crash or restart, not to an idle timeout.
	minLearnedIdleTime = 250 * time.Millisecond
	// learnedTimeoutTTL limits the effect of a restart that was mistaken for an idle timeout.
	learnedTimeoutTTL = 10 * time.Minute
)

// A hostState is what earlier exchanges showed about one scheme, host and port.
type hostState struct {
	requiresHTTP1  atomic.Bool
	learnedTimeout atomic.Pointer[learnedTimeout]
}

type learnedTimeout struct {
	timeout   time.Duration
	expiresAt time.Time
}

func (c *Client) getHostState(u *url.URL) *hostState {
	origin := u.Scheme + "://" + u.Host
	if cached, ok := c.hostCache.Get(origin); ok {
		return cached
	}
	created := &hostState{}
	if existing, ok, _ := c.hostCache.PeekOrAdd(origin, created); ok {
		return existing
	}
	return created
}

// learnIdleTimeout records that the host closed a connection that had been idle for idleTime.
func (h *hostState) learnIdleTimeout(idleTime time.Duration, now time.Time) {
	if idleTime >= minLearnedIdleTime {
		h.learnedTimeout.Store(&learnedTimeout{timeout: subtractIdleMargin(idleTime), expiresAt: now.Add(learnedTimeoutTTL)})
	}
}

// getIdleTimeout returns how long to keep an HTTP/1 connection after a response with header. Such a receiver closes
// idle connections without notice, so the client closes first. An HTTP/2 receiver sends GOAWAY instead.
func (h *hostState) getIdleTimeout(header http.Header, getTime func() time.Time) time.Duration {
	timeout := maxIdleTimeout
	if hint, ok := parseKeepAliveTimeout(header["Keep-Alive"]); ok {
		timeout = min(timeout, subtractIdleMargin(hint))
	}
	if learned := h.learnedTimeout.Load(); learned != nil && getTime().Before(learned.expiresAt) {
		timeout = min(timeout, learned.timeout)
	}
	return timeout
}

func subtractIdleMargin(timeout time.Duration) time.Duration {
	return timeout - min(timeout/2, maxIdleMargin)
}

// parseKeepAliveTimeout returns the timeout parameter of Keep-Alive header values such as "timeout=5, max=100".
func parseKeepAliveTimeout(values []string) (timeout time.Duration, ok bool) {
	for _, value := range values {
		for parameter := range strings.SplitSeq(value, ",") {
			if name, argument, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(name), "timeout") {
				seconds, err := strconv.ParseUint(strings.Trim(argument, " \t\""), 10, 32)
				return time.Duration(seconds) * time.Second, err == nil
			}
		}
	}
	return 0, false
}
