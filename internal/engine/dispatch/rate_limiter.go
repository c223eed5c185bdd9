package dispatch

import (
	"math"
	"time"

	"golang.org/x/time/rate"
)

// burstsPerSecond sizes the token bucket to 20 ms of attempts, which compensates for timers that fire late.
const burstsPerSecond = 50

// A rateLimiter delays the attempts of a destination by its rate limit, and by the dispatcher's own backoff.
type rateLimiter struct {
	bucket       *rate.Limiter // nil if there is no rate limit
	blockedUntil time.Time
}

// setRate sets the attempts per second, where 0 is unlimited. If emptyAt is not zero, a new bucket has no tokens at that time.
func (r *rateLimiter) setRate(perSecond float64, emptyAt, now time.Time) {
	burst := 1 + int(perSecond/burstsPerSecond)
	switch {
	case perSecond == 0:
		r.bucket = nil
	case r.bucket == nil:
		r.bucket = rate.NewLimiter(rate.Limit(perSecond), burst)
		if !emptyAt.IsZero() {
			r.bucket.AllowN(emptyAt, burst)
		}
	default:
		r.bucket.SetLimitAt(now, rate.Limit(perSecond))
		r.bucket.SetBurstAt(now, burst)
	}
}

func (r *rateLimiter) hasRateLimit() bool { return r.bucket != nil }

// blockUntil never shortens an existing backoff.
func (r *rateLimiter) blockUntil(deadline time.Time) {
	r.blockedUntil = getLaterTime(r.blockedUntil, deadline)
}

func (r *rateLimiter) consumeToken(now time.Time) {
	if r.bucket != nil {
		r.bucket.ReserveN(now, 1)
	}
}

// countTokens returns the number of whole tokens in the bucket.
func (r *rateLimiter) countTokens(now time.Time) int {
	if r.bucket == nil {
		return math.MaxInt
	}
	return int(r.bucket.TokensAt(now))
}

// getReadyTime returns when the backoff has ended and a token is available.
func (r *rateLimiter) getReadyTime(now time.Time) time.Time {
	if r.bucket == nil {
		return r.blockedUntil
	}
	missingSeconds := (1 - r.bucket.TokensAt(now)) / float64(r.bucket.Limit())
	return getLaterTime(r.blockedUntil, now.Add(time.Duration(missingSeconds*float64(time.Second))))
}
