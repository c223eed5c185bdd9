package service

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestTenantRateLimiter_ClockSetBack_Refills(t *testing.T) {
	limiter, now := newTenantRateLimiter(1, 1), time.Now()
	for _, step := range []struct {
		offset     time.Duration
		isAcquired bool
	}{{0, true}, {-time.Hour, false}, {-time.Hour + time.Second, true}} {
		_, isAcquired := limiter.tryAcquire(map[string]int{"acme": 1}, now.Add(step.offset))
		testutil.AssertEqual(t, "isAcquired at "+step.offset.String(), isAcquired, step.isAcquired)
	}
}
