package sink

import (
	"strings"
	"testing"
	"time"

	"github.com/tidings/tidings/internal/testutil"
)

func TestParseRetryAfter_SecondsOrDate_ReturnsClampedDelay(t *testing.T) {
	receivedAt := time.Date(2026, time.March, 21, 12, 0, 0, 0, time.UTC)
	const year = 365 * 24 * time.Hour
	for value, expected := range map[string]time.Duration{
		"3": 3 * time.Second, " 3 ": 3 * time.Second, "0.5": time.Second / 2,
		"99999999999": year, strings.Repeat("9", 400): year,
		"Sat, 21 Mar 2026 12:01:30 GMT": 90 * time.Second,
		"Sat, 21 Mar 2026 11:00:00 GMT": 0,
		"Fri, 31 Dec 9999 23:59:59 GMT": year,
		"":                              0, "-1": 0, "NaN": 0, "Inf": 0, "1.2.3": 0, "1e3": 0, "soon": 0,
	} {
		testutil.AssertEqual(t, value, ParseRetryAfter(value, receivedAt), expected)
	}
}
