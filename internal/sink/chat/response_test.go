package chat

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/testutil"
)

var receivedAt = time.Date(2026, time.October, 21, 7, 27, 0, 0, time.UTC)

func TestClassifyResponse_ProviderResponse_ReturnsOutcomeAndDelay(t *testing.T) {
	const succeeded, retryable, rejected, gone = domain.OutcomeSucceeded, domain.OutcomeRetryable, domain.OutcomeRejected, domain.OutcomeDestinationGone
	slack, discord := slackProvider{}, discordProvider{}
	newRetryHeader := func(value string) http.Header { return http.Header{"Retry-After": {value}} }
	newQuotaHeader := func(remaining string) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset-After": {"1.5"}}
	}
	for _, test := range []struct {
		provider           provider
		status             int
		header             http.Header
		body               string
		expectedOutcome    domain.Outcome
		expectedRetryAfter time.Duration
	}{
		{slack, 200, nil, "ok", succeeded, 0},
		{slack, 200, newQuotaHeader("0"), "ok", succeeded, 0},
		{slack, 500, nil, "rollup_error", retryable, 0},
		{slack, 400, nil, "invalid_payload", rejected, 0},
		{slack, 403, nil, "action_prohibited", rejected, 0},
		{slack, 404, nil, "<html>", rejected, 0},
		{slack, 403, nil, "invalid_token\n", gone, 0},
		{slack, 404, nil, "channel_not_found", gone, 0},
		{slack, 410, nil, "channel_is_archived", gone, 0},
		{slack, 429, newRetryHeader("3"), "", retryable, 3 * time.Second},
		{slack, 429, newRetryHeader("0.5"), "", retryable, time.Second / 2},
		{slack, 429, newRetryHeader("99999999999"), "", retryable, time.Hour},
		{slack, 429, newRetryHeader("-1"), "", retryable, defaultRetryAfter},
		{slack, 429, newRetryHeader("NaN"), "", retryable, defaultRetryAfter},
		{slack, 429, newRetryHeader("Wed, 21 Oct 2026 07:28:00 GMT"), "", retryable, time.Minute},
		{slack, 429, newRetryHeader("Wed, 21 Oct 2026 07:26:00 GMT"), "", retryable, defaultRetryAfter},
		{discord, 200, newQuotaHeader("1"), "{}", succeeded, 0},
		{discord, 200, newQuotaHeader("0"), "{}", succeeded, 1500 * time.Millisecond},
		{discord, 502, nil, "", retryable, 0},
		{discord, 400, nil, `{"code":220001}`, rejected, 0},
		{discord, 401, nil, `{"code":50027}`, gone, 0},
		{discord, 401, nil, `{"code":50027,"message":"trunca`, gone, 0},
		{discord, 404, nil, "", gone, 0},
		{discord, 429, newRetryHeader("1"), `{"retry_after":0.25}`, retryable, time.Second / 4},
		{discord, 429, newRetryHeader("60"), "<html>", retryable, time.Minute},
	} {
		label := fmt.Sprintf("%T, status %d, header %v, body %q", test.provider, test.status, test.header, test.body)
		actual := classifyResponse(test.provider, egress.Response{Status: test.status, Header: test.header, Body: []byte(test.body)}, profile.ResponseRules{}, receivedAt)
		testutil.AssertEqual(t, label+": Outcome", actual.Outcome, test.expectedOutcome)
		testutil.AssertEqual(t, label+": Reason is rejected", actual.Reason == tidings.Rejected, test.expectedOutcome == rejected)
		testutil.AssertEqual(t, label+": RetryAfter", actual.RetryAfter, test.expectedRetryAfter)
		testutil.AssertEqual(t, label+": IsRateLimited", actual.IsRateLimited, test.status == http.StatusTooManyRequests)
	}
}

func TestClassifyResponse_Redirect_FollowsProfileRules(t *testing.T) {
	response := egress.Response{Status: http.StatusFound}
	testutil.AssertEqual(t, "Outcome by default", classifyResponse(slackProvider{}, response, profile.ResponseRules{}, receivedAt).Outcome, domain.OutcomeRetryable)
	actual := classifyResponse(slackProvider{}, response, profile.ResponseRules{FailsOnRedirect: true}, receivedAt)
	testutil.AssertEqual(t, "Outcome with FailsOnRedirect", actual.Outcome, domain.OutcomeRejected)
	testutil.AssertEqual(t, "Reason with FailsOnRedirect", actual.Reason, tidings.Redirect)
}

func TestClassifyResponse_MockRateLimitsThenRevokes_ReturnsRetryableThenGone(t *testing.T) {
	runOnEachProvider(t, func(t *testing.T, channel mockChannel) {
		request := newAlertContent("a", alertURL).renderRequest(channel.provider)
		channel.SetRateLimitInterval(time.Minute)
		channel.requireAccepted(request)
		rateLimited := channel.sendRequest(request)
		testutil.AssertEqual(t, "Outcome above the rate limit", rateLimited.Outcome, domain.OutcomeRetryable)
		testutil.AssertEqual(t, "RetryAfter above the rate limit", rateLimited.RetryAfter.Round(time.Minute), time.Minute)
		channel.RevokeWebhook()
		testutil.AssertEqual(t, "Outcome after revocation", channel.sendRequest(request).Outcome, domain.OutcomeDestinationGone)
	})
}
