package chat

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/tidings/tidings"
	"github.com/tidings/tidings/internal/contract/profile"
	"github.com/tidings/tidings/internal/domain"
	"github.com/tidings/tidings/internal/platform/egress"
	"github.com/tidings/tidings/internal/platform/rawjson"
	"github.com/tidings/tidings/internal/sink"
)

const (
	defaultRetryAfter = 5 * time.Second // for a 429 without a valid delay
	maxRetryAfter     = time.Hour
)

// classifyResponse applies the chat service's rules, which take precedence over the profile's rules.
func classifyResponse(p provider, response egress.Response, rules profile.ResponseRules, receivedAt time.Time) sink.Result {
	result := sink.NewHTTPResult(response, rules)
	switch response.Status {
	case http.StatusTooManyRequests:
		result.IsRateLimited, result.RetryAfter = true, parseRateLimitDelay(response, receivedAt)
	case http.StatusGone:
		result.Outcome = domain.OutcomeDestinationGone
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusRequestEntityTooLarge:
		if p.isDestinationGone(response) {
			result.Outcome = domain.OutcomeDestinationGone
		} else {
			result.Outcome, result.Reason = domain.OutcomeRejected, tidings.Rejected
		}
	default:
		result.RetryAfter = p.getQuotaResetDelay(response.Header)
	}
	return result
}

// parseRateLimitDelay prefers the body, because Discord rounds Retry-After to whole seconds.
func parseRateLimitDelay(response egress.Response, receivedAt time.Time) time.Duration {
	return cmp.Or(
		parseDelaySeconds(string(getBodyMember(response.Body, "retry_after"))),
		min(sink.ParseRetryAfter(response.Header.Get("Retry-After"), receivedAt), maxRetryAfter),
		parseDelaySeconds(response.Header.Get("X-RateLimit-Reset-After")),
		defaultRetryAfter,
	)
}

// parseDelaySeconds returns at most maxRetryAfter, and 0 unless text is a positive number.
func parseDelaySeconds(text string) time.Duration {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}

// getBodyMember returns the raw value of a top-level member, or nil. It ignores a syntax error after the member,
// because body may have been truncated.
func getBodyMember(body []byte, name string) (value []byte) {
	_ = rawjson.VisitMembers(body, func(member rawjson.Member) {
		if value == nil && string(member.Name) == name {
			value = member.Value
		}
	})
	return value
}
