package dispatch

import (
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestGetReadyTime_EachState_ReturnsLaterOfTokenAndBackoff(t *testing.T) {
	for name, test := range map[string]struct {
		perSecond     float64
		emptyAt       time.Time
		consumedCount int
		backoffs      []time.Duration
		expectedDelay time.Duration
	}{
		"unlimited":                {consumedCount: 1000},
		"token available":          {perSecond: 2},
		"token consumed":           {perSecond: 2, consumedCount: 1, expectedDelay: time.Second / 2},
		"within the burst":         {perSecond: 100, consumedCount: 2},
		"burst consumed":           {perSecond: 100, consumedCount: 3, expectedDelay: 10 * time.Millisecond},
		"used by previous owner":   {perSecond: 2, emptyAt: baseTime, expectedDelay: time.Second / 2},
		"backoff beyond the token": {perSecond: 2, consumedCount: 1, backoffs: []time.Duration{time.Second}, expectedDelay: time.Second},
		"shorter second backoff":   {backoffs: []time.Duration{time.Minute, time.Second}, expectedDelay: time.Minute},
	} {
		var limiter rateLimiter
		limiter.setRate(test.perSecond, test.emptyAt, baseTime)
		for range test.consumedCount {
			limiter.consumeToken(baseTime)
		}
		for _, backoff := range test.backoffs {
			limiter.blockUntil(baseTime.Add(backoff))
		}
		testutil.AssertEqual(t, name, max(0, limiter.getReadyTime(baseTime).Sub(baseTime)), test.expectedDelay)
	}
}

func TestSetRate_ExistingBucket_DoesNotRefill(t *testing.T) {
	var limiter rateLimiter
	limiter.setRate(1, time.Time{}, baseTime)
	limiter.consumeToken(baseTime)
	limiter.setRate(4, time.Time{}, baseTime)
	testutil.AssertEqual(t, "delay", limiter.getReadyTime(baseTime).Sub(baseTime), time.Second/4)
	limiter.setRate(0, time.Time{}, baseTime)
	testutil.AssertEqual(t, "hasRateLimit", limiter.hasRateLimit(), false)
}
