package sink

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxParsedRetryAfter keeps the conversion to time.Duration from overflowing. No profile's limit exceeds it.
const maxParsedRetryAfter = 365 * 24 * time.Hour

// ParseRetryAfter parses a decimal number of seconds or an HTTP date. It returns 0 for any other value,
// and for a date before now.
func ParseRetryAfter(value string, now time.Time) time.Duration {
	value = strings.TrimSpace(value)
	if strings.Trim(value, "0123456789.") == "" {
		seconds, _ := strconv.ParseFloat(value, 64) // 0 if malformed, +Inf if too large
		return time.Duration(min(seconds, maxParsedRetryAfter.Seconds()) * float64(time.Second))
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	return min(max(date.Sub(now), 0), maxParsedRetryAfter)
}
