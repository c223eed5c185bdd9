package profile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/testutil"
)

var retryWindowStart = time.Date(2026, time.March, 21, 12, 0, 0, 0, time.UTC)

func getRetryPolicy(t *testing.T, profileName string) *profile.RetryPolicy {
	t.Helper()
	p, ok := profile.GetBuiltin(profileName)
	if !ok {
		t.Fatalf("no built-in profile %q", profileName)
	}
	return &p.Retry
}

// listRetryDelays returns the delays between attempts that fail instantly, until retries are exhausted.
func listRetryDelays(t *testing.T, profileName string, jitter float64) (delays []time.Duration) {
	t.Helper()
	const maxAttempts = 1000
	policy := getRetryPolicy(t, profileName)
	attempt := profile.FailedAttempt{WindowStart: retryWindowStart, EndedAt: retryWindowStart, Jitter: jitter}
	for attempt.Number = 1; attempt.Number < maxAttempts; attempt.Number++ {
		dueAt, hasRetry := policy.ScheduleRetry(attempt)
		if !hasRetry {
			return delays
		}
		delays = append(delays, dueAt.Sub(attempt.EndedAt))
		attempt.EndedAt = dueAt
	}
	t.Fatalf("retries are not exhausted after %d attempts", maxAttempts)
	return nil
}

func TestScheduleRetry_StandardProfile_FollowsDelayListWithJitter(t *testing.T) {
	testutil.AssertEqual(t, "delays", fmt.Sprint(listRetryDelays(t, "standard", 0)), "[5s 5m0s 30m0s 2h0m0s 5h0m0s 10h0m0s 14h0m0s 20h0m0s 24h0m0s]")
	testutil.AssertEqual(t, "first delay with jitter", listRetryDelays(t, "standard", 0.5)[0], 5250*time.Millisecond)
}

func TestScheduleRetry_MosaicProfiles_FollowDelayListWithoutJitter(t *testing.T) {
	testutil.AssertEqual(t, "mosaic delays", fmt.Sprint(listRetryDelays(t, "mosaic", 0.9)), "[1m0s 1m0s 1m0s 1m0s 1m0s]")
	testutil.AssertEqual(t, "mosaicdeck delays", fmt.Sprint(listRetryDelays(t, "mosaicdeck", 0.9)), "[1m0s 5m0s 30m0s]")
}

func TestScheduleRetry_ForeshockProfile_BacksOffUntilWindowEnds(t *testing.T) {
	for jitter, expectedFirstDelays := range map[float64]string{0: "[5s 10s 20s 40s]", 0.8: "[6s 12s 24s 48s]"} {
		delays := listRetryDelays(t, "foreshock", jitter)
		var totalDelay time.Duration
		for _, delay := range delays {
			totalDelay += delay
		}
		testutil.AssertEqual(t, "first delays", fmt.Sprint(delays[:4]), expectedFirstDelays)
		testutil.AssertEqual(t, "total delay", totalDelay, 24*time.Hour)
	}
	policy := getRetryPolicy(t, "foreshock")
	_, hasRetry := policy.ScheduleRetry(profile.FailedAttempt{Number: 1, WindowStart: retryWindowStart, EndedAt: retryWindowStart.Add(25 * time.Hour)})
	testutil.AssertEqual(t, "hasRetry after the window", hasRetry, false)
	dueAt, hasRetry := policy.ScheduleRetry(profile.FailedAttempt{Number: 5000, WindowStart: retryWindowStart, EndedAt: retryWindowStart})
	testutil.AssertEqual(t, "hasRetry after attempt 5000", hasRetry, true)
	testutil.AssertEqual(t, "dueAt after attempt 5000", dueAt, retryWindowStart.Add(time.Hour))
}

func TestScheduleRetry_DestinationDelays_ReplacePolicy(t *testing.T) {
	policy := getRetryPolicy(t, "foreshock")
	attempt := profile.FailedAttempt{Number: 1, EndedAt: retryWindowStart, Jitter: 0.9, DestinationDelays: []tidings.Duration{tidings.Duration(48 * time.Hour)}}
	dueAt, hasRetry := policy.ScheduleRetry(attempt)
	testutil.AssertEqual(t, "hasRetry after attempt 1", hasRetry, true)
	testutil.AssertEqual(t, "dueAt after attempt 1", dueAt, retryWindowStart.Add(48*time.Hour))

	attempt.Number = 2
	_, hasRetry = policy.ScheduleRetry(attempt)
	testutil.AssertEqual(t, "hasRetry after attempt 2", hasRetry, false)

	attempt.Number, attempt.DestinationDelays, attempt.WindowStart = 1, []tidings.Duration{}, retryWindowStart
	_, hasRetry = policy.ScheduleRetry(attempt)
	testutil.AssertEqual(t, "hasRetry with empty DestinationDelays", hasRetry, false)
}

func TestShouldDisable_StandardProfile_RequiresCountAndDuration(t *testing.T) {
	standard, _ := profile.GetBuiltin("standard")
	testutil.AssertEqual(t, "both thresholds reached", standard.ShouldDisable(20, 120*time.Hour), true)
	testutil.AssertEqual(t, "count below threshold", standard.ShouldDisable(19, 1000*time.Hour), false)
	testutil.AssertEqual(t, "duration below threshold", standard.ShouldDisable(1e6, 119*time.Hour), false)

	profiles := testutil.RequireValue(profile.ParseProfiles("catalog.yaml", []byte("profiles:\n  derived: {extends: standard, disable: null}")))(t)
	testutil.AssertEqual(t, "with disable: null", profiles["derived"].ShouldDisable(20, 120*time.Hour), false)
}

func TestGetBuiltin_StandardProfile_Has15SecondTimeout(t *testing.T) {
	standard, _ := profile.GetBuiltin("standard")
	testutil.AssertEqual(t, "Timeout", standard.Timeout, 15*time.Second)
}
