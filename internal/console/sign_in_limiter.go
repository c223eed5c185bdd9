package console

import (
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/tidings/tidings/internal/platform/clientaddr"
)

const (
	maxFailedSignInsPerMinute = 10
	signInRateLimitMessage    = "there were too many failed sign-in attempts: wait a minute"
)

// A signInLimiter is a fixed-window rate limiter for each client's sign-in attempts.
type signInLimiter struct {
	mu            sync.Mutex
	windowStart   time.Time
	attemptCounts map[netip.Prefix]int
}

// allowAttempt counts an attempt before its key is verified, so that concurrent attempts cannot exceed the limit.
func (l *signInLimiter) allowAttempt(clientPrefix netip.Prefix, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.windowStart).Abs() >= time.Minute {
		l.windowStart, l.attemptCounts = now, map[netip.Prefix]int{}
	}
	l.attemptCounts[clientPrefix]++
	return l.attemptCounts[clientPrefix] <= maxFailedSignInsPerMinute
}

// refundAttempt removes a successful attempt from the count.
func (l *signInLimiter) refundAttempt(clientPrefix netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.attemptCounts[clientPrefix]--
}

func getClientPrefix(r *http.Request) netip.Prefix {
	address := clientaddr.GetAddress(r.Context())
	prefix, _ := address.Prefix(min(address.BitLen(), 64)) // an IPv6 client controls a whole /64
	return prefix
}
