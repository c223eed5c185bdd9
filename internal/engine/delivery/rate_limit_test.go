package delivery

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/sink"
	"github.com/tidings/tidings/internal/testutil"
)

func TestApplyRetryPolicy_AlwaysRateLimited_FailsOnlyAfterScheduleDuration(t *testing.T) {
	const day = 24 * time.Hour
	for name, test := range map[string]struct {
		policy           profile.RetryPolicy
		destinationRetry *tidings.Retry
		minAge, maxAge   time.Duration
	}{
		"delays":             {profile.RetryPolicy{Delays: []time.Duration{time.Second, 3 * day}}, nil, 3 * day, 7 * day},
		"window":             {profile.RetryPolicy{InitialDelay: time.Second, Factor: 2, MaxDelay: time.Hour, Window: day}, nil, day, day + maxBackoff},
		"destination delays": {profile.RetryPolicy{Delays: []time.Duration{day}}, &tidings.Retry{Delays: []tidings.Duration{tidings.Duration(time.Minute)}}, time.Minute, 3 * time.Minute},
		"no retries":         {profile.RetryPolicy{Delays: []time.Duration{day}}, &tidings.Retry{Delays: []tidings.Duration{}}, 0, 0},
	} {
		prepared := &PreparedDestination{Profile: &profile.Profile{Retry: test.policy}, Destination: &domain.Destination{Retry: test.destinationRetry}}
		acceptedAt := domain.Seq(0).GetTime()
		result := &domain.Result{Event: &domain.Event{OccurredAt: acceptedAt}, State: tidings.Pending, DueAt: acceptedAt}
		for result.State == tidings.Pending && result.AttemptNumber < 250 {
			result.AttemptNumber++
			result.AttemptSinceReplay++
			result.Attempt = &domain.Attempt{StartedAt: result.DueAt}
			applyRetryPolicy(result, prepared, sink.Result{Outcome: domain.OutcomeRetryable, IsRateLimited: true, RetryAfter: time.Second}, 0)
		}
		testutil.AssertEqual(t, fmt.Sprintf("%s: Reason after %d attempts", name, result.AttemptNumber), result.Reason, tidings.RetriesExhausted)
		if age := result.Attempt.StartedAt.Sub(acceptedAt); age < test.minAge || age > test.maxAge {
			t.Errorf("%s: the last attempt was after %s, expected from %s to %s", name, age, test.minAge, test.maxAge)
		}
	}
}
