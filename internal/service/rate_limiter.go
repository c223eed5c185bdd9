package service

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// minEvictionInterval is the minimum number of buckets that are created between two evictions.
const minEvictionInterval = 1000

// A tenantRateLimiter has one token bucket per tenant.
type tenantRateLimiter struct {
	tokensPerSecond float64
	burst           int

	mu                sync.Mutex
	buckets           map[string]*rate.Limiter
	evictionThreshold int // the bucket count at which full buckets are deleted
}

func newTenantRateLimiter(tokensPerSecond float64, burst int) *tenantRateLimiter {
	return &tenantRateLimiter{tokensPerSecond: tokensPerSecond, burst: burst, buckets: map[string]*rate.Limiter{}}
}

// tryAcquire takes tokenCounts if each of its tenants has at least one token, and otherwise takes none.
// A balance can become negative, so that a batch can exceed the burst.
func (l *tenantRateLimiter) tryAcquire(tokenCounts map[string]int, now time.Time) (limitedTenant string, isAcquired bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.buckets) >= l.evictionThreshold {
		maps.DeleteFunc(l.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(l.burst) })
		l.evictionThreshold = 2*len(l.buckets) + minEvictionInterval
	}
	for tenant := range tokenCounts {
		if bucket := l.buckets[tenant]; bucket != nil && bucket.TokensAt(now) < 1 {
			bucket.SetLimitAt(now, bucket.Limit()) // resets the refill time, which is in the future after the clock was set back
			return tenant, false
		}
	}
	for tenant, tokenCount := range tokenCounts {
		bucket := l.buckets[tenant]
		if bucket == nil {
			bucket = rate.NewLimiter(rate.Limit(l.tokensPerSecond), l.burst)
			l.buckets[tenant] = bucket
		}
		for remaining := tokenCount; remaining > 0; remaining -= l.burst {
			bucket.ReserveN(now, min(remaining, l.burst))
		}
	}
	return "", true
}
